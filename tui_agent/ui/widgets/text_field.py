"""A field for some words, in which Ctrl+J starts a new line."""

from collections.abc import Callable
from functools import partial

from textual import events
from textual.widgets import TextArea

HINTS = (("enter", "accept"), ("ctrl+j", "new line"))


class TextField(TextArea):
    """A text area whose owner makes Enter accept the text."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        new_line = partial(self.insert, "\n", maintain_selection_offset=False)
        self.own_keys: dict[str, Callable[[], object]] = {}
        self.own_keys["ctrl+j"] = self.own_keys["shift+enter"] = new_line

    def on_key(self, event: events.Key) -> None:
        if respond := self.own_keys.get(event.key):
            event.stop()
            event.prevent_default()
            respond()
