"""The `subagent` tool: a read-only agent whose caller waits for its answer."""

import asyncio
from collections.abc import Callable, Mapping
from functools import cached_property
from types import MappingProxyType

from msgspec.structs import replace

from tui_agent.agent.manager import AgentManager, runtime_message
from tui_agent.config.resources import prompt
from tui_agent.domain.access import FILE_WRITING_TOOLS
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import AgentKind, AgentSpec, Role
from tui_agent.domain.base import Data, new_id
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import ReplyReceived
from tui_agent.domain.messages import ToolSpec
from tui_agent.domain.prefixed_names import SelectsByName, find_named
from tui_agent.domain.signals import Signal
from tui_agent.domain.text import counted
from tui_agent.store.journal import Journal
from tui_agent.tools.arguments import schema_of
from tui_agent.tools.contract import Context, Output, SessionTool

AT_ONCE = 20


class SubagentArguments(Data, frozen=True):
    prompt: str
    role: str = "general"


class Subagent(SessionTool[SubagentArguments], SelectsByName):
    name, arguments, parallel = "subagent", SubagentArguments, True
    audience = frozenset[AgentKind]({"root", "task"})
    aliases = MappingProxyType({"task": "prompt", "subagent_type": "role"})

    def __init__(self, journal: Journal, agents: AgentManager, roles: Mapping[str, Role]) -> None:
        self._journal, self._agents, self._roles = journal, agents, roles
        self._places = asyncio.Semaphore(AT_ONCE)
        self._made = 0
        self._progress: dict[str, Callable[[str], None]] = {}
        journal.subscribe(self._show_progress)

    @cached_property
    def spec(self) -> ToolSpec:
        """The root's system prompt says what each role is for."""
        names = sorted(name for name, role in self._roles.items() if not role.agent)
        description = prompt(__name__, self.name, roles=", ".join(names))
        return ToolSpec(self.name, description, schema_of(self.arguments))

    async def run(self, arguments: SubagentArguments, context: Context) -> Output:
        if not arguments.prompt.strip():
            raise Refusal("The prompt is empty. Say what to find out, and what to report.")
        role = self._role(arguments.role)
        async with self._places:
            spec = self._spec(role, context)
            self._progress[spec.id] = context.show_output
            try:
                await run_subagent(self._journal, self._agents, spec, arguments.prompt)
            finally:
                del self._progress[spec.id]
        return _answer(self._journal.state.agents[spec.id])

    async def known_names(self) -> list[str]:
        return list(self._roles)

    def _role(self, name: str) -> Role:
        role = find_named(name or "general", self._roles)
        if role is None:
            raise Refusal(f"There is no role {name!r}. The roles: {', '.join(self._roles)}.")
        role.require_built_in("a sub-agent")
        return replace(role, read_only=True, denied_tools=role.denied_tools + FILE_WRITING_TOOLS)

    def _spec(self, role: Role, context: Context) -> AgentSpec:
        parent, agents = context.agent, self._journal.state.agents.values()
        stored = sum(agent.spec.kind == "subagent" for agent in agents)
        number = self._made = max(self._made, stored) + 1
        role = replace(role, model=role.model or parent.role.model)
        place = (parent.workspace, parent.cwd)
        identity = (f"sub-{new_id(6)}", f"sub-{number}")
        spec = AgentSpec(*identity, "subagent", *place, role, parent.id, context.call_id)
        return replace(spec, session_worktree=parent.session_worktree)

    def _show_progress(self, update: Record | Signal) -> None:
        event = update.event if isinstance(update, Record) else None
        if isinstance(event, ReplyReceived) and (show := self._progress.get(event.agent_id)):
            for call in event.message.calls:
                show(f"{call.name} {call.subject}\n")


async def run_subagent(journal: Journal, agents: AgentManager, spec: AgentSpec, text: str) -> None:
    """Create an agent, and wait for its answer to `text`. It stops if the caller is cancelled."""
    request = runtime_message(spec.id, text, summary=f"The task of {spec.name}")
    try:
        await journal.record(await agents.creation(spec), request)
        await agents.finished(spec.id)
    finally:
        # A commit that was under way when the caller stopped may yet start the turn.
        await journal.record()
        await agents.interrupt(spec.id)


async def subagent_guidance(agent: AgentSpec) -> str:
    return prompt(__name__, "subagent_guidance") if agent.kind == "subagent" else ""


def _answer(agent: AgentState) -> Output:
    name = agent.spec.name
    if agent.outcome == "done":
        text = agent.last_text or "It ended without an answer."
        return Output(text, f"{name}, {counted(agent.requests, 'request')}")
    last_words = f"\nIts last words: {agent.last_text}" if agent.last_text else ""
    text = f"The sub-agent did not finish ({agent.outcome}). {agent.outcome_detail}{last_words}"
    return Output(text, f"{name}, {agent.outcome}", failed=True)
