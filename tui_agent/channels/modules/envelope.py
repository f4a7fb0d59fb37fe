"""A module's event, as the model reads it."""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import encodable, one_line

TEXT_EVENT = "event.v1"
EVENT_TYPES = (TEXT_EVENT, "image.send.v1", "file.send.v1", "audio.send.v1")
MAX_CHARACTERS = 200_000
_MAX_DEPTH = 32
_KEY = re.compile(r"[a-zA-Z_][\w.-]*")


def envelope(source: str, timestamp: str, params: Json) -> str:
    fields = {key: value for key, value in params.items() if key != "type"}
    lines, size = [f'<event source="{source}" timestamp="{timestamp}">'], 0
    for line in _elements(fields, 1, 1):
        lines.append(line)
        if (size := size + len(line)) > MAX_CHARACTERS:
            raise Refusal(f"An event holds at most {MAX_CHARACTERS:,} characters.")
    return encodable("\n".join([*lines, "</event>"]))


def _elements(fields: Json, indent: int, depth: int) -> Iterator[str]:
    for key, value in fields.items():
        if not _KEY.fullmatch(key):
            raise Refusal(f"The key {one_line(key)!r} cannot name an XML element.")
        yield from _element(key, value, indent, depth)


def _element(key: str, value: Any, indent: int, depth: int) -> Iterator[str]:
    margin = "  " * indent
    if depth > _MAX_DEPTH:
        raise Refusal(f"An event nests at most {_MAX_DEPTH} deep.")
    if isinstance(value, list):
        for item in value:
            yield from _element(key, item, indent, depth + 1)
    elif isinstance(value, dict):
        yield f"{margin}<{key}>"
        yield from _elements(value, indent + 1, depth + 1)
        yield f"{margin}</{key}>"
    elif value is not None:
        text = value if isinstance(value, str) else json.dumps(value)
        yield f"{margin}<{key}>{escape(text, quote=False)}</{key}>"
