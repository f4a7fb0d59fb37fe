"""The lists beside the diff: the queue of reports, and the files of the open one."""

from collections.abc import Mapping, Sequence, Set

from rich.segment import Segment

from tui_agent.domain.patches import FilePatch
from tui_agent.domain.review import Comment, Draft
from tui_agent.domain.tasks import Task
from tui_agent.domain.text import counted
from tui_agent.ui.panes.review.file_painter import check_box, counts
from tui_agent.ui.panes.review.patch_position import PatchPosition
from tui_agent.ui.panes.task_status import status_style
from tui_agent.ui.rendering.lines import Line, shorten, shorten_start, span, width_of
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.widgets.document import RowDocument
from tui_agent.ui.widgets.rows import spread

_SCOPES = {
    "since": "changed since the last attempt",
    "preview": "as it would land",
    "merged": "as merged",
}


def _kinds(file: FilePatch, palette: Palette) -> Line:
    words = (*file.kinds, "generated") if file.generated else file.kinds
    inks = {"new": palette.muted, "generated": palette.muted, "deleted": palette.error}
    return [Segment(f" {word}", inks.get(word, palette.warning)) for word in words]


class QueueList(RowDocument):
    """The list of reports that wait for review or have been merged."""

    def __init__(self) -> None:
        self.tasks: Sequence[Task] = ()
        self.conflicts: Mapping[str, tuple[str, ...]] = {}
        self.merging: Set[str] = set()

    def __len__(self) -> int:
        return len(self.tasks)

    @property
    def title(self) -> str:
        waiting = sum(task.status != "merged" for task in self.tasks)
        return f"Reports ─ {waiting or 'none'} waiting"

    def draw(self, row: int, width: int, palette: Palette) -> list[Line]:
        task = self.tasks[row]
        glyph, ink = status_style(task, palette)
        name = span(task.id, palette.muted if task.status == "merged" else None)
        left = [Segment(f"{glyph} ", ink), name]
        return [spread(left, self.standing(task, palette), width)]

    def standing(self, task: Task, palette: Palette) -> Line:
        report = task.report
        if task.id in self.merging and task.status != "merged":
            return [Segment(" merging…", palette.warning)]
        if task.status == "conflict" and not task.conflicts:
            return [Segment(" fails when merged", palette.error)]
        if task.status in ("merged", "conflict") or report is None:
            return [Segment(f" {task.status}", palette.muted)]
        check = report.check
        failed = (
            report.status != "done" or report.problems or (check and check.ran and not check.passed)
        )
        words = [
            (" approved", task.status == "approved", palette.muted),
            (" ✗ failing", failed, palette.error),
            (" unverified", check and not check.ran, palette.warning),
            (" ⚠ conflicts", task.id in self.conflicts, palette.warning),
        ]
        added = sum(change.added for change in report.changes)
        tally = counts(added, sum(change.removed for change in report.changes), palette)
        return [Segment(word, ink) for word, applies, ink in words if applies] or tally


class FileList(RowDocument):
    """The list of the files that the open patch changes."""

    cursor: int

    def __init__(self, position: PatchPosition) -> None:
        self.position = position
        self.draft: Draft | None = None
        self.conflicts: tuple[str, ...] = ()
        self.findings: Sequence[Comment] = ()
        self.errors: Sequence[Comment] = ()
        self.cursor = position.index

    def __len__(self) -> int:
        return len(self.position.patch.files)

    @property
    def title(self) -> str:
        files = counted(len(self), "file")
        if self.draft and self.position.scope == "whole" and len(self) > 1:
            return f"{files}, {len(self) - self.draft.count_unseen(self.position.patch)} seen"
        return f"{files} {_SCOPES.get(self.position.scope, '')}"

    def notes(self, file: FilePatch, palette: Palette) -> Line:
        """What follows a file's name: its marks, its kind, its size and a tick if it was seen."""
        notes = [Segment(" ⚠", palette.warning)] * (file.path in self.conflicts)
        if self.draft and any(comment.path == file.path for comment in self.draft.comments):
            notes.append(Segment(" ¶", palette.accent))
        if any(finding.path == file.path for finding in self.findings):
            notes.append(Segment(" ?", palette.warning))
        if any(error.path == file.path for error in self.errors):
            notes.append(Segment(" ✗", palette.error))
        notes += [*_kinds(file, palette), *counts(file.added, file.removed, palette)]
        if self.draft and self.position.scope == "whole" and len(self) > 1:
            notes.append(Segment(" ✓" if file.path in self.draft.seen else "  ", palette.muted))
        return notes

    def draw(self, row: int, width: int, palette: Palette) -> list[Line]:
        file, marks = self.position.patch.files[row], self._box(row, palette)
        notes = self.notes(file, palette)
        room = max(width - width_of([*marks, *notes]) - 1, 2)
        folder, slash, name = shorten_start(file.path, room).rpartition("/")
        return [spread([*marks, span(folder + slash, palette.muted), span(name)], notes, width)]

    def in_one_line(self, width: int, palette: Palette) -> list[Line]:
        """For a narrow screen: the names from just before the open file onward."""
        line = [Segment(self.title.strip() + (": " if len(self) else ""), palette.muted)]
        first = max(0, self.cursor - 1)
        line += [Segment("… ", palette.muted)] * bool(first)
        for row, file in enumerate(self.position.patch.files[first : first + width // 4], first):
            style = palette.primary + palette.bold if row == self.cursor else None
            name = span(file.path.rpartition("/")[2], style)
            line += [*self._box(row, palette), name, *_kinds(file, palette), Segment("  ")]
        return [shorten(line, width)]

    def _box(self, row: int, palette: Palette) -> Line:
        if self.draft is None or self.position.scope != "whole":
            return []
        file = self.position.patch.files[row]
        dropped = self.position.dropped(row, self.draft)
        return [check_box(file.changes if dropped else (), dropped, palette)]
