"""Reading other tools' settings files, and naming a part of one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tui_agent.compat.locations import ConfigLocation, entries
from tui_agent.config.files import read_toml
from tui_agent.config.lenient import read_json
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError


def read_settings(found: Iterable[ConfigLocation]) -> Iterator[tuple[ConfigLocation, Json]]:
    """Each readable file with its content. The readers of rules and servers report the others."""
    for place in found:
        with suppress(ConfigError):
            yield place, (read_toml if place.path.suffix == ".toml" else read_json)(place.path)


def part_of(file: Path, part: str) -> Path:
    return Path(f"{file}#{part}")


def files_in(folder: Path, suffix: str) -> list[Path]:
    found = sorted(entries(folder).items())
    return [folder / name for lower, name in found if lower.endswith(suffix)]
