"""Moving a task, together with everything that follows from the move."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.inbox import InboxItem
from tui_agent.domain.plan import Plan
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import Task, TaskStatus
from tui_agent.inbox.inbox import closing
from tui_agent.store.journal import Journal

TOPIC = "task"  # Of the inbox items that stand only until their task moves on.

Consequences = Callable[[Plan, Task], Iterable[Event]]


def moving(state: SessionState, task: Task) -> Iterator[Event]:
    """The events that store a task's new state and withdraw what the old one put in the inbox."""

    def obsolete(item: InboxItem) -> bool:
        return item.topic == TOPIC and item.task_id == task.id

    yield TaskChanged(task)
    yield from closing(state, obsolete)


class TaskBook:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @property
    def plan(self) -> Plan:
        return self._journal.state.require_plan()

    async def move(
        self, seen: Task, status: TaskStatus, then: Consequences | None = None, **changes: Any
    ) -> Task:
        """Refused if the task has begun another attempt since the caller looked at it."""

        def decision(state: SessionState) -> Iterator[Event]:
            current = self.plan.task(seen.id)
            if current.run_id != seen.run_id:
                raise Refusal(f"Task {seen.id} has moved on to another attempt. Read the plan.")
            task = current.moved(status, **changes)
            yield from moving(state, task)
            yield from then(self.plan.with_task(task), task) if then else ()

        await self._journal.decide(decision)
        return self.plan.task(seen.id)
