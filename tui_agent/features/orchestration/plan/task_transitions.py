"""Changing a task's status, together with the events that follow from the change."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from msgspec.structs import replace

from tui_agent.domain.agents import ROOT
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.agent import InputWithdrawn
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.inbox import InboxItem
from tui_agent.domain.plan import Plan
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import IN_REVIEW, Task, TaskStatus
from tui_agent.store.journal import Journal
from tui_agent.tools.inbox import close_items

# Of the inbox items that stand only until their task moves on.
TOPIC = "task"
APPROVAL_TOPIC = "teammate_plan"
LANDING_TOPIC = "landing"
_TRANSIENT_TOPICS = (TOPIC, APPROVAL_TOPIC, LANDING_TOPIC)

Consequences = Callable[[Plan, Task], Iterable[Event]]
NewsKind = Literal["report", "failure", "proposal"]


def notification_id(task: Task, kind: NewsKind = "report") -> str:
    """The id of the root's notification of this kind about the task's current attempt."""
    return f"{kind}-{task.run_id}"


def task_change_events(state: SessionState, task: Task) -> Iterator[Event]:
    """The events that store a task's new state and withdraw what the old one put in the inbox."""
    yield TaskChanged(task)
    yield from withdrawal_events(state, task)


def withdrawal_events(state: SessionState, task: Task) -> Iterator[Event]:
    mergeable = task.status in ("approved", "conflict", "merged")

    def obsolete(item: InboxItem) -> bool:
        transient = item.topic in _TRANSIENT_TOPICS or (
            item.topic == "task_merge" and not mergeable
        )
        return transient and item.task_id == task.id

    yield from close_items(state, obsolete)
    yield from _withdraw_stale_notifications(state, task)


def _withdraw_stale_notifications(state: SessionState, task: Task) -> Iterator[Event]:
    """Withdraw what the root has not read yet, if it asks for a decision that has been made."""
    before = state.require_plan().find(task.id) or task
    still_true: dict[NewsKind, bool] = {
        "report": task.status in IN_REVIEW,
        "failure": task.status == "failed",
        "proposal": task.status == "running" and task.approval == "asked",
    }
    for kind, true in still_true.items():
        if not true and notification_id(before, kind) in state.root.queue:
            yield InputWithdrawn(ROOT, notification_id(before, kind))


def require_same_attempt(plan: Plan, seen: Task) -> Task:
    """The task as it is now. Refuses if it has begun another attempt since `seen` was read."""
    task = plan.task(seen.id)
    if task.run_id != seen.run_id:
        raise Refusal(f"Task {seen.id} has moved on to another attempt. Read the plan.")
    return task


def require_running(plan: Plan, seen: Task) -> Task:
    task = require_same_attempt(plan, seen)
    if task.status != "running":
        raise Refusal(f"Task {task.id} is {task.status}, not running.")
    return task


class TaskTransitions:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @property
    def state(self) -> SessionState:
        return self._journal.state

    @property
    def plan(self) -> Plan:
        return self._journal.state.require_plan()

    async def move(
        self, seen: Task, status: TaskStatus, then: Consequences | None = None, **changes: Any
    ) -> Task:
        def decision(state: SessionState) -> Iterator[Event]:
            task = require_same_attempt(self.plan, seen).moved(status, **changes)
            yield from task_change_events(state, task)
            yield from then(self.plan.with_task(task), task) if then else ()

        await self._journal.decide(decision)
        return self.plan.task(seen.id)

    async def amend(self, seen: Task, *also: Event, **changes: Any) -> None:
        """Change a task that goes on running."""
        await self._journal.decide(
            lambda _: [TaskChanged(replace(require_running(self.plan, seen), **changes)), *also]
        )

    async def start_waiting(self, seen: Task) -> None:
        """Mark a task as waiting for an answer, unless that has just come."""

        def decision(_: SessionState) -> Iterator[Event]:
            if (task := require_running(self.plan, seen)).question:
                yield TaskChanged(replace(task, waiting=True))

        await self._journal.decide(decision)
