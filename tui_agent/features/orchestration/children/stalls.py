"""Failing the task of a child that has been inactive for too long."""

import asyncio
from collections.abc import Callable

from tui_agent.agent.background_tasks import BackgroundTasks
from tui_agent.agent.hooks import TurnHooks
from tui_agent.agent.manager import AgentManager
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import InputQueued
from tui_agent.domain.signals import Signal, Waiting
from tui_agent.features.orchestration.children.failures import FailureRecorder
from tui_agent.store.journal import Journal

# Silence is counted in polls and not read off a clock, which would run on through Ctrl+Z.
_POLLS = 5


class StallWatchdog(TurnHooks):
    def __init__(
        self,
        journal: Journal,
        agents: AgentManager,
        background: BackgroundTasks,
        failures: FailureRecorder,
        stall_limit: Callable[[str], float],
    ) -> None:
        """`stall_limit` gives the seconds of silence that a role is allowed."""
        self._state, self._agents, self._background = journal.state, agents, background
        self._failures, self._stall_limit = failures, stall_limit
        self._stalled: dict[str, str] = {}  # The reason, by agent id.
        self._silent_polls: dict[str, int] = {}
        self._watches: dict[str, asyncio.Task[None]] = {}
        journal.subscribe(self._note_activity)

    async def before_turn(self, agent: AgentState) -> None:
        if self._state.task_of(agent.spec.id):
            self._watches[agent.spec.id] = self._background.spawn(self._watch(agent), daemon=True)

    async def after_turn(self, agent: AgentState) -> None:
        if watch := self._watches.pop(agent.spec.id, None):
            watch.cancel()
        reason, task = self._stalled.get(agent.spec.id), self._state.task_of(agent.spec.id)
        if reason and task and task.status == "running":
            await self._failures.fail(task, reason)

    async def _watch(self, agent: AgentState) -> None:
        name, seconds = agent.spec.id, self._stall_limit(agent.spec.role.name)
        self._silent_polls[name] = 0
        while self._silent_polls[name] <= _POLLS:
            await asyncio.sleep(seconds / _POLLS)
            self._silent_polls[name] = (
                0 if self._is_waiting(agent) else self._silent_polls[name] + 1
            )
        self._background.spawn(self._end(agent, seconds))

    async def _end(self, agent: AgentState, seconds: float) -> None:
        task = self._state.task_of(agent.spec.id)
        if task and task.status == "running":
            call = next(iter(agent.open_calls.values()), None)
            where = f"in {call.name} {call.subject}".strip() if call else "waiting for its model"
            self._stalled[agent.spec.id] = f"It stalled for {seconds:g} s, {where}."
        try:
            # The failure takes a snapshot, so it is recorded only once the child has stopped.
            await self._agents.interrupt(agent.spec.id)
        finally:
            self._stalled.pop(agent.spec.id, None)

    def _is_waiting(self, agent: AgentState) -> bool:
        """Whether the child waits for the user, or for `verify`, which has its own time limit."""
        first_call = next(iter(agent.open_calls.values()), None)
        reporting = first_call is not None and first_call.name == "report"
        return reporting or agent.spec.id in map(self._responsible_child, self._state.asking_agents)

    def _note_activity(self, update: Record | Signal) -> None:
        happened = update.event if isinstance(update, Record) else update
        if not isinstance(happened, InputQueued | Waiting):
            name = self._responsible_child(getattr(happened, "agent_id", ""))
            if name in self._watches:
                self._silent_polls[name] = 0

    def _responsible_child(self, agent_id: str) -> str:
        agent = self._state.agents.get(agent_id)
        return agent.spec.parent_id if agent and agent.spec.kind == "subagent" else agent_id
