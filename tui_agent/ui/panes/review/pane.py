"""The Review pane: it passes events to its view, and keys to its groups of actions."""

import asyncio

from textual.app import ComposeResult

from tui_agent.domain.commands.review import CompareTrees
from tui_agent.domain.diff_targets import FIXED_TARGETS
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import ToolFinished, TurnEnded
from tui_agent.domain.events.own_work import OwnWorkChanged
from tui_agent.domain.events.plan import PlanRevised, TaskChanged
from tui_agent.domain.events.review import CheckoutEditEnded, CritiqueFinished, DraftSaved
from tui_agent.domain.events.rewind import Redone, Rewound
from tui_agent.domain.events.session import InboxItemClosed, InboxItemOpened
from tui_agent.domain.signals import CheckProgress, NewErrorsFound, Signal
from tui_agent.runtime.review_checkout import CheckoutReview
from tui_agent.ui.controller import UiController
from tui_agent.ui.pane import Pane
from tui_agent.ui.panes.review.conflict_document import ConflictDocument
from tui_agent.ui.panes.review.view import ReviewView
from tui_agent.ui.rendering.syntax import highlight
from tui_agent.ui.widgets import text_field
from tui_agent.ui.widgets.document_view import DocumentView

# Help and the key reference list actions in the order in which they are declared.
# isort: off
from tui_agent.ui.panes.review.navigation_actions import NavigationActions
from tui_agent.ui.panes.review.source_actions import SourceActions
from tui_agent.ui.panes.review.display_actions import DisplayActions
from tui_agent.ui.panes.review.mark_actions import MarkActions
from tui_agent.ui.panes.review.decision_actions import DecisionActions, fails_when_merged
from tui_agent.ui.panes.review.edit_actions import EditActions
from tui_agent.ui.panes.review.critique_actions import CritiqueActions
from tui_agent.ui.panes.review.shipping_actions import ShippingActions

# isort: on


