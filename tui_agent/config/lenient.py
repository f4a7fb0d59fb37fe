"""Reads JSON with comments, and looks up a table's keys in any spelling."""

import json
import os
import re
from pathlib import Path
from typing import Any

from tui_agent.config.files import read_settings_text
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError

JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({JSON_STRING})|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)")
_MAX_JSON_DEPTH = 200


def read_json(path: Path) -> Json:
    """Read a JSON or JSON5 object. A file that is absent or holds no value counts as empty."""
    text = read_settings_text(path) if os.path.lexists(path) else ""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = _parse_json5(text, path)
    if not isinstance(document, dict):
        raise ConfigError(f"{path}, line 1: it must hold one JSON object, in braces.")
    return document


def _parse_json5(text: str, path: Path) -> Any:
    def invalid(position: int, cause: str) -> ConfigError:
        line = text.count("\n", 0, position) + 1
        return ConfigError(f"{path}, line {line}: not valid JSON ({cause}).")

    if not (code := without_comments(text)).strip():
        return {}
    import pyjson5

    # JSON5 drops the backslash of an unknown escape, which would change a path or a rule.
    for escape in _ESCAPE.finditer(code):
        if escape[1] not in "\"'\\/bfnrtu":
            raise invalid(escape.start(), f"write the backslash in {escape[0]} twice")
    try:
        return pyjson5.decode(text, maxdepth=_MAX_JSON_DEPTH)
    except pyjson5.Json5NestingTooDeep:
        raise ConfigError(f"{path}: a value is nested too deeply.") from None
    except pyjson5.Json5DecoderException as error:
        near = re.search(r"near (\d+)", str(error.message))
        position = max(int(near[1]) - 1, 0) if near else 0
        fault = "unclosed" if isinstance(error, pyjson5.Json5EOF) else "unexpected"
        raise invalid(position, f"{fault} {text[position : position + 1]!r}") from None


def without_comments(text: str) -> str:
    """Replace the comments in JSON text with spaces, so that all else stays in its place."""
    return _COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)


def folded(key: str) -> str:
    """Normalise a key, so that `allowed-tools`, `allowed_tools` and `allowedTools` are equal."""
    return re.sub(r"[-_\s]", "", key).lower()


def as_list(value: Any) -> list[Any]:
    """Return a list as it is, and any other value as a list of one item."""
    return value if isinstance(value, list) else [value]


def as_table(value: Any) -> Json:
    """Return a table as it is, and an empty table for any other value."""
    return value if isinstance(value, dict) else {}


def lookup(table: Any, key: str, default: Any = None) -> Any:
    """A table's value under any spelling of `key`."""
    entries = table.items() if isinstance(table, dict) else ()
    found = (value for name, value in entries if folded(name) == folded(key) and value is not None)
    return next(found, default)
