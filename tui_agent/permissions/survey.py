"""Listing the files that a command would reach, so that deny and ask rules can be applied."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from tui_agent.config.credentials import child_environment
from tui_agent.domain.base import Data

SECONDS = 5
Skip = Callable[[str, bool], bool]  # Given a name, and whether it is a folder's.


class Reach(Data, frozen=True):
    """The absolute paths that a command reads or changes. They are listed only when needed."""

    paths: Iterator[str]
    reads: bool = False
    writes: bool = False


class FileLister(Struct):
    """Lists files within a time limit, after which it raises `TimeoutError`.

    `matters` returns false for a folder in which no rule can match anything.
    """

    matters: Callable[[str], bool]
    deadline: float = field(default_factory=lambda: time.monotonic() + SECONDS)

    def seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def trees(
        self, folder: Path, names: Sequence[str], skip: Skip | None = None, *, links: bool = False
    ) -> Iterator[str]:
        """The named paths and all that lies below them."""
        waiting = [os.path.normpath(folder / name) for name in names]
        yield from (path for path in waiting if os.path.lexists(path))
        waiting += map(os.path.realpath, list(waiting))
        seen = set()
        while waiting:
            if (top := waiting.pop()) not in seen and self.matters(top):
                seen.add(top)
                for entry in self._entries(top):
                    path = entry.path
                    if links and entry.is_symlink():
                        path = os.path.realpath(path)
                    is_folder = entry.is_dir(follow_symlinks=links)
                    if not (skip and skip(entry.name, is_folder)):
                        yield path
                        waiting += [path] * is_folder

    def copies(self, source: Path, target: Path, skip: Skip | None = None) -> Iterator[str]:
        """The paths that copying `source` to `target` writes."""
        yield os.path.normpath(target)
        if self.matters(os.path.realpath(target)) or self.matters(os.path.normpath(target)):
            for entry in self._entries(str(source)):
                is_folder = entry.is_dir(follow_symlinks=False)
                if skip and skip(entry.name, is_folder):
                    continue
                if is_folder:
                    yield from self.copies(Path(entry.path), target / entry.name, skip)
                else:
                    yield os.path.normpath(target / entry.name)

    def output(
        self, folder: Path, *command: str, end: bytes = b"\0", stdin: bytes = b""
    ) -> list[str]:
        """Run a listing command and return the names that it prints.

        It runs without permission, so it must not change or start anything.
        """
        env = {k: v for k, v in child_environment().items() if not k.startswith("GIT_")}
        try:
            printed = subprocess.run(
                command,
                cwd=folder,
                env=env | {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": ""},
                input=stdin,
                capture_output=True,
                timeout=self.seconds_left(),
                check=False,
            ).stdout
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        except (FileNotFoundError, NotADirectoryError, PermissionError, ValueError):
            return []  # The command itself will fail in the same way.
        return [os.fsdecode(name) for name in printed.split(end) if name]

    def listed(self, folder: Path, *command: str) -> Iterator[str]:
        for name in self.output(folder, *command):
            yield os.path.normpath(f"{folder}/{name}" if name[0] != "/" else name)

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        self.seconds_left()
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            return list(entries)
        return []
