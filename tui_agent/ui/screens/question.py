"""The dialog that asks the user for some text."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input

from tui_agent.domain.text import one_line, printable
from tui_agent.ui.screens.dialog import Dialog
from tui_agent.ui.widgets.text_field import HINTS, TextField


class InputDialog(Dialog[str]):
    """A dialog that asks for some text."""

    DEFAULT_CSS = """
    InputDialog > .box { padding: 1 2; }
    InputDialog TextArea { height: auto; max-height: 12; background: $background; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept", priority=True)]

    def __init__(self, title: str, text: str = "", hint: str = "", secret: bool = False) -> None:
        super().__init__()
        self._heading, self._text, self._hint, self._secret = title, printable(text), hint, secret
        self._field: Input | TextField

    def compose(self) -> ComposeResult:
        if self._secret:
            self._field = Input(self._text, one_line(self._hint), password=True, compact=True)
            self._field.cursor_blink = False
        else:
            self._field = TextField(self._text)
            self._field.placeholder = Content(one_line(self._hint))
        hints = [*(HINTS[:1] if self._secret else HINTS), ("esc", "cancel")]
        yield self.box(self._heading, hints, self._field)

    def on_mount(self) -> None:
        if isinstance(self._field, TextField):
            self._field.move_cursor(self._field.document.end)

    def action_accept(self) -> None:
        field = self._field
        self.close(field.text if isinstance(field, TextField) else field.value)
