"""Reads Markdown with YAML front matter, even if YAML itself would refuse it."""

import re
import textwrap
from pathlib import Path
from typing import Any

from msgspec import Struct

from tui_agent.config.files import read_text
from tui_agent.config.lenient import lookup
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.text import encodable

_FENCES = re.compile(r"(\s*+)---[ \t]*\n(?:(.*?)^(?:---|\.\.\.)[ \t]*$)?", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"""["']?(\w[\w .-]*?)["']?[ \t]*:(.*)""", re.DOTALL)
# Any other stray line is taken to go on from the one above, but a restriction must not be lost.
_LOST_COLON = re.compile(r"\n(?:(?:dis)?allowed-?)?(?:tools|permissions?)[ =]", re.IGNORECASE)
# Lines that hold no YAML syntax, as in the bundled skills, are read without importing the parser.
_PLAIN_FIELDS = re.compile(r"(?:[a-z][\w-]{0,99}+:(?: \w[\w,.'/()-]*+)++(?:\n|\Z))++", re.ASCII)
_MAX_FRONT_MATTER = 20_000


class Document(Struct, frozen=True):
    """A Markdown file. The values in `fields` are strings, lists and tables, never numbers."""

    path: Path
    fields: Json
    body: str

    def text(self, key: str) -> str:
        value = lookup(self.fields, key, "")
        return encodable(" ".join(_as_written(value).split()))

    def flag(self, key: str, *, default: bool = False) -> bool:
        word = self.text(key).lower()
        return word in ("true", "yes", "on", "1") if word else default


def read_document(path: Path) -> Document:
    text = read_text(path)
    fences = _FENCES.match(text)
    if fences is None:
        return Document(path, {}, text.strip())
    opening = fences[1].count("\n") + 1
    if fences[2] is None:
        raise ConfigError(f"{path}, line {opening}: the front matter has no closing ---.")
    if len(fences[2]) > _MAX_FRONT_MATTER:
        raise ConfigError(f"{path}: the front matter is over {_MAX_FRONT_MATTER:,} characters.")
    front = textwrap.dedent(fences[2].replace("\xa0", " ").replace("\t", "  "))
    return Document(path, _fields(front, path, opening + 1), text[fences.end() :].strip())


def _fields(front: str, path: Path, line: int) -> Json:
    if _PLAIN_FIELDS.fullmatch(front):
        return dict(each.split(": ") for each in front.splitlines())
    fields = _parse_yaml(front)
    # A colon in a key means that the space after it was forgotten, as in `description:Use: x`.
    if isinstance(fields, dict) and not any(":" in key for key in fields):
        return fields
    return _repaired_fields(front, path, line)


def _parse_yaml(text: str) -> Any:
    """Parse YAML with every scalar left as a string. Return None if it is not valid."""
    import yaml

    try:
        # Aliases are refused because a few lines of them can expand to gigabytes.
        if "*" in text and any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            return None
        # As safe as `safe_load`, which would turn `name: 007` into 7 and `no` into False.
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return None


def _repaired_fields(front: str, path: Path, line: int) -> Json:
    """Read front matter that YAML refuses, such as an unquoted colon, one entry at a time."""
    fields: Json = {}
    for entry in re.split(r"""\n(?=["']?\w[\w .-]*["']?[ \t]*:)""", front):
        if match := _ENTRY.match(entry):
            if stray := _LOST_COLON.search(entry):
                line += entry.count("\n", 0, stray.end())
                raise ConfigError(f"{path}, line {line}: expected `name: value`.")
            try:
                fields[match[1]] = _value(match[2])
            except ValueError:
                raise ConfigError(f"{path}, line {line}: {match[1]} is not valid YAML.") from None
        elif stray := re.search(r"(?m)^ *[^#\s]", entry):
            line += entry.count("\n", 0, stray.start())
            raise ConfigError(f"{path}, line {line}: expected `name: value`.")
        line += entry.count("\n") + 1
    return fields


def _value(written: str) -> Any:
    """Parse an entry's value, or take it as text if it starts on the line of its key."""
    if parsed := _parse_yaml(f"_: {written}"):
        return parsed["_"]
    if not written.partition("\n")[0].strip():
        raise ValueError(written)
    return re.sub(r"\s#.*", "", written).strip()


def _as_written(value: Any) -> str:
    """Turn a value back into text, since YAML parses a hint such as `[file]` as a list."""
    if isinstance(value, list):
        return f"[{', '.join(map(_as_written, value))}]"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_as_written(inner)}" for key, inner in value.items())
    return str(value)
