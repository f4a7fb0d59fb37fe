"""The Review actions that decide on a diff, act on its marks, or undo the last step."""

from collections.abc import Awaitable, Coroutine
from typing import Any

from tui_agent.domain.errors import Refusal
from tui_agent.domain.plan import listed
from tui_agent.domain.tasks import IN_REVIEW, Check, Task
from tui_agent.domain.text import counted
from tui_agent.runtime.review_checkout import CheckoutReview
from tui_agent.runtime.review_diff import DiffReview
from tui_agent.runtime.review_report import ReportReview
from tui_agent.ui.actions import action
from tui_agent.ui.controller import PickerRow
from tui_agent.ui.panes.review.action_group import ActionGroup, can_mark, is_undecided
from tui_agent.ui.panes.review.comment_field import FieldListener
from tui_agent.ui.panes.review.conflict_document import ConflictDocument
from tui_agent.ui.slash import run_in_session


def fails_when_merged(group: ActionGroup) -> bool:
    summary = group.view.report_summary if group.state.undecided else None
    return bool(summary and summary.failure)


def any_waits(group: ActionGroup) -> bool:
    return group.state.waiting_count > 0


class DecisionActions(ActionGroup):
    """Asking for the user's decision on the open report, and saying what came of it."""

    @action("review.test", "Run verify on exactly what would land", "t", when=is_undecided)
    def test_selection(self) -> None:
        report = self._report
        self.controller.spawn(self._announce_test(report.draft.task_id, report.start_test()))
        self.view.draw()

    @action("review.approve", "Approve the selection", "a", when=is_undecided)
    def approve(self) -> None:
        async def send(report: ReportReview) -> None:
            task = await report.decide("approve")
            self.controller.say(
                f"Approved {task.id}{_in_part(report)}. It lands when it is merged."
            )

        self.view.action_queue.enqueue(send(self._report))

    @action("review.reject", "Send your comments to the child or the agent", "r", when=can_mark)
    def reject(self) -> None:
        if changes := self.state.changes:
            self._ask_to_send(changes)
            return
        report, enqueue = self._report, self.view.action_queue.enqueue

        async def send(text: str) -> None:
            report.unsent_feedback = text
            task = await report.decide("reject", text)
            is_own = task.id in self.state.session.state.own_work
            self.controller.say(f"Sent {task.id} back to {'the agent' if is_own else 'its child'}.")

        comments = len(report.draft.comments)
        title = f"Reject {report.draft.task_id}"
        title += f" with {counted(comments, 'comment')}" if comments else ""
        self._ask_for_feedback(report, title, lambda text: enqueue(send(text)))

    @action("review.dismiss", "Close the task without merging it", "D", when=is_undecided)
    def dismiss_task(self) -> None:
        task_id, enqueue = self._report.draft.task_id, self.view.action_queue.enqueue

        async def send(reason: str) -> None:
            await self.state.decide(task_id, "dismiss", reason)
            self.controller.say(f"Dismissed {task_id}. `tui-agent export` has its work.")

        hint = "The reason, if you want the agent to know"
        self.view.field.ask(f"Dismiss {task_id}", "", hint, lambda text: enqueue(send(text)))

    @action("review.merge", "Merge what is kept, or take out what is dropped", "m", when=can_mark)
    def merge(self) -> None:
        if changes := self.state.changes:
            self._change_files(self._take_out(changes))
        else:
            self.controller.spawn(self.start_merge())

    @action("review.merge_anyway", "Merge although verify fails", "M", when=fails_when_merged)
    def merge_anyway(self) -> None:
        self.controller.spawn(self.start_merge(unverified=True))

    @action("review.merge_all", "Merge every waiting report", "L", when=any_waits, gives_way=True)
    async def merge_all(self) -> None:
        names = [task.id for task in self.state.queue if task.status in IN_REVIEW]
        rows = [PickerRow(True, "Merge them all"), PickerRow(False, "Leave them waiting")]
        question = f"Merge {counted(len(names), 'waiting report')}: {listed(names)}?"
        if await self.controller.pick(question, rows):
            await run_in_session(self.controller, "/builtin:merge all")

    @action("review.undo", "Undo the last mark, edit, removal or merge", "u")
    def undo(self) -> None:
        review, changes = self.state.current, self.state.changes
        if review and self.state.can_mark and review.can_undo_mark:
            self.view.action_queue.enqueue(review.undo_mark())
            self.view.refresh()
        elif changes and changes.can_undo_edit:
            self._change_files(self._undo_edit(changes))
        else:
            self.controller.spawn(self._undo_merge(on_screen=review.target if review else ""))

    def _change_files(self, work: Coroutine[Any, Any, None]) -> None:
        self.view.action_queue.enqueue(work)
        self.view.refresh()

    async def _take_out(self, changes: CheckoutReview) -> None:
        files, label = list(changes.draft.dropped), self.controller.keymap.label
        await changes.take_out_dropped()
        unsent = f" {label('review.reject')} sends your comments." * bool(changes.draft.comments)
        self.controller.say(
            f"Took what you dropped out of {counted(len(files), 'file')}. "
            f"{label('review.undo')} brings it back.{unsent}"
        )

    async def _undo_edit(self, changes: CheckoutReview) -> None:
        self.controller.say(f"Undid your last change to {listed(await changes.undo_edit())}.")

    def _ask_to_send(self, changes: CheckoutReview) -> None:
        async def send(text: str) -> None:
            await changes.send_comments(text)
            self.controller.say("Sent your review to the agent.")

        comments = len(changes.draft.comments)
        title = f"Send {counted(comments, 'comment')}" if comments else "Write"
        title += " to the agent" + ", and take out what you dropped" * bool(changes.draft.dropped)
        self._ask_for_feedback(changes, title, lambda text: self._change_files(send(text)))

    def _ask_for_feedback(self, review: DiffReview, title: str, send: FieldListener) -> None:
        """Words that the user backs out of are offered again the next time."""

        def remember(text: str) -> None:
            review.unsent_feedback = text

        if review.findings:
            title += f" ({counted(len(review.findings), 'finding')} not kept)"
        hint = "Anything to add?" if review.draft.comments else "What should change?"
        self.view.field.ask(title, review.unsent_feedback, hint, send, remember)

    async def _undo_merge(self, on_screen: str) -> None:
        state = self.state
        task_id = await state.merge_to_undo()
        if task_id is None or state is not self.state:
            any_merged = any(task.status == "merged" for task in self.state.queue)
            advice = f" {self.controller.keymap.label('review.pick_report')} opens a merged one."
            raise Refusal("There is nothing to undo here." + advice * any_merged)
        if task_id != on_screen:
            rows = [PickerRow(True, "Undo the merge"), PickerRow(False, "Leave it merged")]
            question = f"Undo the merge of {task_id}? It is not the diff on screen."
            if not await self.controller.pick(question, rows) or state is not self.state:
                return
        await state.undo_merge(task_id)
        self.controller.say(f"Undid the merge of {task_id}.")
        self.view.open(task_id)

    @property
    def _report(self) -> ReportReview:
        assert self.state.report
        return self.state.report

    async def _announce_test(self, task_id: str, test: Awaitable[Check]) -> None:
        try:
            check = await test
        finally:
            self.view.draw()
        if check.flaky:
            text = f"The selection of {task_id} passes now, but failed before. Its check is flaky."
            self.controller.say(text, "warning")
        elif check.passed:
            self.controller.say(f"The selection of {task_id} passes{check.where}.")
        elif not check.ran:
            cause = "has a broken environment" if check.broken_environment else "was not permitted"
            self.controller.say(f"The test of {task_id} {cause}.", "warning")
        else:
            key = self.controller.keymap.label("review.report")
            self.controller.say(
                f"The selection of {task_id} fails{check.where}. {key} shows the output.", "error"
            )

    def start_merge(self, *, unverified: bool = False) -> Coroutine[Any, Any, bool]:
        """Start to merge the open report. The coroutine tells the user, and returns if it merged.

        It may take as long as the task's tests do, so the user can read on meanwhile.
        """
        report, shown = self._report, self.view.overlay
        if not isinstance(shown, ConflictDocument):
            merge = self.state.start_merge(report, unverified=unverified)
        elif left := len(shown.unresolved):
            shown.go_to_unresolved()
            self.view.draw()
            raise Refusal(f"Resolve {counted(left, 'more conflict')} first.")
        else:
            merge = self.state.start_merge(
                report, shown.conflicts, shown.resolutions(), unverified=unverified
            )
        resolving = isinstance(shown, ConflictDocument)
        self.view.draw()
        return self._announce_merge(report, merge, resolving=resolving)

    async def _announce_merge(
        self, report: ReportReview, merge: Awaitable[Task], *, resolving: bool
    ) -> bool:
        try:
            task = await merge
            if task.status == "merged":
                unseen = report.draft.describe_unseen(report.patch)
                merged = f"Merged {task.id}{_in_part(report)}.{unseen}"
                self.controller.say(merged + self._undo_advice(task))
            else:
                self._show_conflicts(report)
                self.controller.say(
                    f"Not merged yet: {task.id} conflicts with your files.", "warning"
                )
        except Refusal as refusal:
            if resolving:
                self._show_conflicts(report)
            # The output of a failed check is for the report, and too long for a message.
            raise Refusal(str(refusal).partition(":\n```")[0]) from None
        finally:
            self.view.draw()
        return task.status == "merged"

    def _undo_advice(self, merged: Task) -> str:
        """Once the user has read on, the row of keys no longer offers it."""
        applies = self.view.in_front and self.state.undecided and self.state.merging <= {merged.id}
        return f" {self.controller.keymap.label('review.undo')} takes it back." if applies else ""

    def _show_conflicts(self, report: ReportReview) -> None:
        if report is self.state.report:
            conflicts, settled = report.conflicts, report.draft.settled
            self.view.overlay = ConflictDocument(conflicts, settled) if conflicts else None


def _in_part(report: ReportReview) -> str:
    return ", without what you dropped" if report.draft.dropped else ""
