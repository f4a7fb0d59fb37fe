"""Finding the servers that the user and the repository have configured, for us or another tool."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tui_agent.config.files import MAX_BYTES, read_toml
from tui_agent.config.lenient import lookup, read_json
from tui_agent.config.paths import Project, config_dir
from tui_agent.config.sections.mcp import McpSettings
from tui_agent.config.sources import Sources
from tui_agent.config.trust import Trust, Wish
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError
from tui_agent.extensions.claude_settings import disabled_servers
from tui_agent.extensions.mcp.definition import Definition, read_definition

_LARGEST_STATE_FILE = 100_000_000


@dataclass(frozen=True)
class Found:
    definition: Definition
    file: Path | None = None  # None: added for this run alone.
    withheld: bool = False  # The repository wants it, and the user has not agreed.


def user_file() -> Path:
    return config_dir() / "mcp.json"


def wishes_of(project: Project) -> list[Wish]:
    found = _in_project(project, Sources(), other_tools=True)
    return [_wish(project, file, each) for file, each in found]


def discover(
    project: Project, trust: Trust, settings: McpSettings, sources: Sources
) -> dict[str, Found]:
    """Of several entries with one name, the most specific wins whole."""
    claude_file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
    claude = _document(claude_file, sources) if settings.other_tools else {}
    claude_here = _part(_part(claude, "projects"), str(project.root))
    found: dict[str, Found] = {}

    def take(file: Path, definitions: Iterator[Definition]) -> None:
        found.update({each.name: Found(each, file) for each in definitions})

    for file in _other_user_files() if settings.other_tools else ():
        take(file, _read(file, sources))
    take(claude_file, _definitions(_part(claude, "mcpServers"), claude_file, sources))
    take(user_file(), _read(user_file(), sources))
    for file, each in _in_project(project, sources, other_tools=settings.other_tools):
        withheld = not trust.allows(_wish(project, file, each))
        if not (withheld and each.name in found):
            found[each.name] = Found(each, file, withheld)
    take(claude_file, _definitions(_part(claude_here, "mcpServers"), claude_file, sources))
    lists = (claude_here.get(key) for key in ("disabledMcpServers", "disabledMcpjsonServers"))
    disabled = [name for names in lists if isinstance(names, list) for name in names]
    shared = {name for name, each in found.items() if each.file == project.root / ".mcp.json"}
    for name in [*disabled, *shared.intersection(disabled_servers(project))]:
        if off := found.get(str(name)):
            found[name] = Found(replace(off.definition, enabled=False), off.file, off.withheld)
    return found


def _other_user_files() -> list[Path]:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [*_opencode_files(config / "opencode"), codex / "config.toml"]


def _opencode_files(folder: Path) -> list[Path]:
    return [folder / "opencode.json", folder / "opencode.jsonc"]


def _in_project(
    project: Project, sources: Sources, *, other_tools: bool
) -> Iterator[tuple[Path, Definition]]:
    root, users = project.root, _other_user_files()
    others = [*_opencode_files(root), *_opencode_files(root / ".opencode")]
    others = [file for file in (*others, root / ".codex" / "config.toml") if file not in users]
    for file in [*(others if other_tools else ()), root / ".mcp.json"]:
        yield from ((file, each) for each in _read(file, sources))


def _wish(project: Project, file: Path, definition: Definition) -> Wish:
    verb = "connect to" if definition.url else "start"
    text = f"{verb} the MCP server {definition.name}: {definition.in_full}"
    return Wish.of(project, file, text, runs="" if definition.url else definition.target)


def _read(file: Path, sources: Sources) -> Iterator[Definition]:
    document = _document(file, sources)
    ours = file.name.endswith("mcp.json")
    table = lookup(document, "mcpServers", lookup(document, "servers" if ours else "mcp"))
    if table is None and ours:  # Plugins' files, and many snippets, leave the wrapper out.
        table = {name: entry for name, entry in document.items() if not name.startswith("$")}
    elif isinstance(nested := lookup(table, "servers"), dict) and not ours:
        table = nested
    if isinstance(table, dict):
        yield from _definitions(table, file, sources)
    elif table is not None:
        sources.skipped("mcp", file, "its servers must be an object, with one entry for each name.")


def _definitions(table: Json, file: Path, sources: Sources) -> Iterator[Definition]:
    for name, entry in table.items():
        try:
            definition = read_definition(name, entry)
        except ConfigError as error:
            sources.loaded("mcp", file, str(error))
            sources.warn(file, str(error))
        else:
            # Our own handoff server is set up for the other tools. We have its ledger built in.
            if " handoff mcp " not in f"{definition.target} ":
                yield definition


def _document(file: Path, sources: Sources) -> Json:
    if os.path.lexists(file):
        with sources.reading("mcp", file):
            if file.suffix == ".toml":
                return read_toml(file)
            return _state_file(file) if file.name == ".claude.json" else read_json(file)
    return {}


def _state_file(file: Path) -> Any:
    """Claude Code keeps its history there too, so it outgrows what people write by hand."""
    try:
        if MAX_BYTES < file.stat().st_size <= _LARGEST_STATE_FILE:
            return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise ConfigError(f"Cannot read {file}: {error}.") from None
    return read_json(file)


def _part(table: Json, key: str) -> Json:
    value = table.get(key)
    return value if isinstance(value, dict) else {}
