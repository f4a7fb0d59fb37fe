"""Painting the window's rows, and following the mouse."""

from collections.abc import Callable

from rich.segment import Segment
from textual.strip import Strip
from textual.widget import Widget

from tui_agent.ui.panes.transcript.window import Row, Window
from tui_agent.ui.rendering.lines import Line, fill, to_strip
from tui_agent.ui.rendering.palette import Palette

MARGINS = 2  # The cursor's bar on the left, and the scroll position on the right.
WHEEL_LINES = 3


class TranscriptView(Widget):
    """It never asks for a layout, and repaints only the rows that changed."""

    DEFAULT_CSS = "TranscriptView { width: 1fr; height: 1fr; }"
    ALLOW_SELECT = False

    def __init__(self, window: Window, changed: Callable[[], None]) -> None:
        super().__init__()
        self.window = window
        self.footer: Line = []  # It covers the last row.
        self._changed = changed
        self._rows: list[Row] = []
        self._lines: list[Line] = []

    def draw(self, palette: Palette) -> None:
        window = self.window
        width, height = self.size
        if width <= MARGINS or not height:
            return
        window.look = window.look._replace(width=width - MARGINS, palette=palette)
        window.height = max(1, height - bool(self.footer))
        rows = self._rows = window.rows()
        at_end = window.reaches_end(rows)
        thumb = range(0) if window.top is None else self._thumb(at_end)
        lines = [self._decorated(row, y in thumb) for y, row in enumerate(rows)]
        lines += [[]] * (height - len(lines))
        if self.footer:
            lines[-1] = self.footer
        elif not at_end:
            sign = Segment(" ↓ more below ", palette.primary + palette.shade)
            lines[-1] = [*fill(lines[-1], width - len(sign.text) - 1), sign]
        before, self._lines = self._lines, lines
        stale = [y for y, line in enumerate(lines) if y >= len(before) or line != before[y]]
        if stale:
            self.refresh(self.size.region._replace(y=stale[0], height=stale[-1] - stale[0] + 1))

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else []
        return to_strip(line, self.size.width, self.visual_style.rich_style)

    def _decorated(self, row: Row, thumb: bool) -> Line:
        window, line = self.window, row.line
        palette = window.look.palette
        chosen = row.place.block == window.cursor and not row.is_gap
        line = [Segment("▌", palette.primary) if chosen else Segment(" "), *line]
        return [*fill(line, self.size.width - 1), Segment("▐", palette.faint)] if thumb else line

    def _thumb(self, at_end: bool) -> range:
        """Blocks stand in for lines, since most blocks have no lines yet."""
        window, rows = self.window, self._rows
        if not rows or (at_end and rows[0].place == (0, 0)):
            return range(0)
        first, last = rows[0].place.block, rows[-1].place.block
        size = max(1, min(len(rows) - 1, len(rows) * (last - first + 1) // len(window.blocks)))
        share = 1 if at_end else first / max(1, len(window.blocks) - (last - first))
        start = int((len(rows) - size) * share)
        return range(start, start + size)

    def on_resize(self) -> None:
        self._changed()

    def on_mouse_scroll_up(self) -> None:
        self._scroll_by(-WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self._scroll_by(WHEEL_LINES)

    def _scroll_by(self, count: int) -> None:
        self.window.scroll(count)
        self._changed()
