"""Settings: the project's `config.toml` over the user's, checked against `sections/`."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

import msgspec
from msgspec import Struct, field

from tui_agent.config.files import read_toml
from tui_agent.config.paths import Project, config_dir
from tui_agent.config.resources import modules_in
from tui_agent.config.sections import Section
from tui_agent.config.trust import Trust, TrustRequest
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError

S = TypeVar("S", bound=Section)


def user_settings_file() -> Path:
    return config_dir() / "config.toml"


class Settings(Struct):
    """The settings in force. The project's values that need trust apply together or not at all."""

    warnings: list[str] = field(default_factory=list)
    trust_requests: list[TrustRequest] = field(default_factory=list)
    _values: dict[type[Section], Json] = field(default_factory=dict)

    @classmethod
    def load(cls, project: Project, *, trusted: bool = False) -> "Settings":
        """Read the settings. Without `trusted` (`--trust`), the user's stored answer counts."""
        settings = cls()
        settings._add(settings._read(user_settings_file()))
        if project.settings_file.resolve() == user_settings_file().resolve():
            return settings
        tables = settings._read(project.settings_file)
        settings.trust_requests = [
            _trust_request(project, f"{section.table}.{key}".lstrip("."), value)
            for section, values in tables.items()
            for key, value in values.items()
            if key not in section.harmless
        ]
        if not Trust(project, everything=trusted).allows(*settings.trust_requests):
            tables = {
                section: {key: value for key, value in values.items() if key in section.harmless}
                for section, values in tables.items()
            }
        settings._add(tables)
        return settings

    def __getitem__(self, section: type[S]) -> S:
        return msgspec.convert(self._values.get(section, {}), section, strict=False)

    def _read(self, path: Path) -> dict[type[Section], Json]:
        modules_in("tui_agent.config.sections")
        document = read_toml(path)
        sections = sorted(Section.__subclasses__(), key=lambda kind: not kind.table)
        tables = {section: _take(document, section, path) for section in sections}
        self.warnings += [f"{path}: unknown setting {key} is ignored." for key in _keys(document)]
        return tables

    def _add(self, tables: dict[type[Section], Json]) -> None:
        for section, values in tables.items():
            self._values[section] = _layered(self._values.get(section, {}), values)


def _trust_request(project: Project, key: str, value: object) -> TrustRequest:
    text = f"set {key} = {json.dumps(value, ensure_ascii=False, default=str)}"
    return TrustRequest.of(project, project.settings_file, text, runs="\n".join(_commands(value)))


def _commands(value: object) -> Iterator[str]:
    """The programs that a table starts, such as agents and language servers, as shell lines."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key == "command" and isinstance(inner, list):
            yield shlex.join(map(str, inner))
        else:
            yield from _commands(inner)


def _take(document: Json, section: type[Section], path: Path) -> Json:
    """Move a section's values out of the document, which ends up with only the unknown ones."""
    written = next((key for key in document if _normal(key) == section.table), section.table)
    table = document.get(written, {}) if section.table else document
    if not isinstance(table, dict):
        raise ConfigError(f"{path}: {section.table} must be a table, written [{section.table}].")
    known = [key for key in table if _normal(key) in section.__struct_fields__]
    if not known:
        return {}
    values = {_normal(key): table.pop(key) for key in known}
    for setting in msgspec.structs.fields(section):
        if setting.type == tuple[str, ...] and isinstance(values.get(setting.name), str):
            values[setting.name] = [values[setting.name]]
        elif get_origin(setting.type) is Literal and setting.name in values:
            choices, word = get_args(setting.type), str(values[setting.name]).strip().lower()
            if word not in choices:
                fault = f"`{section.table}.{setting.name}` is {values[setting.name]!r}"
                raise ConfigError(f"{path}: {fault}. Write one of: {', '.join(choices)}.")
            values[setting.name] = word
    if problem := _problem(values, section):
        problem = _with_entry_named(problem, values, section)
        where = problem.replace("`$.", f"`{section.table}." if section.table else "`")
        raise ConfigError(f"{path}: {where}. Correct that value.")
    return values


def _problem(values: Json, section: type[Section]) -> str:
    try:
        msgspec.convert(values, section, strict=False)
    except msgspec.ValidationError as error:
        return str(error)
    return ""


def _with_entry_named(problem: str, values: Json, section: type[Section]) -> str:
    """msgspec writes `[...]` for an entry of a table, such as one of the providers."""
    for key, table in values.items():
        for name, entry in table.items() if f"`$.{key}[...]" in problem else ():
            if _problem(values | {key: {name: entry}}, section) == problem:
                return problem.replace("[...]", f".{name}", 1)
    return problem


def _normal(key: str) -> str:
    return key.lower().replace("-", "_")


def _layered(below: Any, above: Any) -> Json:
    """Merge two layers of settings.

    Lists add up, so a project cannot drop one of the user's deny rules. A command is one value.
    """
    merged = dict(below)
    for key, value in above.items():
        if isinstance(value, dict) and isinstance(below.get(key), dict):
            value = _layered(below[key], value)
        elif isinstance(value, list) and isinstance(below.get(key), list) and key != "command":
            value = below[key] + value
        merged[key] = value
    return cast(Json, merged)


def _keys(table: Json, prefix: str = "") -> list[str]:
    return [
        name
        for key, value in table.items()
        for name in (_keys(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key])
    ]
