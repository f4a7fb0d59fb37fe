"""Asking the user for some words."""

from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Input, TextArea

from tui_agent.domain.text import one_line, printable
from tui_agent.ui.screens.dialog import Dialog


class _Answer(TextArea):
    async def _on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "ctrl+j", "shift+enter"):
            event.stop()
            event.prevent_default()
            if event.key != "enter":
                self.insert("\n", maintain_selection_offset=False)
            elif isinstance(self.screen, Question):
                self.screen.close(self.text)


class Question(Dialog[str]):
    DEFAULT_CSS = """
    Question > .box { padding: 1 2; }
    Question TextArea { height: auto; max-height: 12; background: $background; }
    """

    def __init__(self, title: str, text: str = "", hint: str = "", secret: bool = False) -> None:
        super().__init__()
        self._heading, self._text, self._hint, self._secret = title, printable(text), hint, secret

    def compose(self) -> ComposeResult:
        hints = [("enter", "accept"), ("esc", "cancel")]
        field: Input | TextArea
        if self._secret:
            field = Input(self._text, one_line(self._hint), password=True, compact=True)
        else:
            hints.insert(1, ("ctrl+j", "new line"))
            field = _Answer(self._text, compact=True, highlight_cursor_line=False)
            field.placeholder = Content(one_line(self._hint))
        field.cursor_blink = False
        yield self.box(self._heading, hints, field)

    def on_mount(self) -> None:
        for field in self.query(TextArea):
            field.move_cursor(field.document.end)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.close(event.value)
