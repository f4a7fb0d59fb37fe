"""The agents, commands and instruction files that `opencode.json` defines inline."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tui_agent.compat.locations import ConfigLocation, find_locations, user_path
from tui_agent.compat.settings_files import part_of, read_settings
from tui_agent.config.files import read_text
from tui_agent.config.front_matter import Document
from tui_agent.config.lenient import as_list, as_table, lookup, read_json
from tui_agent.config.paths import Project
from tui_agent.config.secrets import SECRET_PATH, is_our_secret
from tui_agent.config.sources import LoadedFiles
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError

NAMES = ("opencode.json", "opencode.jsonc")
LOCAL = (*NAMES, *(f".opencode/{name}" for name in NAMES))
USER = tuple(f"~/.config/opencode/{name}" for name in NAMES)
MOST_MATCHES = 100
_FILE = re.compile(r"\{file:([^}\0]+)\}")


def configs(project: Project) -> Iterator[tuple[ConfigLocation, Json]]:
    return read_settings(find_locations(project, local=LOCAL, user=USER))


def inline(project: Project, table: str) -> Iterator[tuple[ConfigLocation, str]]:
    """Each entry of `agent` or `command`, at a path such as `opencode.json#agent.review`."""
    for place, config in configs(project):
        for name in _by_name(config, table):
            yield ConfigLocation(part_of(place.path, f"{table}.{name}"), place.own), name


def is_inline(path: Path) -> bool:
    name, mark, _ = path.name.partition("#")
    return bool(mark) and name in NAMES


def is_opencodes(path: Path) -> bool:
    in_its_folder = ".opencode" in path.parts or path.is_relative_to(
        user_path("~/.config/opencode")
    )
    return in_its_folder or is_inline(path)


def file_of(path: Path) -> Path:
    return path.with_name(path.name.partition("#")[0]) if is_inline(path) else path


def read_inline(entry: ConfigLocation, project: Project) -> Document:
    """Read an inline agent or command as if it were a Markdown file."""
    table, _, name = entry.path.name.partition("#")[2].partition(".")
    fields = _by_name(read_json(file_of(entry.path)), table).get(name)
    if not isinstance(fields, dict):
        raise ConfigError("It must be an object.")

    def included(match: re.Match[str]) -> str:
        written = os.path.expanduser(match[1].strip())  # noqa: PTH111
        file = Path(os.path.realpath(entry.path.parent / written))
        inside = file.is_relative_to(project.root) and ".git" not in file.parts
        secret = SECRET_PATH.search(str(file)) or is_our_secret(file)
        if not entry.own and (secret or not inside):
            raise ConfigError(f"{match[0]} is a secret, or lies outside the repository.")
        return read_text(file)

    body = str(lookup(fields, "prompt") or lookup(fields, "template") or "")
    return Document(entry.path, {"name": name} | fields, _FILE.sub(included, body).strip())


def instruction_files(project: Project, sources: LoadedFiles) -> Iterator[ConfigLocation]:
    for place, config in reversed(list(configs(project))):
        for written in map(str, as_list(lookup(config, "instructions", []))):
            own = place.own and written.startswith(("/", "~"))
            try:
                files = _matching(os.path.expanduser(written), project.root, own=own)  # noqa: PTH111
            except (ConfigError, ValueError) as error:
                sources.skipped(
                    "instructions", part_of(place.path, written), str(error), quietly=True
                )
            else:
                yield from (ConfigLocation(file, own) for file in files)


def _matching(pattern: str, root: Path, *, own: bool) -> list[Path]:
    if "://" in pattern:
        raise ConfigError("instructions are not fetched from the web")
    path, files = Path(os.path.normpath(root / pattern)), list[Path]()
    top = root if path.is_relative_to(root) else Path(path.anchor)
    if not (own or top == root) and re.search(r"[*?[]", pattern):
        raise ConfigError("a repository's pattern cannot search outside it")
    with suppress(OSError, IndexError):
        found = (file for file in top.glob(str(path.relative_to(top))) if file.is_file())
        files = sorted(islice(found, MOST_MATCHES + 1))
    if not 0 < len(files) <= MOST_MATCHES:
        raise ConfigError(f"it matches over {MOST_MATCHES} files" if files else "no file matches")
    return files


def _by_name(config: Json, key: str) -> Json:
    table = lookup(config, key) or lookup(config, f"{key}s")
    entries = as_table(table).items()
    return {re.sub(r"[^\w. -]", ":", name): entry for name, entry in entries}
