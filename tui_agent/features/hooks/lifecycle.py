"""The hooks around a session, a prompt and a turn."""

import asyncio
from collections import Counter

from tui_agent.agent.hooks import TurnHooks
from tui_agent.agent.manager import AgentManager
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.context import ContextReduced
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.signals import Notice, Signal
from tui_agent.features.hooks.results import HookResults
from tui_agent.features.hooks.runner import HookRunner
from tui_agent.store.journal import Journal

MOST_CONTINUATIONS = 8


class LifecycleHooks(TurnHooks):
    """Fires the user's hooks when a session, a prompt or a turn starts or ends."""

    def __init__(self, runner: HookRunner, journal: Journal, agents: AgentManager) -> None:
        self._runner, self._journal, self._agents = runner, journal, agents
        self._state = journal.state
        self._start_hooks_done = asyncio.Event()
        self._start_context: list[str] = []
        self._continued = Counter[str]()

    async def opened(self) -> None:
        """The first request waits for these hooks, but the first frame does not."""
        self._start("resume" if self._state.root.history else "startup")

    async def closed(self) -> None:
        if ROOT in self._state.agents:
            await self._runner.fire("SessionEnd", self._state.root.spec, ("other",), reason="other")

    async def submitted(self, prompt: Prompt) -> Prompt:
        agent = self._state.agent(prompt.agent_id)
        if self._runner.has("UserPromptSubmit"):
            await self._start_hooks_done.wait()
        answers = await self._runner.fire("UserPromptSubmit", agent.spec, prompt=prompt.text)
        if answers.stop or answers.verdict == "deny":
            raise Refusal(f"A hook refused the prompt: {answers.stop or answers.reason}")
        await self._pass_on(agent, answers.context)
        return prompt

    async def before_summary(self, agent: AgentState, focus: str | None) -> None:
        trigger = "auto" if focus is None else "manual"
        fields = {"trigger": trigger, "custom_instructions": focus or ""}
        await self._runner.fire("PreCompact", agent.spec, (trigger,), **fields)

    async def before_turn(self, agent: AgentState) -> None:
        self._continued.pop(agent.spec.id, None)
        if agent.spec.id != ROOT and not agent.history:
            answers = await self._runner.fire("SubagentStart", agent.spec, (agent.spec.role.name,))
            await self._pass_on(agent, answers.context)

    async def before_request(self, agent: AgentState) -> None:
        if agent.spec.id == ROOT:
            await self._start_hooks_done.wait()
            context, self._start_context = self._start_context, []
            await self._pass_on(agent, context)

    async def before_stop(self, agent: AgentState) -> None:
        answers = await self._stopping(agent)
        if answers.verdict != "deny" or answers.stop:
            return
        if self._continued[agent.spec.id] < MOST_CONTINUATIONS:
            self._continued[agent.spec.id] += 1
            await self._agents.tell(
                agent.spec.id,
                f"A hook says to carry on: {answers.reason}",
                summary="A hook kept the turn going",
            )
        else:
            text = f"A hook has kept the turn going {MOST_CONTINUATIONS} times, so it ends now."
            self._journal.signal(Notice(text, "warning", agent.spec.id))

    async def after_turn(self, agent: AgentState) -> None:
        if agent.spec.id != ROOT and agent.outcome == "done" and agent.stop_reason == "tool_use":
            await self._stopping(agent)  # It ended by reporting, which no hook can take back.

    def notice(self, update: Record | Signal) -> None:
        event = update.event if isinstance(update, Record) else None
        if isinstance(event, InboxItemOpened) and self._runner.has("Notification"):
            self._runner.spawn(self._notify(event.item.kind, event.item.title))
        elif isinstance(event, ContextReduced) and event.summary and event.agent_id == ROOT:
            self._start("compact")

    def _start(self, source: str) -> None:
        async def run() -> None:
            try:
                root = self._state.root.spec
                answers = await self._runner.fire("SessionStart", root, (source,), source=source)
                self._start_context += answers.context
            finally:
                self._start_hooks_done.set()

        self._start_hooks_done.clear()
        self._runner.spawn(run())

    async def _stopping(self, agent: AgentState) -> HookResults:
        spec = agent.spec
        return await self._runner.fire(
            "Stop" if spec.id == ROOT else "SubagentStop",
            spec,
            () if spec.id == ROOT else (spec.role.name,),
            stop_hook_active=bool(self._continued[spec.id]),
            last_assistant_message=agent.last_text,
        )

    async def _notify(self, kind: str, title: str) -> None:
        kind = "permission_prompt" if kind == "permission" else "idle_prompt"
        fields = {"notification_type": kind, "title": "tui-agent", "message": title}
        await self._runner.fire("Notification", self._state.root.spec, (kind,), **fields)

    async def _pass_on(self, agent: AgentState, context: list[str]) -> None:
        for text in context:
            await self._agents.tell(agent.spec.id, f"A hook says: {text}", "note")
