"""Changing the user's files for a task, journalled so that a crash is finished or rolled back."""

from collections.abc import Iterator

from msgspec.structs import replace

from tui_agent.agent.crew import told
from tui_agent.domain.agents import ROOT
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event, Record
from tui_agent.domain.events.landing import LandingBegun, LandingSettled
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.inbox import Answer
from tui_agent.domain.plan import Plan
from tui_agent.domain.signals import Notice
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import Task
from tui_agent.inbox.inbox import closing
from tui_agent.orchestration.news import for_the_user, user_did
from tui_agent.orchestration.taskbook import TaskBook
from tui_agent.store.journal import Journal
from tui_agent.tools.approval import ALLOW
from tui_agent.workspace.apply import apply_tree
from tui_agent.workspace.repository import Repository


class Landings:
    def __init__(self, journal: Journal, repository: Repository) -> None:
        self._journal, self._tasks = journal, TaskBook(journal)
        self._repository = repository
        self._unsettled: LandingBegun | None = None
        journal.fold(self._follow)

    async def land(self, seen: Task, begun: LandingBegun, *, tell_root: bool) -> Task:
        def begin(state: SessionState) -> Iterator[Event]:
            task = self._tasks.plan.task(seen.id)
            if (task.status, task.approved_tree) != (seen.status, seen.approved_tree):
                raise Refusal(f"Task {seen.id} was decided anew meanwhile, so nothing was changed.")
            yield begun

        await self._journal.decide(begin)
        return await self._finish(seen, begun, tell_root)

    async def recover(self) -> None:
        if begun := self._unsettled:
            try:
                await self._finish(self._tasks.plan.task(begun.task_id), begun, True, resumed=True)
            except Refusal as refusal:
                text = f"The interrupted merge of {begun.task_id} was rolled back. {refusal}"
                self._journal.signal(Notice(text, "warning"))
                await self._journal.record(told(ROOT, text, "note"))

    async def _finish(
        self, task: Task, begun: LandingBegun, tell_root: bool, *, resumed: bool = False
    ) -> Task:
        before, after, touched = begun.landing.before, begun.landing.after, resumed
        try:
            await apply_tree(self._repository, before, after)
            touched = True
            if begun.undoing:
                return await self._tasks.move(task, "approved", self._undone, landing=None)
            return await self._tasks.move(
                task,
                "merged",
                lambda plan, merged: self._merged(plan, merged, tell_root),
                landing=begun.landing,
                conflicts=(),
                note="",
            )
        except Refusal:
            if touched:
                await apply_tree(self._repository, after, before, spare_edits=True)
            await self._journal.record(LandingSettled(task.id))
            raise

    def _merged(self, plan: Plan, task: Task, tell_root: bool) -> Iterator[Event]:
        yield LandingSettled(task.id)
        yield from closing(
            self._journal.state,
            lambda item: item.topic == "task_merge" and item.task_id == task.id,
            Answer(ALLOW.id),
        )
        yield from user_did(plan, f"The user merged task {task.id}.") if tell_root else ()

    def _undone(self, plan: Plan, task: Task) -> Iterator[Event]:
        yield LandingSettled(task.id)
        yield for_the_user(task)
        flag = f"It builds on {task.id}, whose merge was undone."
        dependents = [each for each in plan.tasks if task.id in each.depends_on and each.attempt]
        yield from (TaskChanged(replace(each, note=flag)) for each in dependents)
        affected = "".join(f" Task {each.id} builds on it." for each in dependents)
        yield told(ROOT, f"The user undid the merge of task {task.id}.{affected}", "note")

    def _follow(self, record: Record) -> None:
        if isinstance(record.event, LandingBegun):
            self._unsettled = record.event
        elif isinstance(record.event, LandingSettled):
            self._unsettled = None
