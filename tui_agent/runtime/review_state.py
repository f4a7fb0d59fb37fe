"""A user's review of a session's reports and other diffs, apart from how any surface draws it."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from tui_agent.domain.commands import Command
from tui_agent.domain.commands.landing import HoldReport, Resolution, ReviewDecision, UndoMerge
from tui_agent.domain.commands.review import (
    DecideDraft,
    DecideReport,
    ForecastConflicts,
    MergeReport,
    MergeResolved,
    ReadDraft,
)
from tui_agent.domain.conflicts import Conflict
from tui_agent.domain.diff_targets import in_checkout
from tui_agent.domain.errors import Refusal
from tui_agent.domain.review import Draft
from tui_agent.domain.tasks import CLOSED, IN_REVIEW, Task
from tui_agent.runtime.review_checkout import CheckoutReview
from tui_agent.runtime.review_diff import DiffReview
from tui_agent.runtime.review_report import ReportReview
from tui_agent.runtime.session import Session

_REPORTS_KEPT = 30


class ReviewState:
    """The queue of a session's reports, the diff that is open, and the merges under way.

    The Review pane keeps one for the session on screen. A surface that decides whole reports
    makes one for each request: marks are saved in the session, so they count there too.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.report: ReportReview | None = None
        self.changes: CheckoutReview | None = None  # At most one of these two is open.
        self.wanted = ""  # What `refresh` opens: a task's id, or a name from `diff_targets`.
        self._checkout_reviews: dict[str, CheckoutReview] = {}
        self.forecast: dict[str, tuple[str, ...]] = {}  # The files that would conflict, by task.
        self._reports: dict[tuple[str, int], ReportReview] = {}
        self._holding = False
        self._merge_ends: set[asyncio.Event] = set()  # One for each merge under way.
        self._last_merged = ""

    # The queue.

    @property
    def queue(self) -> list[Task]:
        """A merged task stays listed, so that its merge can be read and undone."""
        tasks = self.session.state.reviewable
        return [t for t in tasks if t.report and (t.status in IN_REVIEW or t.landing)]

    @property
    def waiting_count(self) -> int:
        return sum(task.status in IN_REVIEW for task in self.queue)

    @property
    def merging(self) -> set[str]:
        """The ids of the tasks whose merge runs, or waits its turn."""
        return {report.draft.task_id for report in self._reports.values() if report.merging}

    def next_waiting(self, step: int = 1) -> Task | None:
        """The next task that waits for a decision, wrapping round. A step of -1 goes back."""
        tasks = self.session.state.reviewable[::step]
        at = next((n + 1 for n, task in enumerate(tasks) if task.id == self.wanted), 0)
        waiting = (t for t in tasks[at:] + tasks[:at] if t.status in IN_REVIEW)
        return next((t for t in waiting if t.id not in self.merging), None)

    def open_rivals(self, task: Task) -> tuple[str, ...]:
        """The ids of the other candidates for the same work that may still be chosen."""
        if not task.contest:
            return ()
        plan = self.session.state.require_plan()
        rivals = plan.rivals(task)
        return tuple(t.id for t in rivals if t.status not in CLOSED and plan.open_contest(t))

    def sharing_files(self, task: Task) -> tuple[str, ...]:
        """The other waiting reports that change a file of this one. Of rivals, only one merges."""

        def paths(each: Task) -> set[str]:
            return set(each.report.paths if each.report and each.status in IN_REVIEW else ())

        own, contest = paths(task), task.contest
        others = (t for t in self.queue if t is not task and not (contest and t.contest == contest))
        return tuple(other.id for other in others if own & paths(other))

    async def forecast_conflicts(self) -> None:
        self.forecast = await self.session.send(ForecastConflicts())

    # The open diff.

    @property
    def current(self) -> DiffReview | None:
        return self.changes or self.report

    @property
    def can_mark(self) -> bool:
        return self.changes is not None or self.undecided

    @property
    def task(self) -> Task | None:
        """The task of the open report, unless it has gone on to another attempt."""
        draft = self.report.draft if self.report else None
        key = draft and (draft.task_id, draft.attempt)
        return next((task for task in self.queue if (task.id, task.attempt) == key), None)

    @property
    def undecided(self) -> bool:
        task, report = self.task, self.report
        return bool(task and report and task.status in IN_REVIEW and not report.merging)

    async def refresh(self, *, hold: bool) -> None:
        """Open the wanted diff as it now stands, or the next report if that one has gone.

        With `hold`, the root agent leaves the decision on that report to the user.
        """
        if in_checkout(self.wanted):
            await self._open_changes(self.wanted)
            return
        queue = self.queue
        task = next((t for t in queue if t.id == self.wanted), None) or self.next_waiting()
        self.wanted = task.id if task else ""
        task = task or next(reversed(queue), None)  # A merged one stands in until a report comes.
        self._holding = bool(task and hold)
        await self.session.send(HoldReport(task.id if task and hold else None))
        self.report, self.changes = await self._open(task) if task else None, None

    async def read(self, task_id: str) -> ReportReview:
        """The review of a task's latest report, without opening or holding it."""
        return await self._open(self.session.state.task(task_id))

    async def release(self) -> None:
        """Let the root agent decide the report that was held."""
        if self._holding:
            self._holding = False
            await self.session.send(HoldReport(None))

    # Merging by the marks, and undoing.

    def start_merge(
        self,
        report: ReportReview,
        conflicts: tuple[Conflict, ...] = (),
        resolutions: tuple[Resolution, ...] = (),
        *,
        unverified: bool = False,
    ) -> Coroutine[Any, Any, Task]:
        """Merge the draft as it is now. `resolutions` settle the `conflicts` that were read.

        The report counts as merging at once, and the caller must run the coroutine. If the merge
        runs into conflicts, `report.conflicts` holds them afterwards.
        """

        async def run(command: Command[Task]) -> Task:
            self._merge_ends.add(ended := asyncio.Event())
            try:
                task = await self.session.send(command)
                if task.status == "merged":
                    self._last_merged = task.id
                    return task
                await report.read_conflicts()
                return task
            except Refusal:
                if conflicts:  # The user's files may have changed since these were read.
                    await report.read_conflicts()
                raise
            finally:
                report.merging = False
                self._merge_ends.remove(ended)
                ended.set()

        report.merging = True
        if conflicts:
            return run(MergeResolved(report.draft, conflicts, resolutions, unverified))
        return run(DecideDraft(report.draft, "merge", unverified=unverified))

    async def wait_for_merges(self) -> None:
        """Return once the merges that have been asked for have ended."""
        for ended in list(self._merge_ends):
            await ended.wait()

    async def merge_to_undo(self) -> str | None:
        """The open task if it is merged, or else the last one merged here. It waits for merges."""
        opened = self.task.id if self.task else ""
        await self.wait_for_merges()
        merged = {task.id for task in self.queue if task.status == "merged"}
        return next((each for each in (opened, self._last_merged) if each in merged), None)

    async def undo_merge(self, task_id: str) -> Task:
        await self.wait_for_merges()
        return await self.session.send(UndoMerge(task_id))

    # Whole reports, named by their task.

    async def decide(
        self, task_id: str, decision: ReviewDecision, feedback: str = "", attempt: int | None = None
    ) -> Task:
        """Given the `attempt` that the user read, a later one is refused."""
        return await self.session.send(DecideReport(task_id, decision, feedback, attempt))

    async def merge(
        self,
        task_id: str,
        resolutions: tuple[Resolution, ...] = (),
        attempt: int | None = None,
        *,
        unverified: bool = False,
    ) -> Task:
        """Approve the report and merge it. Each resolution takes one side of a whole file."""
        return await self.session.send(MergeReport(task_id, resolutions, unverified, attempt))

    async def _open_changes(self, target: str) -> None:
        changes = self._checkout_reviews.get(target)
        changes = changes or CheckoutReview(self.session, Draft(target, 0, ""))
        try:
            await changes.refresh()
        except Refusal:  # Its branch may be gone, and then it would only fail again.
            self.wanted, self.changes = "", None
            raise
        self.report, self.changes = None, changes
        self._checkout_reviews[target] = changes
        await self.release()

    async def _open(self, task: Task) -> ReportReview:
        key = (task.agent_id, task.attempt)
        if (report := self._reports.pop(key, None)) is None:
            report = ReportReview(self.session, task, await self.session.send(ReadDraft(task.id)))
        await report.refresh()
        self._reports[key] = report
        if len(self._reports) > _REPORTS_KEPT:
            del self._reports[next(iter(self._reports))]
        await report.read_merged_patch(task)
        return report