class ReviewPane(Pane):
    """The pane in which the user reads, marks and decides reports and other diffs."""

    empty_text = "Finished tasks wait here for your review."

    def __init__(self, controller: UiController) -> None:
        super().__init__(controller)
        self.view = view = ReviewView(self)
        self._navigation, self._display_actions = NavigationActions(view), DisplayActions(view)
        self._marks, self._decisions = MarkActions(view), DecisionActions(view)
        self.critiques = CritiqueActions(view)
        self.action_groups = (
            self._navigation,
            SourceActions(view),
            self._display_actions,
            self._marks,
            self._decisions,
            EditActions(view),
            self.critiques,
            ShippingActions(view),
        )
        self._warmed_up = False

    def compose(self) -> ComposeResult:
        yield self.view.layout

    @property
    def is_empty(self) -> bool:
        return self.view.position is None

    @property
    def count(self) -> int:
        return self.view.state.waiting_count

    async def load(self) -> None:
        self.view.change_session()
        if self.view.in_front:
            self.entered()

    def receive(self, update: Record | Signal) -> None:
        event = update.event if isinstance(update, Record) else None
        event = event.event if isinstance(event, OwnWorkChanged) else event
        if isinstance(event, TaskChanged) and event.task.report and not self._warmed_up:
            self._warmed_up = True
            self.controller.spawn(self._warm_up(event.task.base, event.task.report.tree))
        if not self.view.in_front:
            return
        if isinstance(
            event or update, TaskChanged | PlanRevised | CritiqueFinished | NewErrorsFound
        ):
            self.view.refresh()
        elif isinstance(event, DraftSaved) and (review := self.view.state.current):
            # The marks were made on the web page, or a drop may have changed the errors.
            if review.is_behind(event.draft) or review.annotations.are_errors_outdated(
                review.draft
            ):
                self.view.refresh()
        elif isinstance(event, ToolFinished | TurnEnded | Rewound | Redone | CheckoutEditEnded):
            self.view.file_watch.check()
        elif isinstance(event, InboxItemOpened | InboxItemClosed) or (
            isinstance(update, CheckProgress) and self.view.state.wanted in update.task_ids
        ):
            self.view.draw()

    def entered(self) -> None:
        view = self.view
        if view.field.display and (view.state.task or view.state.changes):
            self.screen.set_focus(view.field, scroll_visible=False)
        elif changes := view.state.changes:
            if self.count and not changes.draft.marks:  # The waiting reports come first.
                view.state.wanted = ""
        elif not view.state.undecided:
            view.state.wanted = ""
        view.refresh()

    def left(self) -> None:
        self.view.action_queue.enqueue(self.view.state.release())

    def reveal(self, target: str) -> None:
        self.view.open(target)

    def restyle(self) -> None:
        self.view.draw()

    def layout_changed(self, zoomed: bool, extra_columns: int) -> None:
        self.view.layout.set_class(zoomed, "-zoomed")
        self.view.layout.extra_columns = extra_columns
        if self.view.in_front:
            self.view.draw()

    def on_resize(self) -> None:
        self.view.draw()

    def on_document_view_picked(self, picked: DocumentView.Picked) -> None:
        self._navigation.follow_click(picked)

    def press(self, key: str) -> bool:
        return self.view.action_queue.hold_back(key)

    def move(self, rows: int) -> None:
        self._navigation.move(rows)

    def activate(self) -> None:
        diff = self.view.file_diff
        if diff and diff.row.kind == "comment" and self.view.state.can_mark:
            self._marks.comment()
        elif diff:
            self._display_actions.more_context()

    def find(self) -> None:
        self._navigation.find()

    def back(self) -> None:
        if not (self.view.stop_name_search() or self._navigation.go_back()):
            super().back()
        self.view.draw()

    def hints(self) -> list[tuple[str, str]]:
        if self.view.field.display:
            return list(text_field.HINTS)
        label, diff = self.controller.keymap.label, self.view.file_diff
        offered = self._offered()
        if diff and diff.folded:
            offered.insert(0, ("more_context", "unfold"))
        elif diff and not self.view.display.wrap:
            offered.insert(0, ("scroll_right", "scroll"))
        return [(label(f"review.{name}"), word) for name, word in offered if word]

    def _offered(self) -> list[tuple[str, str]]:
        """The most useful first, since a narrow screen cuts the row short."""
        task, diff = self.view.state.task, self.view.file_diff
        waiting = self.count - self.view.state.undecided
        onward = ("next", "next" if waiting else "")
        moves = [("next_hunk", "hunk"), ("next_file", "file"), ("split", "split")] * bool(diff)
        anyway = ("merge_anyway", "merge anyway" if fails_when_merged(self._decisions) else "")
        if self.view.layout.main.wanted:
            return [("next", "next match"), ("previous", "previous")]
        if isinstance(self.view.overlay, ConflictDocument):
            sides = [("take_mine", "yours"), ("take_task", "the task's"), ("take_both", "both")]
            return [anyway, *sides, ("edit", "edit"), ("merge", "merge"), ("reject", "reject")]
        if diff and self.view.state.can_mark and diff.comments_here("reviewer"):
            judging = [("toggle", "keep"), ("toggle_file", "discard"), ("comment", "reword")]
            return [*judging, ("next_finding", "next finding"), ("undo", "undo")]
        review = self.view.state.current
        found = review and ("findings" if review.findings else "errors" if review.errors else "")
        finding = ("next_finding", found or "")
        marks = [finding, ("toggle", self._toggle_word()), ("comment", "comment" if diff else "")]
        if changes := self.view.state.changes:
            return [*marks, *self._offered_on_changes(changes), onward, *moves]
        if task is None:
            return [("pick_diff", "diffs"), onward]
        if not self.view.state.undecided:
            ship = [("commit", "commit"), ("commit_all", "all"), ("pull_request", "pull request")]
            return [("undo", "undo"), onward, *ship, ("pick_report", "reports"), *moves]
        crowded = self.view.layout.narrow and (anyway[1] or task.contest)
        test = ("test", "test" if task.verify and not crowded else "")
        merge = ("merge", "resolve" if task.conflicts else "merge")
        verdicts = [("approve", "approve"), ("reject", "reject"), merge, onward]
        since = ("since", "since last" if task.earlier_reports else "")
        compare = ("compare", "compare" if task.contest else "")
        reading = [("report", "report"), *moves, ("pick_report", "reports")]
        return [anyway, compare, *marks, test, *verdicts, since, *reading]

    def _toggle_word(self) -> str:
        diff = self.view.file_diff
        if not (diff and diff.marks.boxes):
            return ""
        dropped = diff.marks.dropped and set() < diff.chosen <= diff.marks.dropped
        verb = "keep" if dropped else "drop"
        return verb if self.view.layout.narrow else f"{verb} {diff.target}"

    def _offered_on_changes(self, changes: CheckoutReview) -> list[tuple[str, str]]:
        any_file = bool(changes.patch.files)
        offers = [
            ("merge", "take out", changes.draft.dropped),
            ("reject", "send", changes.draft.comments),
            ("undo", "undo", changes.can_undo_mark or changes.can_undo_edit),
            ("commit", "commit", any_file and changes.target in FIXED_TARGETS),
            ("edit", "edit", any_file),
            ("critique", "critique", any_file),
            ("pick_diff", "diffs", True),
        ]
        return [(name, word) for name, word, applies in offers if applies]

    async def _warm_up(self, base: str, tree: str) -> None:
        """Load the diff and highlighting libraries before the user waits for them."""
        for file in (await self.send(CompareTrees(base, tree))).files[:1]:
            await asyncio.to_thread(highlight, [""], self.palette, path=file.path)
