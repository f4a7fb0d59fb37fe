"""Writing a file so that a crash leaves the old bytes or the new ones."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from tui_agent.domain.base import new_id


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """A link stays a link, and an existing file keeps its mode; `mode` is for a new one."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".tui-agent-{new_id()}.tmp")
    try:
        with os.fdopen(
            os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb"
        ) as file:
            file.write(content)
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
