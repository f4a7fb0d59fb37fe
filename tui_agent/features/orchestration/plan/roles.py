"""The roles that children work in. The runtime owns their model, tools and budget."""

from collections.abc import Mapping

from msgspec.structs import asdict, replace

from tui_agent.compat.roles import find_roles
from tui_agent.config.resources import prompt
from tui_agent.config.sections.orchestration import ChildSettings, RoleChanges, RoleSettings
from tui_agent.domain.access import FILE_WRITING_TOOLS
from tui_agent.domain.agents import Role
from tui_agent.domain.commands.plan import RoleInfo
from tui_agent.domain.errors import Refusal
from tui_agent.domain.prefixed_names import find_named
from tui_agent.domain.tasks import Task
from tui_agent.features.orchestration.external.catalogue import installed_agents
from tui_agent.session.runtime_context import RuntimeContext

MAX_REQUESTS = 200


def configured_roles(
    changes: Mapping[str, RoleChanges], found: Mapping[str, Role] | None = None
) -> dict[str, Role]:
    roles = {
        "general": Role(description="any work", max_requests=MAX_REQUESTS),
        "implementer": _role("implementer", "writes and tests code"),
        "researcher": _role("researcher", "reads the code and the web", read_only=True),
        "reviewer": _role("reviewer", "finds faults in existing work", read_only=True),
        **(found or {}),
    }
    for name, change in changes.items():
        given = {k: v for k, v in asdict(change).items() if v is not None and k != "stall_seconds"}
        roles[name] = replace(roles.get(name) or Role(name, max_requests=MAX_REQUESTS), **given)
    return roles


def role_named(roles: Mapping[str, Role], name: str) -> Role:
    if (role := find_named(name, roles)) is None:
        raise Refusal(f"There is no role {name!r}. The roles: {', '.join(roles)}.")
    return role


def role_for(roles: Mapping[str, Role], task: Task) -> Role:
    """The role in which a new child would work on the task."""
    role = role_named(roles, task.role)
    return replace(role, model=task.model or role.model)


def equip_role(role: Role, *protocol_tools: str, read_only: bool = False, words: str = "") -> Role:
    """The role with the blackboard's tools and `protocol_tools` added, whatever it lists."""
    needed = ("board_post", "board_read", *protocol_tools)
    unneeded = {"report", "candidate", "teammate"} - set(needed)
    read_only = read_only or role.read_only
    writing = FILE_WRITING_TOOLS if read_only else ()
    denied = {*role.denied_tools, *unneeded, *writing} - set(needed)
    own_tools = () if role.agent else role.tools  # Another program brings the rest itself.
    return replace(
        role,
        prompt="\n\n".join(filter(None, (role.prompt, words))),
        tools=None if own_tools is None else (*own_tools, *needed),
        denied_tools=tuple(sorted(denied)),
        read_only=read_only,
    )


def _role(name: str, description: str, *, read_only: bool = False) -> Role:
    words = prompt(__name__, f"role_{name}")
    return Role(name, description, words, read_only=read_only, max_requests=MAX_REQUESTS)


def file_roles(runtime: RuntimeContext) -> dict[str, Role]:
    """The roles that are defined in Markdown files."""
    return {
        name: replace(role, max_requests=role.max_requests or MAX_REQUESTS)
        for name, role in find_roles(runtime.project, runtime.sources, runtime.can_use).items()
    }


def agent_roles(runtime: RuntimeContext) -> dict[str, Role]:
    """A role for each other coding agent that is installed."""
    return {
        agent.name: Role(
            agent.name,
            f"the program {agent.title}, for a task, if the user asks for it",
            max_requests=MAX_REQUESTS,
            agent=agent.name,
        )
        for agent in installed_agents(runtime)
    }


def all_roles(runtime: RuntimeContext) -> dict[str, Role]:
    """A role in a file replaces the built-in one of its name, and `[roles]` changes either."""
    changes = runtime.settings[RoleSettings].roles
    roles = configured_roles(changes)
    if found := agent_roles(runtime) | file_roles(runtime):
        changed = configured_roles(changes, found)
        roles |= {name: changed[name] for name in found}
    return roles


def usable_roles(runtime: RuntimeContext, roles: Mapping[str, Role], model: str) -> list[RoleInfo]:
    """The roles that have an installed agent or a model. `model` is the session's."""
    titles = {agent.name: agent.title for agent in installed_agents(runtime)}
    return [
        RoleInfo(name, role.description, titles.get(role.agent, ""))
        for name, role in roles.items()
        if (role.agent in titles if role.agent else role.model or model)
    ]


def stall_seconds(runtime: RuntimeContext, role: str) -> float:
    """How long a child in this role may go without progress."""
    changes = runtime.settings[RoleSettings].roles.get(role)
    return (changes and changes.stall_seconds) or runtime.settings[ChildSettings].stall_seconds
