"""The dialog that asks whether to trust a folder."""

import time
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tui_agent.config.trust import TRUST_WARNING
from tui_agent.ui.screens.dialog import Dialog


class TrustQuestion(Dialog[bool]):
    """The dialog that asks whether to trust the folder."""

    DEFAULT_CSS = """
    TrustQuestion > .box { width: 110; padding: 1 2; }
    TrustQuestion VerticalScroll { height: auto; max-height: 60vh; margin-top: 1; }
    TrustQuestion .warning { color: $warning; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, folder: str, description: str) -> None:
        super().__init__()
        self._folder, self._description = folder, description
        self._last_key = time.monotonic()

    def compose(self) -> ComposeResult:
        hints = [("y", "trust"), ("n", "do not trust"), ("↑↓", "scroll"), ("esc", "not now")]
        warning = Static(TRUST_WARNING, classes="warning")
        description = VerticalScroll(Static(Content(self._description)))
        yield self.box(f"Trust {self._folder}?", hints, warning, description)

    async def press(self, event: events.Key) -> bool:
        """A letter that comes hard on the dialog, or on another one, was meant for the prompt."""
        now = time.monotonic()
        if event.key in ("y", "n") and now - self._last_key >= self.controller.key_guard_seconds:
            self.close(event.key == "y")
            return True
        if event.is_printable:
            self._last_key = now
        return await super().press(event)

    def action_scroll(self, rows: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=rows, animate=False)
