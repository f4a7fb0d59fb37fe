"""The record of each file that was loaded or skipped, for `doctor` and for warnings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tui_agent.domain.base import Data
from tui_agent.domain.errors import ConfigError


class LoadedFile(Data, frozen=True):
    kind: str
    path: str
    loaded: bool
    note: str = ""


class LoadedFiles:
    def __init__(self) -> None:
        self._files: dict[tuple[str, Path], LoadedFile] = {}
        self._warned: dict[str, bool] = {}

    def __iter__(self) -> Iterator[LoadedFile]:
        return iter(self._files.values())

    def loaded(self, kind: str, path: Path, note: str = "") -> None:
        self._files[kind, path] = LoadedFile(kind, str(path), True, note)

    def skipped(self, kind: str, path: Path, reason: str, *, quietly: bool = False) -> None:
        """Record a skipped file, and warn of it unless `quietly` is set."""
        self._files[kind, path] = LoadedFile(kind, str(path), False, _after(path, reason))
        if not quietly:
            self.warn(path, f"{reason} It is skipped.")

    def warn(self, path: Path, problem: str) -> None:
        """Add a warning, unless the same one was given before."""
        self._warned.setdefault(problem if str(path) in problem else f"{path}: {problem}", False)

    @contextmanager
    def reading(self, kind: str, path: Path) -> Iterator[None]:
        """Records the file as loaded, or as skipped if the block raises `ConfigError`."""
        self.loaded(kind, path)
        try:
            yield
        except ConfigError as error:
            self.skipped(kind, path, str(error))

    def new_warnings(self) -> list[str]:
        new = [problem for problem, told in list(self._warned.items()) if not told]
        self._warned |= dict.fromkeys(new, True)
        return new


def _after(path: Path, reason: str) -> str:
    return reason.removeprefix(str(path)).lstrip(",: ")
