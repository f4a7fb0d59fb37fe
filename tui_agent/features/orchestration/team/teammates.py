"""Adding and stopping teammates, giving them tasks, and carrying their conversations."""

import asyncio
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from tui_agent.agent.background_tasks import BackgroundTasks
from tui_agent.agent.hooks import TurnHooks
from tui_agent.agent.manager import AgentManager
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT, AgentSpec, Role
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event, Record
from tui_agent.domain.events.context import HistoryRestored
from tui_agent.domain.events.plan import PlanRevised, TaskChanged, TeammateChanged
from tui_agent.domain.events.session import ModeChanged
from tui_agent.domain.plan_edits import check_name
from tui_agent.domain.signals import Signal
from tui_agent.domain.state import SessionState
from tui_agent.domain.teammates import Teammate, claims
from tui_agent.domain.text import clip
from tui_agent.features.orchestration.children.briefs import teammate_introduction
from tui_agent.features.orchestration.children.dispatch import TaskDispatcher
from tui_agent.features.orchestration.plan.roles import equip_role, role_named
from tui_agent.store.journal import Journal

MAX_TEAMMATES = 16
_ANSWER_LIMIT = 8000


class Teammates(TurnHooks):
    def __init__(
        self,
        journal: Journal,
        agents: AgentManager,
        background: BackgroundTasks,
        dispatcher: TaskDispatcher,
        roles: Mapping[str, Role],
    ) -> None:
        self._journal, self._state = journal, journal.state
        self._agents, self._background = agents, background
        self._dispatcher, self._roles = dispatcher, roles
        self._claiming = asyncio.Lock()
        self._spoken_to_by_user: set[str] = set()

    async def resume(self) -> None:
        self._journal.subscribe(self._follow)
        for mate in self._active_teammates():
            if self._state.agents[mate.name].outcome == "suspended":
                await self._agents.tell(mate.name, "The program was restarted. Carry on.")
            self._agents.wake(mate.name)
        self._reconcile_with_plan()

    def named(self, name: str) -> Teammate:
        mate = self._state.teammates.get(name)
        if mate is None or mate.retired:
            known = ", ".join(each.name for each in self._active_teammates()) or "none"
            raise Refusal(f"There is no teammate {name!r}. The teammates: {known}.")
        return mate

    def roster(self) -> str:
        lines = [
            f"- {mate.name} ({mate.role}): {f'on {mate.task_id}' if mate.task_id else 'free'}"
            for mate in self._active_teammates()
        ]
        return "\n".join(lines) or "There are no teammates."

    async def spawn(self, mate: Teammate) -> None:
        check_name(mate.name, "teammate's name")
        role = equip_role(
            role_named(self._roles, mate.role), read_only=True, words=teammate_introduction(mate)
        )
        role.require_built_in("a teammate")
        mate = replace(mate, role=role.name)
        root = self._state.root.spec
        spec = AgentSpec(mate.name, mate.name, "task", root.workspace, root.cwd, role, ROOT)
        creation = await self._agents.creation(spec)

        def decision(state: SessionState) -> list[Event]:
            if mate.name in state.agents or any(task.id == mate.name for task in state.tasks):
                raise Refusal(f"The name {mate.name} is taken in this session. Pick another.")
            if len(self._active_teammates()) >= MAX_TEAMMATES:
                raise Refusal(f"A session has at most {MAX_TEAMMATES} teammates at a time.")
            return [creation, TeammateChanged(mate)]

        await self._journal.decide(decision)

    async def shut_down(self, name: str) -> str:
        """Have a teammate leave after its current task. Return the message for whoever asked."""
        await self._journal.decide(
            lambda _: [TeammateChanged(replace(self.named(name), retired=True))]
        )
        await self._agents.interrupt(name)
        task = self._state.task_in_hand(name)
        return f"{name} leaves once it has finished {task.id}." if task else f"{name} has left."

    async def before_turn(self, agent: AgentState) -> None:
        if (name := agent.spec.id) in self._state.teammates:
            await self._take_back_conversation(name)
            self._spoken_to_by_user.discard(name)
            if agent.has_user_input:
                self._spoken_to_by_user.add(name)

    async def after_turn(self, agent: AgentState) -> None:
        """Pass a teammate's plain reply on to the root, which is waiting for it."""
        name, posts = agent.spec.id, self._state.board.posts
        if name not in self._state.teammates or name in self._spoken_to_by_user:
            return
        last = next((p for p in reversed(posts) if name == p.author or name in p.to), None)
        stopped = agent.outcome in ("interrupted", "suspended")
        if last and last.author == ROOT and not stopped:
            said = agent.outcome_detail or agent.last_text or "(nothing)"
            await self._agents.tell(
                ROOT,
                f"Teammate {name} answers: {clip(said, _ANSWER_LIMIT)}",
                summary=f"Teammate {name} answered",
            )

    def _active_teammates(self) -> list[Teammate]:
        return [mate for mate in self._state.teammates.values() if not mate.retired]

    def _follow(self, update: Record | Signal) -> None:
        event = update.event if isinstance(update, Record) else None
        if isinstance(event, TaskChanged | PlanRevised | TeammateChanged | ModeChanged):
            self._reconcile_with_plan()

    def _reconcile_with_plan(self) -> None:
        for mate in self._state.teammates.values():
            if mate.task_id and not self._state.task_in_hand(mate.name):
                self._background.spawn(self._take_back_conversation(mate.name))
        if self._claimable():
            self._background.spawn(self._claim())

    def _claimable(self) -> list[str]:
        plan, mates = self._state.plan, self._active_teammates()
        if not (mates and plan and plan.accepted) or self._state.mode == "plan":
            return []
        return list(claims(mates, plan.ready, self._roles))

    async def _claim(self) -> None:
        async with self._claiming:
            if task_ids := self._claimable():
                await self._dispatcher.dispatch(task_ids, "teammate")

    async def _take_back_conversation(self, name: str) -> None:
        """Copy the conversation of a task that the teammate has left back to the teammate."""
        task_id = self._state.teammates[name].task_id
        if not task_id or self._state.task_in_hand(name):
            return
        task = self._state.plan.find(task_id) if self._state.plan else None
        await self._agents.finished(task.agent_id if task else "")

        def decision(state: SessionState) -> Iterator[Event]:
            mate = state.teammates[name]
            if mate.task_id == task_id and not self._state.task_in_hand(name):
                yield TeammateChanged(replace(mate, task_id=""))
                if task and task.agent_id in state.agents:
                    yield HistoryRestored(name, tuple(state.agents[task.agent_id].history))

        await self._journal.decide(decision)
