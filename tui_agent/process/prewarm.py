"""A sandbox that is set up ahead of its command, since its mounts take several milliseconds."""

import asyncio
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tui_agent.process.process import OutputListener, Process

MAX_BYTES = 4000  # What a pipe takes without making us wait.
KEEP_SECONDS = 120
# Given to `bash -c`. Starting a second bash for the line would take another millisecond, so this
# one evaluates it, from the variable in which `bash -c` would have kept it.
WAIT_FOR_LINE = (
    'IFS= read -rd "" BASH_EXECUTION_STRING || exit; '
    'exec </dev/null; SECONDS=0; eval -- "$BASH_EXECUTION_STRING"'
)


class SandboxInputs(NamedTuple):
    """All that a waiting sandbox is built from."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    files: dict[Path, tuple[int, int] | None]


class PrewarmedSandbox:
    """A sandbox that has been started and is waiting for its command.

    It serves one command, and only if nothing that it was built from has changed since.
    """

    def __init__(self, inputs: SandboxInputs) -> None:
        self._built_from = inputs
        argv, cwd, env, _ = inputs
        self._listener: OutputListener = lambda _: None
        self._process = Process(
            argv, cwd, env, lambda chunk: self._listener(chunk), stdin=None, own_pid_namespace=True
        )
        self._expiry = asyncio.get_running_loop().call_later(KEEP_SECONDS, self.discard)

    def run(self, line: bytes, inputs: SandboxInputs, on_output: OutputListener) -> Process | None:
        self._expiry.cancel()
        if self._built_from == inputs and self._process.send(line + b"\0"):
            self._listener = on_output
            return self._process
        self.discard()
        return None

    def discard(self) -> None:
        self._expiry.cancel()
        self._process.kill()


def identities(mounted: Iterable[Path]) -> dict[Path, tuple[int, int] | None]:
    """The identity of each file, since a mount does not follow one that is replaced under it."""
    return {path: _identity(path) for path in mounted}


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, 0 if stat.S_ISDIR(found.st_mode) else found.st_ctime_ns
