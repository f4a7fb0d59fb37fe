"""A field under the diff, so that the code stays in view while the user writes about it."""

from collections.abc import Callable

from textual import events
from textual.content import Content
from textual.widgets import TextArea

from tui_agent.domain.text import one_line
from tui_agent.ui.pane import Pane

Listener = Callable[[str], object]


class Entry(TextArea):
    def __init__(self, pane: Pane) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self._pane = pane
        self.cursor_blink = self.display = False
        self._accept: Listener | None = None
        self._cancel: Listener | None = None

    def ask(
        self, title: str, text: str, hint: str, accept: Listener, cancel: Listener | None = None
    ) -> None:
        self._accept, self._cancel = accept, cancel
        self.border_title, self.placeholder = Content(f" {one_line(title, 120)} "), Content(hint)
        self.text, self.display = text, True
        self.move_cursor(self.document.end)
        self.screen.set_focus(self, scroll_visible=False)

    def close(self, *, accepted: bool) -> None:
        if not self.display:
            return
        if self.screen.focused is self:
            self.screen.set_focus(self._pane, scroll_visible=False)
        self.display = False
        if listener := self._accept if accepted else self._cancel:
            with self._pane.frame.reporting():
                listener(self.text.strip())
        self._pane.changed()

    async def _on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "escape", "ctrl+j", "shift+enter"):
            event.stop()
            event.prevent_default()
            if event.key in ("enter", "escape"):
                self.close(accepted=event.key == "enter")
            else:
                self.insert("\n", maintain_selection_offset=False)
