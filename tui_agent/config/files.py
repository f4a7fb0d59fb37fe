"""Reading the text files that people write, however their editor saved them."""

import codecs
import os
import tomllib
from pathlib import Path

from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError

MAX_BYTES = 1_000_000


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16 with or without CRLF, and Windows-1252 for whatever is neither."""
    try:
        if not path.is_file():
            raise ConfigError(f"{path} is not a regular file.")
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> Json:
    """An absent file is an empty one."""
    text = read_text(path) if os.path.lexists(path) else ""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        fault = error if isinstance(error, ValueError) else "its values are nested too deeply"
        if "\xa0" in text:
            fault = f"{fault}; it holds a no-break space, which only looks like a space"
        raise ConfigError(f"{path} is not valid TOML: {fault}. Correct it or remove it.") from None
