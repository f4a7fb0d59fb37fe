"""Where our files live. None of them is in the user's working tree.

A handoff hook loads this after each tool call of another agent, so it does without dataclasses.
"""

import itertools
import os
import re
import stat
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tui_agent.config.checkouts import checkout_around, is_checkout
from tui_agent.domain.errors import ConfigError

if TYPE_CHECKING:
    from collections.abc import Iterable

    from platformdirs import PlatformDirsABC

_DATABASE = "sessions.db"
OUTPUT = "output"
SESSION_WORKSPACE = "root"  # The name of a session's own workspace, beside those of its children.
PASTED_IMAGES = "pasted"
PROMPT_HISTORY = "history.jsonl"
# Any other character in a path breaks a shebang, a Makefile, PATH or an unquoted script.
_AWKWARD = re.compile(r"[^\w./+@-]")
_SHARED_TEMP = "/var/tmp"  # Unlike /tmp, it is on disk and survives a restart.


def starting_folder(given: Path | None = None) -> Path:
    """The given folder or the current one, which is refused unless it exists and can be read."""
    try:
        folder = given or Path.cwd()
        os.scandir(folder).close()
    except OSError as error:
        gone = isinstance(error, FileNotFoundError)
        reason = "does not exist" if gone else f"cannot be read ({error.strerror})"
        name = f"The folder {given}" if given else "The current folder"
        raise ConfigError(f"{name} {reason}. Start in another one.") from None
    return folder


def relative_if_inside(path: Path, folder: Path) -> Path:
    """A path from `folder` if it lies there, and otherwise the path as it is."""
    return path.relative_to(folder) if path.is_relative_to(folder) else path


def config_dir() -> Path:
    return _home() or _platform().user_config_path


def data_dir() -> Path:
    return _home() or _platform().user_data_path


def servers_dir() -> Path:
    """Holds the address and token of each running server."""
    return data_dir() / "servers"


def worker_dir() -> Path:
    """Holds the projects whose checks this machine runs as a worker of a cluster."""
    return _plain_data_dir() / "worker"


def our_folders() -> list[Path]:
    """The folders that the sandbox and the rules keep agents from changing."""
    return list(dict.fromkeys([config_dir(), data_dir(), _plain_data_dir()]))


def _is_plain(path: Path) -> bool:
    return not _AWKWARD.search(f"{path}{os.path.realpath(path)}")


def _plain_data_dir() -> Path:
    """The data folder, or a private substitute if worktrees would not work under its path."""
    for folder in (data_dir(), Path.home() / ".tui-agent-worktrees"):
        if _is_plain(folder):
            return folder
    shared = Path(_SHARED_TEMP).resolve()
    folders = (shared / f"tui-agent-{os.getuid()}{'+' * taken}" for taken in itertools.count())
    return next(filter(_claim, folders))


def _claim(folder: Path) -> bool:
    """Create a folder that only this user can open. Return False if another user owns it."""
    try:
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
        found = folder.lstat()
    except OSError:  # No other name would do better. Making a worktree reports the error.
        return True
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o77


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
    """Resolve a folder's links. It is cached, since opening a session asks dozens of times."""
    return path.resolve()


class Project(NamedTuple):
    """A project and the places of its data.

    `root` is the top of the checkout, or the starting folder when there is no repository.
    """

    root: Path
    cwd: Path
    data_dir: Path

    @classmethod
    def at(cls, folder: Path) -> "Project":
        cwd = folder.resolve()
        root = checkout_around(cwd) or cwd
        return cls(root, cwd, _data_folder(root))

    @property
    def database(self) -> Path:
        return self.data_dir / _DATABASE

    @property
    def worktrees(self) -> Path:
        """The folder that holds each session's worktrees.

        Its path has no character that breaks build tools.
        """
        if _is_plain(self.data_dir):
            return self._worktrees_in_data_dir
        import hashlib

        top = _plain_data_dir()
        with suppress(OSError):
            top.mkdir(mode=0o700, exist_ok=True)
            (top / "workspaces").mkdir(mode=0o700, exist_ok=True)
        digest = hashlib.sha256(os.fsencode(self.data_dir)).hexdigest()[:12]
        name = _AWKWARD.sub("-", self.data_dir.name.rpartition("-")[0])
        return top / "workspaces" / f"{name}-{digest}" / "worktrees"

    @property
    def all_worktrees(self) -> list[Path]:
        """The folders that may hold worktrees: the current one, and that of release 0.1.0."""
        return list(dict.fromkeys([self.worktrees, self._worktrees_in_data_dir]))

    def worktrees_for(self, session_id: str) -> Path:
        """The one of `all_worktrees` in which a session's agents have their stored paths."""
        earlier = self._worktrees_in_data_dir
        return earlier if (earlier / session_id).is_dir() else self.worktrees

    def session_workspace(self, session_id: str) -> Path:
        """The folder in which a session that has a worktree works."""
        return self.worktrees_for(session_id) / session_id / SESSION_WORKSPACE

    def keep_worktrees_place(self, session_id: str, stored: "Iterable[str]") -> None:
        """If `gc` removed a session's folder, make it again where its agents' paths lie."""
        earlier = self._worktrees_in_data_dir / session_id
        if any(Path(path).parent == earlier for path in stored):
            with suppress(OSError):
                earlier.mkdir(parents=True, exist_ok=True)

    @property
    def _worktrees_in_data_dir(self) -> Path:
        return self.data_dir / "worktrees"

    @property
    def output(self) -> Path:
        """The folder that holds, for each session, the texts that were too long for the model."""
        return self.data_dir / OUTPUT

    @property
    def settings_file(self) -> Path:
        return self.root / ".tui-agent" / "config.toml"


def _data_folder(root: Path) -> Path:
    """Find the folder that holds a project's data, even after the project was moved.

    The repository records the folder's name, and the folder records the repository's path. A copy
    carries the same record, but the original still holds it, so the copy gets a folder of its own.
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
        notes = [(projects / name / "root", str(root))]
        for note, text in notes + ([(_marker(root), name)] if is_checkout(root) else []):
            if _read(note) != text and not note.is_symlink():
                note.write_bytes(os.fsencode(text))
    return projects / name


def _marker(root: Path) -> Path:
    """Return the file, in the git directory, in which a repository records its data folder."""
    linked = _read(root / ".git").removeprefix("gitdir:").strip()
    return root / (linked or ".git") / "tui-agent-project"


def _read(note: Path) -> str:
    with suppress(OSError, ValueError):
        if note.is_file():
            with note.open("rb") as file:
                return os.fsdecode(file.read(4096)).replace("\0", "")
    return ""
