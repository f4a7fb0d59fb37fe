"""Where our files live. None of them is in the user's working tree.

A handoff hook loads this after each tool call of another agent, so it does without dataclasses.
"""

import itertools
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from platformdirs import PlatformDirsABC

_DATABASE = "sessions.db"
OUTPUT = "output"


def config_dir() -> Path:
    return _home() or _platform().user_config_path


def data_dir() -> Path:
    return _home() or _platform().user_data_path


def servers_dir() -> Path:
    """Holds the address and token of each running server."""
    return data_dir() / "servers"


def project_databases() -> list[Path]:
    return sorted((data_dir() / "projects").glob(f"*/{_DATABASE}"))


def _platform() -> "PlatformDirsABC":
    from platformdirs import PlatformDirs

    return PlatformDirs("tui-agent")


def _home() -> Path | None:
    home = os.environ.get("TUI_AGENT_HOME")
    return _real_folder(Path(home).expanduser().absolute()) if home else None


@lru_cache(maxsize=1)
def _real_folder(path: Path) -> Path:
    """Opening a session asks dozens of times."""
    return path.resolve()


class Project(NamedTuple):
    """`root` is the top of the checkout, or the starting folder when there is no repository."""

    root: Path
    cwd: Path
    data_dir: Path

    @classmethod
    def at(cls, folder: Path) -> "Project":
        cwd = folder.resolve()
        root = next((above for above in (cwd, *cwd.parents) if (above / ".git").exists()), cwd)
        return cls(root, cwd, _data_folder(root))

    @property
    def database(self) -> Path:
        return self.data_dir / _DATABASE

    @property
    def worktrees(self) -> Path:
        return self.data_dir / "worktrees"

    @property
    def output(self) -> Path:
        """Holds, in a folder for each session, the texts that were too long for the model."""
        return self.data_dir / OUTPUT

    @property
    def settings_file(self) -> Path:
        return self.root / ".tui-agent" / "config.toml"


def _data_folder(root: Path) -> Path:
    """A repository notes its data folder's name, and the folder notes where the repository is.

    The note in the repository travels with a rename. It travels with a copy too, but then the
    original still holds it, and the copy gets a folder of its own.
    """
    projects = data_dir() / "projects"
    name = Path(_read(_marker(root))).name
    last_seen = Path(_read(projects / name / "root") or root)
    copied = last_seen != root and _read(_marker(last_seen)) == name
    if copied or name in ("", "..") or not _read(projects / name / "root"):
        import hashlib  # Late, since every start comes this way and few need it.

        digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
        names = (f"{root.name[:40]}-{digest}{'+' * taken}" for taken in itertools.count())
        name = next(each for each in names if _read(projects / each / "root") in ("", str(root)))
    with suppress(OSError):  # Without the notes, a project is known by its path alone.
        (projects / name).mkdir(parents=True, exist_ok=True, mode=0o700)
        for note, text in ((projects / name / "root", str(root)), (_marker(root), name)):
            if _read(note) != text and not note.is_symlink():
                note.write_bytes(os.fsencode(text))
    return projects / name


def _marker(root: Path) -> Path:
    """In the git directory, which a linked worktree or a submodule names in its `.git` file."""
    linked = _read(root / ".git").removeprefix("gitdir:").strip()
    return root / (linked or ".git") / "tui-agent-project"


def _read(note: Path) -> str:
    with suppress(OSError, ValueError):
        if note.is_file():
            with note.open("rb") as file:
                return os.fsdecode(file.read(4096)).replace("\0", "")
    return ""
