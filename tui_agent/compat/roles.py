"""Roles from files: ours, and the agents of Claude Code, Codex and opencode."""

from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import replace

from tui_agent.compat.claude_plugins import enabled_plugins
from tui_agent.compat.locations import (
    ConfigLocation,
    find_locations,
    markdown_under,
    read_markdown,
    words,
)
from tui_agent.compat.opencode_config import inline, is_inline, is_opencodes, read_inline
from tui_agent.compat.opencode_rules import mcp_names
from tui_agent.compat.settings_files import files_in
from tui_agent.config.files import read_toml
from tui_agent.config.front_matter import Document
from tui_agent.config.lenient import folded, lookup
from tui_agent.config.paths import Project
from tui_agent.config.resources import prompt
from tui_agent.config.sources import LoadedFiles
from tui_agent.domain.access import FILE_WRITING_TOOLS
from tui_agent.domain.agents import Role
from tui_agent.domain.errors import ConfigError, Refusal
from tui_agent.domain.prefixed_names import resolve_name

KIND = "role"
_FOLDERS = (
    ".tui-agent/roles",
    ".claude/agents",
    ".codex/agents",
    ".opencode/agents",
    ".opencode/agent",
)
_USER_FOLDERS = (
    "roles",
    "~/.claude/agents",
    "~/.codex/agents",
    "~/.config/opencode/agents",
    "~/.config/opencode/agent",
)
_OUR_TOOLS = {
    "read": ("read_file", "outline"),
    "edit": ("edit_file",),
    "multiedit": ("edit_file",),
    "patch": ("edit_file",),
    "write": ("write_file", "delete_file"),
    "bash": ("bash", "job"),
    "shell": ("bash", "job"),
    "glob": ("glob",),
    "ls": ("glob",),
    "list": ("glob",),
    "grep": ("grep",),
    "webfetch": ("web_fetch",),
    "websearch": ("web_search",),
    "task": ("subagent",),
    "agent": ("subagent",),
    "skill": ("skill",),
    "todowrite": ("todo_write",),
    "askuserquestion": ("ask_user_question",),
}
_MODEL_ALIASES = ("", "inherit", "default", "sonnet", "opus", "haiku")
_BUILT_IN = {
    "build": "",
    "general-purpose": "general",
    "explore": "researcher",
    "plan": "researcher",
}
Warn = Callable[[str], None]


def find_roles(
    project: Project, sources: LoadedFiles, is_usable: Callable[[str], bool]
) -> dict[str, Role]:
    """Read the roles from all their files. `is_usable` says whether a model is set up."""
    roles: dict[str, Role] = {}
    for file in _files(project, sources):
        path = file.path
        with sources.reading(KIND, path):
            document = _read(file, project)
            if reason := _why_no_role(document):
                sources.skipped(KIND, path, reason, quietly=True)
                continue
            role = _role(document, sources, is_usable)
            role = replace(role, name=file.prefixed(role.name))
            if roles.setdefault(role.name, role) is role:
                sources.loaded(KIND, path, role.name)
            else:
                sources.skipped(KIND, path, f"another role is named {role.name}", quietly=True)
    return roles


def role_for(agent: str, roles: Collection[str]) -> str:
    """The role that stands for an agent of another tool. Empty: the root itself."""
    if not agent or agent in roles:
        return agent
    if agent.lower() not in _BUILT_IN:
        if name := resolve_name(agent, roles):
            return name
        raise Refusal(f"It is for the agent {agent}, but the roles are: {', '.join(roles)}.")
    return _BUILT_IN[agent.lower()]


def model_of(document: Document, sources: LoadedFiles, is_usable: Callable[[str], bool]) -> str:
    """The model that a file names. Empty: the session's."""
    written = document.text("model")
    if written.lower() in _MODEL_ALIASES:
        return ""
    provider = "openai" if written.startswith("gpt-") else "anthropic"
    if is_usable(model := written if "/" in written else f"{provider}/{written}"):
        return model
    sources.warn(document.path, f"The model {written} is not set up, so the session's is used.")
    return ""


def _files(project: Project, sources: LoadedFiles) -> list[ConfigLocation]:
    files = [
        ConfigLocation(path, place.own)
        for place in find_locations(project, local=_FOLDERS, user=_USER_FOLDERS)
        for path in (*markdown_under(place.path), *files_in(place.path, ".toml"))
    ]
    files += [entry for entry, _ in inline(project, "agent")]
    for plugin in enabled_plugins(project, sources):
        files += [file for file, _ in plugin.markdown_files("agents")]
    return sorted(files, key=lambda file: file.own)


