"""Settings: the project's `config.toml` over the user's, checked against `sections/`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from tui_agent.config.files import read_toml
from tui_agent.config.paths import Project, config_dir
from tui_agent.config.resources import modules_in
from tui_agent.config.sections import Section
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError

S = TypeVar("S", bound=Section)


def user_settings_file() -> Path:
    return config_dir() / "config.toml"


@dataclass
class Settings:
    """`withheld` holds the project's values that wait for the user to trust the folder."""

    warnings: list[str] = field(default_factory=list)
    withheld: Json = field(default_factory=dict)
    _values: dict[type[Section], Json] = field(default_factory=dict)

    @classmethod
    def load(cls, project: Project, *, trusted: bool) -> "Settings":
        settings = cls()
        settings._add(user_settings_file(), trusted=True)
        settings._add(project.settings_file, trusted=trusted)
        return settings

    def __getitem__(self, section: type[S]) -> S:
        return msgspec.convert(self._values.get(section, {}), section, strict=False)

    def _add(self, path: Path, *, trusted: bool) -> None:
        modules_in("tui_agent.config.sections")
        document = read_toml(path)
        for section in sorted(Section.__subclasses__(), key=lambda kind: not kind.table):
            values = _take(document, section, path)
            if not trusted:
                for key in sorted(values.keys() - section.harmless):
                    self.withheld[f"{section.table}.{key}".lstrip(".")] = values.pop(key)
            self._values[section] = _layered(self._values.get(section, {}), values)
        self.warnings += [f"{path}: unknown setting {key} is ignored." for key in _keys(document)]


def _take(document: Json, section: type[Section], path: Path) -> Json:
    """Move a section's values out of the document, which ends up with only the unknown ones."""
    written = next((key for key in document if _normal(key) == section.table), section.table)
    table = document.get(written, {}) if section.table else document
    if not isinstance(table, dict):
        raise ConfigError(f"{path}: {section.table} must be a table, written [{section.table}].")
    known = [key for key in table if _normal(key) in section.__struct_fields__]
    values = {_normal(key): table.pop(key) for key in known}
    for setting in msgspec.structs.fields(section):
        if setting.type == tuple[str, ...] and isinstance(values.get(setting.name), str):
            values[setting.name] = [values[setting.name]]
    try:
        msgspec.convert(values, section, strict=False)
    except msgspec.ValidationError as error:
        where = str(error).replace("`$.", f"`{section.table}." if section.table else "`")
        raise ConfigError(f"{path}: {where}. Correct that value.") from None
    return values


def _normal(key: str) -> str:
    return key.lower().replace("-", "_")


def _layered(below: Any, above: Any) -> Json:
    """Tables merge and lists add up, so a project cannot drop one of the user's deny rules."""
    merged = dict(below)
    for key, value in above.items():
        if isinstance(value, dict) and key in below:
            value = _layered(below[key], value)
        elif isinstance(value, list) and key in below:
            value = below[key] + value
        merged[key] = value
    return cast(Json, merged)


def _keys(table: Json, prefix: str = "") -> list[str]:
    return [
        name
        for key, value in table.items()
        for name in (_keys(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key])
    ]
