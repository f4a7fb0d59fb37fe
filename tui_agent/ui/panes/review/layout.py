"""The layout of the Review pane, on a wide screen and on a narrow one."""

from collections.abc import Mapping, Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from tui_agent.domain.tasks import Task
from tui_agent.ui.controller import NARROW_BELOW
from tui_agent.ui.panes.review.changes_summary import ChangesSummary
from tui_agent.ui.panes.review.comment_field import CommentField
from tui_agent.ui.panes.review.lists import FileList, QueueList
from tui_agent.ui.panes.review.patch_position import PatchPosition
from tui_agent.ui.panes.review.report_summary import ReportSummary
from tui_agent.ui.rendering.palette import palette_of
from tui_agent.ui.widgets.document import StaticDocument
from tui_agent.ui.widgets.document_view import DocumentView

_SIDE_WIDTHS = (32, 48)
_BELOW_QUEUE = 28  # Lines for the frame, a usual summary and a few files.


class ReviewLayout(Widget):
    """The widget that arranges the queue, the summary, the list of files and the diff."""

    DEFAULT_CSS = """
    ReviewLayout { layout: horizontal; height: 1fr; }
    ReviewLayout DocumentView, ReviewLayout CommentField, ReviewLayout CommentField:focus {
        border-top: solid $border !important;
        border-title-color: $foreground; border-title-style: bold;
    }
    ReviewLayout DocumentView { height: 1fr; }
    ReviewLayout DocumentView.-first { border-top: blank !important; }
    ReviewLayout CommentField, ReviewLayout CommentField:focus {
        height: auto; max-height: 7; padding: 0 1 !important;
        background: $background; border-title-color: $primary;
    }
    ReviewLayout #beside { border-right: solid $border; }
    ReviewLayout.-narrow { layout: vertical; }
    ReviewLayout.-narrow #beside { height: auto; border-right: none; }
    ReviewLayout.-zoomed #beside { display: none; }
    """

    def __init__(self, field: CommentField) -> None:
        super().__init__()
        self.queue, self.summary, self.files, self.main = map(
            DocumentView, ("queue", "summary", "files", "main")
        )
        self.reports = QueueList()
        self._beside = Vertical(self.queue, self.summary, self.files, id="beside")
        self.extra_columns = 0  # What the user has moved from the lists to the diff.
        self._field = field
        self._summarised: object = None

    def compose(self) -> ComposeResult:
        yield self._beside
        yield Vertical(self.main, self._field)

    @property
    def narrow(self) -> bool:
        return self.app.size.width < NARROW_BELOW

    def show_beside(
        self,
        tasks: Sequence[Task],
        conflicts: Mapping[str, tuple[str, ...]],
        summary: ReportSummary | ChangesSummary | None,
        position: PatchPosition,
        list_key: str,
    ) -> None:
        narrow, (width, height) = self.narrow, self.app.size
        side = max(_SIDE_WIDTHS[0], min(_SIDE_WIDTHS[1], width // 4)) - self.extra_columns
        self.set_class(narrow, "-narrow")
        self._beside.styles.width = "1fr" if narrow else side
        self.queue.display = not narrow and summary is not None and len(tasks) > 1
        self.summary.display, self.files.display = narrow or summary is not None, not narrow
        first = next(view for view in (self.queue, self.summary, self.files) if view.display)
        for view in (self.queue, self.summary, self.files, self.main):
            view.set_class(view is first or (view is self.main and not narrow), "-first")

        self.reports.tasks, self.reports.conflicts = tasks, conflicts
        found = (n for n, task in enumerate(tasks) if summary and task.id == summary.draft.task_id)
        self.reports.cursor = next(found, None)
        self.queue.styles.height = 1 + min(len(tasks), max(height // 4, height - _BELOW_QUEUE))
        self.queue.show(self.reports)

        files = self.files.document
        if not isinstance(files, FileList) or files.position is not position:
            files = FileList(position)
        files.cursor, files.draft = position.index, summary.draft if summary else None
        files.conflicts = summary.conflicts if summary else ()
        files.findings = summary.annotations.open_findings(summary.draft) if summary else ()
        files.errors = summary.annotations.current_errors(summary.draft) if summary else ()
        self.files.show(files)

        state = (summary, files, narrow and files.cursor, self.reports.cursor, len(tasks))
        looks = (self.app.size, side, palette_of(self.app))
        if (state, looks) != self._summarised:
            self._summarised = (state, looks)
            self._show_summary(summary, files, side - 3, list_key)

    def _show_summary(
        self,
        summary: ReportSummary | ChangesSummary | None,
        files: FileList,
        width: int,
        list_key: str,
    ) -> None:
        title, height = summary.title if summary else "Changes", self.app.size.height
        if self.narrow:
            parts = summary.short(1) if summary else []
            if len(files) != 1 or files.position.scope != "whole":
                parts.append(files.in_one_line)
            if (place := self.reports.cursor) is not None and len(self.reports) > 1:
                title += f" ─ report {place + 1} of {len(self.reports)}"
                title += f" ({list_key} lists them)" * bool(list_key)
            page, lines = StaticDocument(title, parts), len(parts)
        else:
            page = StaticDocument(title, summary.short(max(2, height // 10)) if summary else [])
            palette = palette_of(self.app)
            lines = sum(len(page.draw(row, width, palette)) for row in range(len(page)))
        self.summary.styles.height = 1 + min(lines, height * 2 // 5)
        self.summary.show(page)
