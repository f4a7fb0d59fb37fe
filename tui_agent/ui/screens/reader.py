"""A page of Markdown to read and close."""

from collections.abc import Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from tui_agent.ui.pane import FAR
from tui_agent.ui.rendering.markdown import render_markdown
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.screens.dialog import Dialog
from tui_agent.ui.widgets.rows import Row, RowList


class Reader(Dialog[None]):
    DEFAULT_CSS = """
    Reader > .box { width: 100; padding: 0; }
    Reader RowList { height: auto; max-height: 80vh; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,enter", "cancel"),
        Binding("j,down", "scroll(1)"),
        Binding("k,up", "scroll(-1)"),
        Binding("pagedown,space", "scroll(15)"),
        Binding("pageup", "scroll(-15)"),
        Binding("G,end", f"scroll({FAR})"),
        Binding("g,home", f"scroll(-{FAR})"),
        Binding("y", "copy"),
    ]

    def __init__(self, title: str, markdown: str) -> None:
        super().__init__()
        self._heading, self._markdown = title, markdown
        self._page = RowList(self._rows)

    def compose(self) -> ComposeResult:
        hints = [("↑↓", "scroll"), ("y", "copy"), ("esc", "close")]
        yield self.box(self._heading, hints, self._page)

    def on_mount(self) -> None:
        self._page.redraw()

    def action_scroll(self, rows: int) -> None:
        self._page.move(rows)

    def action_copy(self) -> None:
        self.frame.copy(self._markdown)

    def _rows(self, width: int, palette: Palette) -> Iterator[Row]:
        yield Row(render_markdown(self._markdown, width, palette))
