"""Where our files live. None of them is in the user's working tree."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs


def config_dir() -> Path:
    return _home() or platformdirs.user_config_path("tui-agent")


def data_dir() -> Path:
    return _home() or platformdirs.user_data_path("tui-agent")


def _home() -> Path | None:
    home = os.environ.get("TUI_AGENT_HOME")
    return Path(home).expanduser().resolve() if home else None


@dataclass(frozen=True)
class Project:
    """`root` is the top of the checkout, or the starting folder when there is no repository."""

    root: Path
    cwd: Path
    data_dir: Path

    @classmethod
    def at(cls, folder: Path) -> "Project":
        cwd = folder.resolve()
        root = next((above for above in (cwd, *cwd.parents) if (above / ".git").exists()), cwd)
        digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
        return cls(root, cwd, data_dir() / "projects" / f"{root.name[:40]}-{digest}")

    @property
    def database(self) -> Path:
        return self.data_dir / "sessions.db"

    @property
    def worktrees(self) -> Path:
        return self.data_dir / "worktrees"

    @property
    def settings_file(self) -> Path:
        return self.root / ".tui-agent" / "config.toml"
