"""Letting a child go on when the answer that it waits for does not come."""

import asyncio
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from tui_agent.agent.background_tasks import BackgroundTasks
from tui_agent.agent.manager import runtime_message
from tui_agent.config.resources import prompt
from tui_agent.domain.events import Event, Record
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.signals import Signal
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import Task
from tui_agent.store.journal import Journal


class UnansweredQuestions:
    """Ends children's waits for answers that do not come.

    A wait ends at the role's time limit or, with no user there, once every agent is idle.
    """

    def __init__(
        self,
        journal: Journal,
        background: BackgroundTasks,
        wait_limit: Callable[[str], float],
        attended: Callable[[], bool],
    ) -> None:
        self._journal, self._background = journal, background
        self._wait_limit, self._attended = wait_limit, attended
        self._timers: dict[str, asyncio.Task[None]] = {}
        self._watching_for_idleness = False

    async def start(self) -> None:
        self._journal.subscribe(self._follow)
        for task in self._journal.state.tasks:
            self._watch(task)

    def _follow(self, update: Record | Signal) -> None:
        if isinstance(update, Record) and isinstance(update.event, TaskChanged):
            self._watch(update.event.task)

    def _watch(self, task: Task) -> None:
        if timer := self._timers.pop(task.id, None):
            timer.cancel()
        if not _waits(task):
            return
        self._timers[task.id] = self._background.spawn(self._release_in_time(task), daemon=True)
        if not (self._attended() or self._watching_for_idleness):
            self._watching_for_idleness = True
            self._background.spawn(self._release_when_idle())

    async def _release_in_time(self, task: Task) -> None:
        role = self._journal.state.agent(task.agent_id).spec.role
        await asyncio.sleep(self._wait_limit(role.name))
        self._background.spawn(self._release({task.question}))

    async def _release_when_idle(self) -> None:
        await self._background.idle_apart_from_caller()
        self._watching_for_idleness = False
        await self._release({task.question for task in self._journal.state.tasks})

    async def _release(self, questions: set[int]) -> None:
        def decision(state: SessionState) -> Iterator[Event]:
            for task in state.tasks:
                if _waits(task) and task.question in questions:
                    yield TaskChanged(replace(task, question=0, waiting=False))
                    text = prompt(__name__, "child_unanswered", post=task.question)
                    yield runtime_message(task.agent_id, text)

        await self._journal.decide(decision)


def _waits(task: Task) -> bool:
    return task.waiting and not task.paused
