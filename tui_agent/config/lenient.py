"""JSON and Markdown front matter, as people really write them."""

import json
import os
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tui_agent.config.files import read_text
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError

JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({JSON_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)|[\xa0\u200b\ufeff]", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({JSON_STRING})|,(?=\s*+[}}\]])")
_FENCES = re.compile(r"(\s*+)---[ \t]*\n(?:(.*?)^(?:---|\.\.\.)[ \t]*$)?", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"""["']?(\w[\w .-]*?)["']?[ \t]*:(.*)""", re.DOTALL)
_PLAIN = re.compile(r"\w[^\n]*")
# Any other stray line is taken to go on from the one above, but a restriction must not be lost.
_LOST_COLON = re.compile(r"\n(?:(?:dis)?allowed-?)?(?:tools|permissions?)[ =]", re.IGNORECASE)
_MAX_FRONT_MATTER = 20_000


def read_json(path: Path) -> Json:
    """Comments and trailing commas are allowed. An absent or empty file is an empty object."""
    text = without_comments(read_text(path)) if os.path.lexists(path) else ""
    try:
        document = json.loads(_TRAILING_COMMA.sub(_blanked, text)) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except (ValueError, RecursionError):
        raise ConfigError(f"{path}: a value is too long or nested too deeply.") from None
    if not isinstance(document, dict):
        raise ConfigError(f"{path}, line 1: it must hold one JSON object, in braces.")
    return document


def without_comments(text: str) -> str:
    return _COMMENT.sub(_blanked, text)


def folded(key: str) -> str:
    """`allowed-tools`, `allowed_tools` and `allowedTools` are one key."""
    return re.sub(r"[-_\s]", "", key).lower()


def as_list(value: Any) -> list[Any]:
    """People write one item without its brackets."""
    return value if isinstance(value, list) else [value]


def as_table(value: Any) -> Json:
    """Whatever is no table counts as an empty one."""
    return value if isinstance(value, dict) else {}


def lookup(table: Any, key: str, default: Any = None) -> Any:
    """A table's value under any spelling of `key`."""
    entries = table.items() if isinstance(table, dict) else ()
    found = (value for name, value in entries if folded(name) == folded(key) and value is not None)
    return next(found, default)


@dataclass(frozen=True)
class Document:
    """A Markdown file. The values in `fields` are strings, lists and tables, never numbers."""

    path: Path
    fields: Json
    body: str

    def text(self, key: str) -> str:
        value = lookup(self.fields, key, "")
        return " ".join((value if isinstance(value, str) else _as_written(value)).split())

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
    """Each entry is read alone, so that one which is not quite YAML costs only its own syntax."""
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
    plain = re.sub(r"\s#\s.*", "", written).strip()
    first_line = written.partition("\n")[0].strip()
    if first_line and _PLAIN.fullmatch(plain):
        return plain
    import yaml  # Most files get by without it, and it is slow to import.

    try:
        if not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(f"_: {written}")):
            return yaml.load(f"_: {written}", yaml.BaseLoader)["_"]
    except (yaml.YAMLError, RecursionError):
        pass
    if not first_line:
        raise ValueError(written)
    return plain


def _as_written(value: Any) -> str:
    """YAML takes a hint such as `[file]` for a list."""
    if isinstance(value, list):
        return f"[{', '.join(map(_as_written, value))}]"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_as_written(inner)}" for key, inner in value.items())
    return str(value)


def _blanked(match: re.Match[str]) -> str:
    """Strings stay. Anything else leaves its line breaks, so that errors name the right line."""
    return match[1] or " " + "\n" * match[0].count("\n")
