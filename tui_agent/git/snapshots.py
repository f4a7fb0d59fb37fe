"""The working files as a git tree."""

import asyncio
import os
import re
import stat
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from pathlib import Path

from msgspec import Struct

from tui_agent.config.paths import data_dir
from tui_agent.domain.errors import Refusal
from tui_agent.domain.patches import SUBMODULE_MODE
from tui_agent.git.command import GitResult, git, join_with_nul
from tui_agent.git.scratch_index import Location, scratch_index
from tui_agent.git.untracked_index import ADD_FILES, save_index, untracked_entries
from tui_agent.git.working_files import is_at_or_below

LATEST_SNAPSHOT = "latest-snapshot"  # The file in the store that names its tree.
MAX_UNTRACKED_BYTES = 50 * 2**20
MAX_UNTRACKED_FILES = 100_000
MAX_UNTRACKED_TOTAL = 2 * 2**30
_SUBMODULE = SUBMODULE_MODE.encode()
# What running a project leaves behind, whether or not anyone has told git to ignore it.
_LITTER = ("__pycache__/", ".pytest_cache/", "node_modules", ".venv", ".tui-agent-*.tmp")
LIST_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
# Snapshots leave these out even where git does not ignore them.
LIST_IGNORED = (*LIST_UNTRACKED, "--ignored", "--exclude=node_modules", "--exclude=.venv")
_VENV_MARK = "/pyvenv.cfg"
_ENTRY = re.compile(rb"(\S) (\d+) (\w+) (\d)\t([^\0]*)\0(?:[^\n]*\n){4}  size: (\d+)[^\n]*\n")

Run = Callable[..., Awaitable[GitResult]]


class Snapshot(Struct, frozen=True):
    """The working files as a tree.

    `left_out` names large untracked files and nested repositories, but not ignored files.
    """

    tree: str
    left_out: tuple[str, ...]
    size: int
    submodules: tuple[str, ...]


class _IndexFacts(Struct, frozen=True):
    """What was learnt from one version of the index.

    `doubtful` lists the entries whose blob may not be the file's bytes though git thinks so.
    `absent` has the folders and files that a sparse checkout lacks, and may yet gain unnoticed.
    """

    stamp: tuple[int, int] | None = None
    doubtful: bytes = b""
    size: int = 0
    submodules: tuple[str, ...] = ()
    absent: frozenset[Path] = frozenset()


class Snapshots:
    def __init__(self) -> None:
        self._facts = _IndexFacts()

    async def take(self, location: Location, excluded: Collection[str] = ()) -> Snapshot:
        """Take a snapshot, without the untracked files at or below the `excluded` paths."""
        stamp = _stamp(location.index)
        async with scratch_index(location) as env:
            run = partial(git, location.root, env=env)
            if stamp != self._facts.stamp or any(map(os.path.lexists, self._facts.absent)):
                self._facts = await _study_index(run, location.root, stamp)
            facts = self._facts
            if facts.doubtful:  # Entering them again drops their stats, so git reads the files.
                await run("update-index", "-z", "--index-info", stdin=facts.doubtful)
            await run("add", "--update")
            added, left_out, size = await _untracked(run, location.root, excluded)
            if added and location.private:
                await run(*ADD_FILES, stdin=join_with_nul(added))
            elif added:
                entries = await untracked_entries(location, env, added)
                await run("update-index", "-z", "--index-info", stdin=join_with_nul(entries))
            tree = (await run("write-tree", "--missing-ok")).text
            if location.private:
                save_index(Path(env["GIT_INDEX_FILE"]), location.index)
            if location.private or location.borrowed:
                (location.store / LATEST_SNAPSHOT).write_text(tree)
        return Snapshot(tree, left_out, facts.size + size, facts.submodules)


def _stamp(index: Path) -> tuple[int, int] | None:
    return (index.stat().st_mtime_ns, index.stat().st_ino) if index.exists() else None


async def _study_index(run: Run, root: Path, stamp: tuple[int, int] | None) -> _IndexFacts:
    listed = await run("ls-files", "-z", "-v", "--stage", "--debug")

    absent: set[Path] = set()

    def exists(name: bytes) -> bool:
        path = root
        for part in os.fsdecode(name).split("/"):
            if (path := path / part) in absent or not os.path.lexists(path):
                absent.add(path)
                return False
        return True

    def present() -> list[tuple[bytes, ...]]:
        entries = (entry for entry in _ENTRY.findall(listed.output) if entry[3] == b"0")
        return [entry for entry in entries if entry[0] not in b"Ss" or exists(entry[4])]

    entries = await asyncio.to_thread(present)
    files = [entry for entry in entries if entry[1] != _SUBMODULE]
    blobs = b"".join(entry[2] + b"\n" for entry in files)
    sizes = await run("cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=blobs)
    # A converted file differs in size from its blob; another tag hides a file's changes from git.
    doubtful = {
        path: b"%s %s\t%s\0" % (mode, blob, path)
        for (tag, mode, blob, _, path, size), stored in zip(
            files, sizes.output.splitlines(), strict=True
        )
        if tag != b"H" or size not in (stored, b"0")
    }
    if doubtful:  # A filtered file differs by design, and may be huge.
        asked = b"".join(path + b"\0" for path in doubtful)
        fields = (await run("check-attr", "-z", "--stdin", "filter", stdin=asked)).fields
        for path, value in zip(fields[::3], fields[2::3], strict=True):
            if value not in ("unspecified", "unset"):
                del doubtful[os.fsencode(path)]
    submodules = tuple(os.fsdecode(entry[4]) for entry in entries if entry[1] == _SUBMODULE)
    total = sum(int(entry[5]) for entry in files)
    return _IndexFacts(stamp, b"".join(doubtful.values()), total, submodules, frozenset(absent))


async def _untracked(
    run: Run, root: Path, excluded: Collection[str]
) -> tuple[list[str], tuple[str, ...], int]:
    ours = [f"/{data_dir().relative_to(root)}/"] if data_dir().is_relative_to(root) else []
    patterns = (f"--exclude={pattern}" for pattern in (*_LITTER, *ours))
    names = (await run("ls-files", "-z", "--others", "--exclude-standard", *patterns)).fields
    # A virtual environment's scripts name its place, so a copy of one would run the user's code.
    environments = [name.removesuffix(_VENV_MARK) for name in names if name.endswith(_VENV_MARK)]
    if skipped := {*excluded, *environments}:
        names = [name for name in names if not is_at_or_below(name, skipped)]

    def sizes() -> dict[str, int]:
        """The size of each file that a snapshot can hold."""
        found = {}
        for name in names[: MAX_UNTRACKED_FILES + 1]:
            try:
                status = (root / name).lstat()
            except OSError:
                continue
            link = stat.S_ISLNK(status.st_mode)
            readable = stat.S_ISREG(status.st_mode) and os.access(root / name, os.R_OK)
            if link or (readable and status.st_size <= MAX_UNTRACKED_BYTES):
                found[name] = status.st_size
        return found

    taken = await asyncio.to_thread(sizes) if names else {}
    if len(names) > MAX_UNTRACKED_FILES or sum(taken.values()) > MAX_UNTRACKED_TOTAL:
        raise Refusal(
            f"{root} is too large to snapshot: the limit is {MAX_UNTRACKED_FILES:,} untracked "
            f"files or {MAX_UNTRACKED_TOTAL >> 30} GiB. List what is not source in .gitignore."
        )
    return list(taken), tuple(name for name in names if name not in taken), sum(taken.values())
