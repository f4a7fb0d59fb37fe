"""MCP servers: their tools, their state on the status line, and their problems."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from tui_agent.agent.hooks import TurnHooks
from tui_agent.config.sections.mcp import McpSettings
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.messages import AssistantMessage
from tui_agent.domain.signals import Notice
from tui_agent.features.mcp.manage import McpManage
from tui_agent.features.mcp.mentions import add_prompt_commands, resource_attacher
from tui_agent.features.mcp.servers import ServerPool
from tui_agent.features.mcp.shared_servers import load_servers
from tui_agent.features.mcp.slash import add_mcp_command
from tui_agent.features.mcp.tool_selection import ToolSelector
from tui_agent.permissions.decision import whole_tool
from tui_agent.session.context import PromptFilter, SessionContext, Step


class McpParts(NamedTuple):
    turn_hooks: TurnHooks
    attach_resources: PromptFilter
    start: Step


def install(session: SessionContext, servers: ServerPool) -> McpParts:
    runtime, toolbox = session.runtime, session.gate.toolbox
    settings = runtime.settings[McpSettings]

    def is_denied(tool: str) -> bool:
        return session.policy.rules.find("deny", tool, whole_tool) is not None

    selector = ToolSelector(servers, toolbox, session.inbox, settings.schema_budget, is_denied)
    manage = McpManage(servers, selector, session.inbox)
    told: set[str] = set()

    def refresh() -> list[str]:
        """Returns the problems that the user has not heard of."""
        selector.refresh()
        manage.refresh()
        session.badges.pop("mcp", None)
        session.badges |= _badge(servers)
        new = [problem for problem in _problems(servers) if problem not in told]
        told.update(new)
        return new

    def on_change() -> None:
        for problem in refresh():
            session.journal.signal(Notice(problem, "warning"))

    async def start() -> None:
        if not servers.loaded:
            await load_servers(runtime, servers)
            if not runtime.options.attended:
                await servers.settled(settings.wait)
                session.warnings += [
                    f"The MCP server {each.name} is still starting after {settings.wait:g} s."
                    for each in servers
                    if each.status == "pending"
                ]
        selector.fetch(_called_by(session.state.root))
        session.warnings += refresh()
        servers.listeners.append(on_change)
        session.cleanup.callback(servers.listeners.remove, on_change)

    if runtime.in_worktree:
        session.cleanup.push_async_callback(servers.release, runtime.repository.root)
    toolbox.add(manage)
    add_mcp_command(session, servers)
    add_prompt_commands(session, servers)
    hooks = _McpTurnHooks(session, servers, selector, on_change)
    return McpParts(hooks, resource_attacher(session, servers), start)


class _McpTurnHooks(TurnHooks):
    """Offers the tools that suit a role and a provider, and releases idle workspaces' servers."""

    def __init__(
        self,
        session: SessionContext,
        servers: ServerPool,
        selector: ToolSelector,
        refresh: Callable[[], None],
    ) -> None:
        self._session, self._servers, self._selector = session, servers, selector
        self._refresh = refresh

    async def before_turn(self, agent: AgentState) -> None:
        """A role that lists its tools may have no `mcp_manage` to find them with."""
        if patterns := agent.spec.role.tools:
            waiting = self._selector.waiting()
            self._selector.fetch(n for n in waiting if any(fnmatchcase(n, p) for p in patterns))

    def reduce_tools(self, sent: Sequence[str], reason: str, most: int | None) -> bool:
        if not all(name in self._session.gate.toolbox for name in sent):
            return True  # Another agent was refused at the same time, and has seen to it.
        if change := self._selector.reduce(sent, reason, most):
            self._refresh()
            self._session.journal.signal(Notice(change, "warning"))
        return bool(change)

    async def after_turn(self, agent: AgentState) -> None:
        workspace = agent.spec.workspace
        if workspace == self._session.state.root.spec.workspace:
            return  # The servers of a session's own worktree keep their state between turns.
        everyone = self._session.state.agents.values()
        if not any(each.busy and each.spec.workspace == workspace for each in everyone):
            await self._servers.release(Path(workspace))


def _called_by(agent: AgentState) -> list[str]:
    """A resumed conversation keeps the tools that it had found and used."""
    replies = (each for each in agent.history if isinstance(each, AssistantMessage))
    return [call.name for each in replies for call in each.calls if call.name.startswith("mcp__")]


def _badge(servers: ServerPool) -> dict[str, str]:
    wanted = [each.status for each in servers if each.status not in ("disabled", "untrusted")]
    return {"mcp": f"mcp {wanted.count('connected')}/{len(wanted)}"} if wanted else {}


def _problems(servers: ServerPool) -> list[str]:
    down = [f"The MCP server {s.name} is not connected. {s.problem}" for s in servers if s.problem]
    return down + [
        f"The tool {tool!r} of the MCP server {server.name} is left out: {reason}."
        for server in servers
        for tool, reason in server.catalogue.unusable.items()
    ]
