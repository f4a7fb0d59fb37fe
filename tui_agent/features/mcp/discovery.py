"""Finding the servers that the user and the repository have configured, for us or another tool."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tui_agent.compat import claude_settings, opencode_config
from tui_agent.compat.claude_plugins import enabled_plugins
from tui_agent.compat.locations import ConfigLocation, find_locations
from tui_agent.config.files import MAX_BYTES, read_toml
from tui_agent.config.lenient import as_table, lookup, read_json
from tui_agent.config.paths import Project, config_dir
from tui_agent.config.sections.mcp import McpSettings
from tui_agent.config.sources import LoadedFiles
from tui_agent.config.trust import Trust, TrustRequest
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError
from tui_agent.features.mcp.definition import ServerDefinition, read_definition

_LARGEST_STATE_FILE = 100_000_000
# The strongest first.
_OTHERS_LOCAL = (".codex/config.toml", *reversed(opencode_config.LOCAL))
_OTHERS_USER = ("~/.codex/config.toml", *reversed(opencode_config.USER))


@dataclass(frozen=True)
class DiscoveredServer:
    """A server's definition, with the file that it came from and whether it waits for trust."""

    definition: ServerDefinition
    file: Path | None = None  # None: added for this run alone.
    withheld: bool = False  # The repository wants it, and the user has not agreed.
    variables: dict[str, str] = field(default_factory=dict, repr=False)  # Beyond the environment.


def user_file() -> Path:
    return config_dir() / "mcp.json"


def trust_requests(project: Project) -> list[TrustRequest]:
    sources = LoadedFiles()
    found = [*_in_project(project, sources, other_tools=True), *_in_plugins(project, sources)]
    return [_trust_request(project, place.path, each) for place, each in found if not place.own]


def discover(
    project: Project, trust: Trust, settings: McpSettings, sources: LoadedFiles
) -> dict[str, DiscoveredServer]:
    """Find all configured servers. Of several with one name, the most specific wins."""
    claude_file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
    claude = _document(claude_file, sources) if settings.other_tools else {}
    claude_here = _part(_part(claude, "projects"), str(project.root))
    found: dict[str, DiscoveredServer] = {}
    variables = claude_settings.variables(project, trust)

    def take(file: Path, definitions: Iterator[ServerDefinition]) -> None:
        found.update(
            {each.name: DiscoveredServer(each, file, variables=variables) for each in definitions}
        )

    for place, each in _in_plugins(project, sources) if settings.other_tools else ():
        withheld = not (place.own or trust.allows(_trust_request(project, place.path, each)))
        added = place.plugin.variables if place.plugin else {}
        found[each.name] = DiscoveredServer(each, place.path, withheld, variables | added)
    for place in reversed(
        find_locations(project, local=(), user=_OTHERS_USER * settings.other_tools)
    ):
        take(place.path, _read(place.path, sources))
    take(claude_file, _definitions(_part(claude, "mcpServers"), claude_file, sources))
    take(user_file(), _read(user_file(), sources))
    for place, each in _in_project(project, sources, other_tools=settings.other_tools):
        withheld = not trust.allows(_trust_request(project, place.path, each))
        if not (withheld and each.name in found):
            home = {"CLAUDE_PROJECT_DIR": str(project.root / place.folder)}
            found[each.name] = DiscoveredServer(each, place.path, withheld, variables | home)
    take(claude_file, _definitions(_part(claude_here, "mcpServers"), claude_file, sources))
    lists = (claude_here.get(key) for key in ("disabledMcpServers", "disabledMcpjsonServers"))
    disabled = [name for names in lists if isinstance(names, list) for name in names]
    shared = {name for name, each in found.items() if each.file and each.file.name == ".mcp.json"}
    for name in [*disabled, *shared.intersection(claude_settings.disabled_servers(project))]:
        if off := found.get(str(name)):
            stopped = replace(off.definition, enabled=False)
            found[name] = DiscoveredServer(stopped, off.file, off.withheld, off.variables)
    return found


def _in_project(
    project: Project, sources: LoadedFiles, *, other_tools: bool
) -> Iterator[tuple[ConfigLocation, ServerDefinition]]:
    """The weakest first. A subfolder's servers start in that folder."""
    local = (".mcp.json", *_OTHERS_LOCAL * other_tools)
    for place in reversed(find_locations(project, local=local, user=_OTHERS_USER)):
        for each in () if place.own else _read(place.path, sources):
            stays = place.folder == "." or each.url or each.cwd.startswith(("~", "$", "{"))
            yield place, each if stays else replace(each, cwd=str(Path(place.folder, each.cwd)))


def _in_plugins(
    project: Project, sources: LoadedFiles
) -> Iterator[tuple[ConfigLocation, ServerDefinition]]:
    """They are named as in Claude Code, so that rules for their tools keep working."""
    for plugin in enabled_plugins(project, sources):
        files = [(each, _document(each.path, sources)) for each in plugin.locations("mcpServers")]
        for place, document in (*files, *plugin.inline_tables("mcpServers")):
            table = as_table(lookup(document, "mcpServers", document))
            named = {f"plugin:{place.prefixed(n)}": v for n, v in table.items() if n[:1] != "$"}
            for each in _definitions(named, place.path, sources):
                if "${user_config." in each.in_full:
                    reason = "it needs the plugin's userConfig, which is not read"
                    sources.warn(place.path, f"The MCP server {each.name} is skipped: {reason}.")
                    continue
                command, *args = map(plugin.folder.expand, (each.command, *each.args))
                cwd = plugin.folder.expand(each.cwd)
                yield place, replace(each, command=command, args=tuple(args), cwd=cwd)


def _trust_request(project: Project, file: Path, definition: ServerDefinition) -> TrustRequest:
    verb = "connect to" if definition.url else "start"
    text = f"{verb} the MCP server {definition.name}: {definition.in_full}"
    runs = "" if definition.url else definition.target
    return TrustRequest.of(project, file, text, runs=runs, folder=definition.cwd)


def _read(file: Path, sources: LoadedFiles) -> Iterator[ServerDefinition]:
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


def _definitions(table: Json, file: Path, sources: LoadedFiles) -> Iterator[ServerDefinition]:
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


def _document(file: Path, sources: LoadedFiles) -> Json:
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
    return as_table(table.get(key))
