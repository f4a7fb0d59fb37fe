"""Running the `git` program for our own purposes: no hooks, prompts or optional locks."""

import asyncio
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tui_agent.config.credentials import child_environment
from tui_agent.domain.base import Data
from tui_agent.domain.cancellation import uninterrupted
from tui_agent.domain.errors import Refusal

# A `git gc` that saw the user's refs and our objects would delete all that we keep.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",  # Before 2.36, git would run `false` as the name of a hook.
    "gc.auto=0",
    "maintenance.auto=false",
)
_OPTIONS = tuple(word for setting in _SETTINGS for word in ("-c", setting))
_INHERITED_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
AUTHOR_NAME, AUTHOR_EMAIL = "tui-agent", "tui-agent@localhost"
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_AUTHOR_NAME": AUTHOR_NAME,
    "GIT_AUTHOR_EMAIL": AUTHOR_EMAIL,
    "GIT_COMMITTER_NAME": AUTHOR_NAME,
    "GIT_COMMITTER_EMAIL": AUTHOR_EMAIL,
    "LC_ALL": "C",
}


class GitError(Refusal):
    pass


class GitResult(Data, frozen=True):
    status: int
    output: bytes

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).strip()

    @property
    def lines(self) -> list[str]:
        return os.fsdecode(self.output).split("\n")[:-1]

    @property
    def fields(self) -> list[str]:
        """The output of a command run with `-z`."""
        return [os.fsdecode(field) for field in self.output.split(b"\0")[:-1]]


async def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    accept: tuple[int, ...] = (0,),
) -> GitResult:
    # A git that is killed leaves its locks. If it is cancelled while it starts, asyncio kills it,
    # and may also reap it twice and log that.
    return await uninterrupted(_run(folder, arguments, stdin, env or {}, accept))


async def _run(
    folder: Path,
    arguments: tuple[str, ...],
    stdin: bytes,
    env: Mapping[str, str],
    accept: tuple[int, ...],
) -> GitResult:
    inherited = {k: v for k, v in child_environment().items() if k not in _INHERITED_LOCATION}
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *_OPTIONS,
            *arguments,
            cwd=folder,
            env={**inherited, **_ENVIRONMENT, **env},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise GitError(f"Cannot run git in {folder}: {error}. Is git installed?") from None
    output, errors = await process.communicate(stdin)
    if process.returncode not in accept:
        verb = next(word for word in arguments if not word.startswith("-") and "=" not in word)
        raise GitError(f"git {verb} failed: {errors.decode(errors='replace').strip()}")
    return GitResult(process.returncode, output)


def join_with_nul(paths: Iterable[str]) -> bytes:
    """Input for a command run with `-z`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))


def lines(rows: Iterable[str]) -> bytes:
    """Input for a command that reads one row a line."""
    return os.fsencode("".join(f"{row}\n" for row in rows))


_version: list[int] = []


async def git_version(folder: Path) -> tuple[int, ...]:
    if not _version:
        _version[:] = map(int, re.findall(r"\d+", (await git(folder, "version")).text)[:2])
    return tuple(_version)


async def quiet_reset(folder: Path) -> tuple[str, ...]:
    """The command that resets an index without looking at the files.

    Before 2.36, git has no `--no-refresh`, and `--quiet` implies it.
    """
    return "reset", "--quiet", *(["--no-refresh"] if await git_version(folder) >= (2, 36) else [])
