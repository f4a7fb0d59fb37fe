"""A page of Markdown to read and close."""

from typing import ClassVar

from rich.markdown import Markdown
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from tui_agent.domain.text import printable
from tui_agent.ui.screens.dialog import Dialog


class Reader(Dialog[None]):
    DEFAULT_CSS = "Reader VerticalScroll { height: auto; max-height: 80vh; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,enter", "cancel"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, title: str, markdown: str) -> None:
        super().__init__()
        self._heading, self._markdown = title, printable(markdown)

    def compose(self) -> ComposeResult:
        page = VerticalScroll(Static(Markdown(self._markdown, hyperlinks=False)))
        yield self.box(self._heading, [("↑↓", "scroll"), ("esc", "close")], page)

    def action_scroll(self, rows: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=rows, animate=False)
