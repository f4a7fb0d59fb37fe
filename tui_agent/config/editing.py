"""Changing a settings file, with its comments and order kept."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from tui_agent.config.files import read_text
from tui_agent.domain.errors import ConfigError


@contextmanager
def edited_toml(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    """Yields the document, and replaces the file in one step. A symbolic link stays one."""
    target = path.resolve()
    try:
        document = tomlkit.parse(read_text(target) if target.exists() else "")
        yield document
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            new = Path(folder, target.name)
            new.write_text(tomlkit.dumps(document), encoding="utf-8")
            if target.exists():
                shutil.copymode(target, new)
            new.replace(target)
    except TOMLKitError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}. Correct it or remove it.") from None
    except OSError as error:
        raise ConfigError(f"Cannot save {path}: {error.strerror}.") from None
