"""What the Review pane shows of a `ReviewState`, and the work that keeps the two in step."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from weakref import WeakKeyDictionary

from tui_agent.domain.diff_targets import in_checkout
from tui_agent.domain.errors import Refusal
from tui_agent.runtime.review_diff import DiffReview, Saving
from tui_agent.runtime.review_report import ReportReview
from tui_agent.runtime.review_state import ReviewState
from tui_agent.ui.pane import Pane
from tui_agent.ui.panes.review.action_queue import ActionQueue
from tui_agent.ui.panes.review.changes_summary import ChangesSummary
from tui_agent.ui.panes.review.comment_field import CommentField
from tui_agent.ui.panes.review.comparison import CandidateComparison
from tui_agent.ui.panes.review.file_diff import DiffDocument
from tui_agent.ui.panes.review.file_painter import DiffDisplay
from tui_agent.ui.panes.review.file_watch import FileWatch
from tui_agent.ui.panes.review.layout import ReviewLayout
from tui_agent.ui.panes.review.patch_position import PatchPosition
from tui_agent.ui.panes.review.report_summary import ReportSummary
from tui_agent.ui.rendering.lines import render_text
from tui_agent.ui.widgets.document import RowDocument, StaticDocument

_SLOW_SECONDS = 0.3
_NO_CHANGES = StaticDocument(
    "", [lambda width, palette: render_text("No file changed.", width, palette.muted)]
)


async def _unless_refused(saving: Saving) -> None:
    with suppress(Refusal):  # The report was decided meanwhile, and the user asked for nothing.
        await saving


class ReviewView:
    """The widgets of the Review pane, and the user's place in them.

    `position` is the patch on screen. `overlay` is what is shown in its place, if anything is:
    the whole report, a merge's conflicts, or a comparison of candidates.
    """

    def __init__(self, pane: Pane) -> None:
        self.pane = pane
        self.state = ReviewState(pane.session)
        self.field = CommentField(pane)
        self.layout = ReviewLayout(self.field)
        self.action_queue = ActionQueue(pane.controller, self.draw)
        self.display = DiffDisplay()
        self.position: PatchPosition | None = None
        self.overlay: RowDocument | None = None
        self._positions: WeakKeyDictionary[DiffReview, PatchPosition] = WeakKeyDictionary()
        self._forecast_due = self._forecasting = False
        self.name_search: asyncio.Task[None] | None = None
        self.critiquing: set[str] = set()  # The diffs that the reviewer model is reading.
        self.file_watch = FileWatch(
            pane, lambda: self.state.changes if self.in_front else None, self.refresh
        )

    @property
    def in_front(self) -> bool:
        return self.pane.controller.place == "review"

    @property
    def has_keyboard(self) -> bool:
        """Whether keys go to the diff, and not to a dialog, a comment or another pane."""
        return self.in_front and self.pane.screen.is_active and not self.field.display

    @property
    def file_diff(self) -> DiffDocument | None:
        """The diff that is on screen."""
        if self.overlay is not None or not self.position or not self.position.patch.files:
            return None
        return self.diff_of(self.position, self.position.index)

    def diff_of(self, position: PatchPosition, index: int) -> DiffDocument:
        return position.document(index, self.state.current, self.display)

    @property
    def summary(self) -> ReportSummary | ChangesSummary | None:
        if (changes := self.state.changes) is None:
            return self.report_summary
        return ChangesSummary(
            changes.draft,
            changes.annotations,
            added=sum(file.added for file in changes.patch.files),
            removed=sum(file.removed for file in changes.patch.files),
            critiquing=changes.target in self.critiquing,
        )

    @property
    def report_summary(self) -> ReportSummary | None:
        state, report, task = self.state, self.state.report, self.state.task
        if not (report and task):
            return None
        return ReportSummary(
            task,
            report.draft,
            activity="merging" if report.merging else "testing" if report.testing else "",
            needs_permission=task.agent_id in state.session.state.asking_agents,
            test_result=report.test_result,
            conflicts=state.forecast.get(task.id, ()),
            rivals=state.open_rivals(task),
            sharing_files=state.sharing_files(task),
            annotations=report.annotations,
            critiquing=task.id in self.critiquing,
            check=state.session.state.check_of(task.id),
        )

    def whole_diff(self, review: DiffReview) -> PatchPosition:
        """The user's place in a diff. It stays where it is when the patch changes."""
        before = self._positions.get(review)
        if before is None or before.patch is not review.patch:
            self._positions[review] = PatchPosition(review.patch, "whole")
            if before:
                self._positions[review].continue_from(before)
        return self._positions[review]

    def draw(self) -> None:
        if self.position and self.pane.is_attached:
            self._mark_seen()
            state, layout = self.state, self.layout
            layout.reports.merging = state.merging
            list_key = self.pane.controller.keymap.label("review.pick_report")
            layout.show_beside(state.queue, state.forecast, self.summary, self.position, list_key)
            document = self.file_diff if self.overlay is None else self.overlay
            layout.main.show(_NO_CHANGES if document is None else document)
        self.pane.changed()

    def save(self, saving: Saving) -> None:
        """Draw a changed mark now, and store it in the background."""
        self.pane.controller.spawn(saving)
        self.draw()

    @contextmanager
    def saying_if_slow(self, text: str) -> Iterator[None]:
        """Show a message until the block ends, unless that is so soon that it would flicker."""
        controller = self.pane.controller
        timer = asyncio.get_running_loop().call_later(_SLOW_SECONDS, controller.say, text)
        try:
            yield
        finally:
            timer.cancel()
            controller.withdraw_message(text)

    def stop_name_search(self) -> bool:
        """Return whether a search for definitions or references was still running."""
        search, self.name_search = self.name_search, None
        return bool(search and search.cancel())

    def change_session(self) -> None:
        self.stop_name_search()
        self.field.close(accepted=False)
        self.layout.main.wanted = ""
        self.position = self.overlay = None
        if self.in_front:
            self.action_queue.enqueue(self.state.release())
        self.state = ReviewState(self.pane.session)

    def refresh(self) -> None:
        """Catch up with the plan and the files, after the actions that are under way."""
        self.action_queue.enqueue(self._refresh())
        self.forecast_conflicts()

    def open(self, target: str) -> None:
        """Show a task's report, or a diff that `diff_targets` names."""
        self.action_queue.enqueue(self._open(target))

    def forecast_conflicts(self) -> None:
        """Find out in the background which tasks would conflict."""

        async def run() -> None:
            try:
                while self._forecast_due and self.in_front:
                    self._forecast_due = False
                    await self.state.forecast_conflicts()
                    self.draw()
            finally:
                self._forecasting = False

        self._forecast_due = True
        if not self._forecasting:
            self._forecasting = True
            self.pane.controller.spawn(run())

    def _mark_seen(self) -> None:
        review, diff = self.state.current, self.file_diff
        if not (review and diff and self.in_front and self.state.can_mark):
            return
        if diff.file.path not in review.draft.seen:
            self.pane.controller.spawn(_unless_refused(review.mark_seen(diff.file.path)))

    async def _open(self, target: str) -> None:
        self.state.wanted = target
        with self.saying_if_slow("Reading the changes…"):
            await self._refresh()

    async def _refresh(self) -> None:
        state, before = self.state, self.state.current
        if state.changes and state.changes.target == state.wanted and self._is_choosing_lines:
            self.file_watch.check_later()
            return
        opens_changes = in_checkout(state.wanted)
        try:
            await state.refresh(hold=self.in_front)
        except Refusal:
            if opens_changes:  # The state has given that diff up, so the reports take its place.
                await self._refresh()
            raise
        if state is not self.state:
            return
        review, position = state.current, self.position
        merged = state.report is not None and state.report.merged_patch is not None
        if review is not before:
            self.field.close(accepted=False)
        if (
            not (review and position)
            or review is not before
            or merged != (position.scope == "merged")
        ):
            self._show(review)
        elif position.scope == "whole":
            self.position = self.whole_diff(review)
        self.file_watch.check_later()
        if isinstance(self.overlay, CandidateComparison):
            self.overlay.chosen = state.wanted
            self.overlay = self.overlay if self.overlay.includes(state.task) else None

    @property
    def _is_choosing_lines(self) -> bool:
        """A comment or a range that is under way names lines, so those must not move yet."""
        diff = self.file_diff
        return self.field.display or (diff is not None and diff.anchor is not None)

    def _show(self, review: DiffReview | None) -> None:
        if isinstance(review, ReportReview) and review.merged_patch is not None:
            self.position = PatchPosition(review.merged_patch, "merged")
        else:
            self.position = self.whole_diff(review) if review else None
        if not isinstance(self.overlay, CandidateComparison):
            # A report that changes no file, such as a proposal, opens on its text.
            empty = self.position and not self.position.patch.files
            summary = self.report_summary if empty else None
            self.overlay = summary.full() if summary else None
