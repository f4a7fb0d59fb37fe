"""Folders for the files that git needs during one step.

They lie in our data folder. Git obeys the settings in them outside the sandbox, and a sandboxed
command can write to the system's temporary folder.
"""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tui_agent.config.paths import data_dir

_ABANDONED_SECONDS = 24 * 3600  # No step takes this long, not even a commit with slow hooks.


def scratch_folder() -> TemporaryDirectory[str]:
    """A new folder for a `with` block. Those that a killed process left are removed first."""
    top = data_dir() / "scratch"
    top.mkdir(mode=0o700, parents=True, exist_ok=True)
    _remove_abandoned(top)
    return TemporaryDirectory(dir=top)


def _remove_abandoned(top: Path) -> None:
    for folder in top.iterdir():
        with suppress(OSError):  # Its own process, or another, may have just removed it.
            if time.time() - folder.lstat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