def _read(file: ConfigLocation, project: Project) -> Document:
    if is_inline(file.path):
        return read_inline(file, project)
    if file.path.suffix.lower() != ".toml":
        return read_markdown(file.path, file.plugin)
    fields = read_toml(file.path)
    if lookup(fields, "sandbox_mode") == "read-only":
        fields["read_only"] = "true"
    return Document(file.path, fields, str(lookup(fields, "developer_instructions", "")).strip())


def _why_no_role(document: Document) -> str:
    if is_inline(document.path) and document.text("name") == "build":
        return "it is opencode's main agent: only its tools and permissions are read, as rules"
    if not document.fields:
        return "it has no front matter"
    return "it is disabled" if document.flag("disable") else ""


def _role(document: Document, sources: LoadedFiles, is_usable: Callable[[str], bool]) -> Role:
    def warn(problem: str) -> None:
        sources.warn(document.path, problem)

    fields, agent = document.fields, document.text("agent")
    model = document.text("model") if agent else model_of(document, sources, is_usable)
    allowed, denied = _tools(document, warn)
    for key in ("disallowedTools", "denied_tools"):
        denied += _ours(name.partition("(")[0] for name in words(lookup(fields, key, "")))
    denied += _ours(_not_plainly_allowed(document, warn))
    if guarded := bool(lookup(fields, "hooks")):
        warn("A role's own hooks are not run, so it may only read. Move them to settings.json.")
    turns = document.text("maxTurns") or document.text("steps") or document.text("max_requests")
    if turns and not (turns.isdecimal() and len(turns) < 9 and int(turns)):
        raise ConfigError(f"The limit of turns, {turns}, is not a whole number above 0.")
    planning = document.text("permissionMode").lower() == "plan"
    planning |= is_inline(document.path) and document.text("name") in ("plan", "explore")
    body = document.body
    if skills := ", ".join(words(lookup(fields, "skills", ""))):
        body += f"\n\n{prompt(__name__, 'role_skills', names=skills)}"
        allowed = None if allowed is None else (*allowed, "skill")
    return Role(
        "-".join((document.text("name") or document.path.stem).split()),
        document.text("description"),
        body,
        model,
        allowed,
        tuple(dict.fromkeys(denied)),
        read_only=guarded or planning or document.flag("read_only"),
        max_requests=int(turns) if turns else None,
        agent=agent,
    )


def _tools(document: Document, warn: Warn) -> tuple[tuple[str, ...] | None, tuple[str, ...]]:
    """The tools that a role allows, or None for all, and those that it denies."""
    if (written := lookup(document.fields, "tools")) == []:
        return (), ()
    written = written or lookup(document.fields, "allowed-tools")
    if isinstance(written, dict):
        on = [name for name, value in written.items() if str(value).lower() in ("true", "yes")]
        off = [name for name in written if name not in on]
        # In opencode a tool that the map does not name stays on.
        only = "*" in off or not (off or is_opencodes(document.path))
        on, off = ([n for name in names for n in (name, *mcp_names(name))] for names in (on, off))
        return _ours(on) if only else None, _ours(name for name in off if name != "*")
    names = words(written or "*")
    for name in names:
        if "(" in name:
            warn(f"A role cannot be held to {name}, so it does not get that tool.")
    if "*" in names or folded("".join(names)) in ("all", "alltools"):
        return None, ()
    return _ours(name for name in names if "(" not in name), ()


def _not_plainly_allowed(document: Document, warn: Warn) -> Iterator[str]:
    """The tools that an opencode agent's own rules limit.

    A role here has no rules of its own, so it does not get those tools at all.
    """
    table = lookup(document.fields, "permission") or lookup(document.fields, "permissions") or {}
    if isinstance(table, list):
        limits = [(lookup(rule, "action", "*"), lookup(rule, "effect")) for rule in table]
    elif isinstance(table, dict):
        limits = list(table.items())
    else:
        limits = [("*", table)]
    for tool, limit in limits:
        effects = {str(e).lower() for e in (limit.values() if isinstance(limit, dict) else [limit])}
        if effects != {"allow"}:
            if effects != {"deny"}:
                warn(f"A role cannot have rules of its own for {tool}, so it does not get that.")
            tools = {
                "*": ("bash", "webfetch", "websearch", *FILE_WRITING_TOOLS),
                "edit": FILE_WRITING_TOOLS,
            }
            yield from tools.get(str(tool).lower(), [str(tool), *mcp_names(str(tool))])


def _ours(names: Iterable[str]) -> tuple[str, ...]:
    """Our names for these tools. An unknown name may be a plugin's tool or a whole MCP server."""

    def translated(name: str) -> tuple[str, ...]:
        server = (f"{name}__*",) if name.startswith("mcp__") and name.count("__") == 1 else ()
        return _OUR_TOOLS.get(folded(name), (name, *server))

    return tuple(dict.fromkeys(tool for name in names for tool in translated(name)))
