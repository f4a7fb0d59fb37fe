"""The dialog in which the user edits a commit's message or a pull request's text."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from tui_agent.domain.text import one_line, printable
from tui_agent.ui.screens.dialog import Dialog
from tui_agent.ui.widgets.text_field import TextField

_ROWS_LISTED = 5


class MessageDialog(Dialog[str]):
    """Some text to edit, above `rows` that say what it describes and `notes` that warn.

    `verb` names what Enter does.
    """

    DEFAULT_CSS = """
    MessageDialog > .box { max-width: 100%; padding: 1; }
    MessageDialog TextArea { height: auto; max-height: 40vh; padding: 0; background: $background; }
    MessageDialog .rows {
        margin-top: 1; color: $text-muted; text-wrap: nowrap; text-overflow: ellipsis;
    }
    MessageDialog .notes { color: $text-warning; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept")]

    def __init__(
        self, title: str, text: str, verb: str, rows: Sequence[str], notes: Sequence[str]
    ) -> None:
        super().__init__()
        self._heading, self._verb, self._rows, self._notes = title, verb, list(rows), notes
        self.field = TextField(printable(text))
        self.field.own_keys["ctrl+g"] = lambda: self.controller.spawn(self._open_editor())

    def compose(self) -> ComposeResult:
        rows = [one_line(row, 200) for row in self._rows]
        if len(rows) > _ROWS_LISTED:
            rows[_ROWS_LISTED - 1 :] = [f"and {len(rows) - _ROWS_LISTED + 1:,} more"]
        below = [Static(Content("\n".join(rows)), classes="rows")]
        below += [Static(Content(one_line(note, 160)), classes="notes") for note in self._notes]
        hints = [("enter", self._verb), ("ctrl+j", "new line"), ("ctrl+g", "editor")]
        yield self.box(self._heading, [*hints, ("esc", "cancel")], self.field, *below)

    def on_mount(self) -> None:
        self.field.move_cursor((0, len(self.field.document.get_line(0))))

    def action_accept(self) -> None:
        self.close(self.field.text)

    async def _open_editor(self) -> None:
        self.field.text = printable(await self.controller.edit_text(self.field.text)).strip()
