"""Choosing one row from a list that narrows as the user types."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from tui_agent.domain.fuzzy import best_matches
from tui_agent.domain.text import one_line
from tui_agent.ui.controller import PickerRow
from tui_agent.ui.screens.dialog import Dialog

T = TypeVar("T")

_MOST_ROWS = 200
_WIDEST_COLUMN = 52


class Picker(Dialog[T]):
    """A dialog for choosing one row of a list that can be filtered.

    `preview` hears of each row that the cursor comes to.
    """

    DEFAULT_CSS = """
    Picker { align: center top; }
    Picker > .box { margin-top: 2; }
    Picker Input { margin-bottom: 1; }
    Picker OptionList { height: auto; max-height: 60vh; text-wrap: nowrap; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", priority=True),
        Binding("down,ctrl+n,tab", "move(1)"),
        Binding("up,ctrl+p,shift+tab", "move(-1)"),
        Binding("pagedown", "move(10)"),
        Binding("pageup", "move(-10)"),
    ]

    def __init__(
        self,
        title: str,
        rows: Sequence[PickerRow[T]],
        *,
        current: int = 0,
        verb: str = "choose",
        preview: Callable[[T], None] | None = None,
    ) -> None:
        super().__init__()
        self._heading, self._rows, self._start, self._preview = title, rows, current, preview
        self._verb = verb
        self._query = ""
        self._texts = [f"{row.label} {row.detail}".rstrip() for row in rows]
        self._shown: list[PickerRow[T] | None] = []  # None stands for a heading.
        self._input = Input(placeholder="Type to filter", compact=True)
        self._input.cursor_blink = False
        self._list = OptionList(compact=True, markup=False)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        hints = [("↑↓", "move"), ("enter", self._verb), ("esc", "close")]
        yield self.box(self._heading, hints, self._input, self._list)

    def on_mount(self) -> None:
        self._filter("", self._start)

    async def catch_up(self) -> None:
        await super().catch_up()
        self.on_input_changed()

    def on_input_changed(self) -> None:
        if self._input.value != self._query:
            self._query = self._input.value
            self._filter(self._query, 0)

    def action_choose(self) -> None:
        if row := self._under_cursor:
            self.close(row.value)

    def on_option_list_option_selected(self) -> None:
        self.action_choose()

    def on_option_list_option_highlighted(self) -> None:
        if self._preview and self.is_active and (row := self._under_cursor):
            self._preview(row.value)

    def action_move(self, rows: int) -> None:
        if self._list.highlighted is not None:
            places = [index for index, row in enumerate(self._shown) if row]
            wanted = max(0, min(places.index(self._list.highlighted) + rows, len(places) - 1))
            self._list.highlighted = places[wanted]
            if wanted == 0:
                self._list.scroll_home(animate=False)

    @property
    def _under_cursor(self) -> PickerRow[T] | None:
        return None if self._list.highlighted is None else self._shown[self._list.highlighted]

    def _filter(self, query: str, cursor: int) -> None:
        # A cursor that starts beyond the limit gets the rows around it.
        skipped = cursor - _MOST_ROWS // 2 if cursor >= _MOST_ROWS else 0
        matches = best_matches(query, self._texts, skipped + _MOST_ROWS)
        rows = [self._rows[index] for index in matches[skipped:]]
        options, self._shown, group = [], [], ""
        for row, line in zip(rows, row_lines(rows), strict=True):
            if row.group != group and not query:
                heading = ("\n" if group else "") + (group := row.group)
                options.append(Option(Content.styled(heading, "bold $accent"), disabled=True))
                self._shown.append(None)
            options.append(Option(line))
            self._shown.append(row)
        self._list.set_options(options or [Option(Content("Nothing here"), disabled=True)])
        self._list.highlighted = next((i for i, row in enumerate(self._shown) if row), None)
        self.action_move(cursor - skipped)


def row_lines(rows: Sequence[PickerRow[T]]) -> list[Content]:
    """The details stand in a column of their own."""
    labels = [one_line(row.label, _WIDEST_COLUMN if row.cut_label else 200) for row in rows]
    column = min(max(map(cell_len, labels), default=0), _WIDEST_COLUMN)
    return [
        Content.assemble(
            (label, "$primary" if row.group else ""),
            " " * max(2, column + 2 - cell_len(label)),
            (one_line(row.detail, 200), "" if row.group else "$muted"),
        )
        for label, row in zip(labels, rows, strict=True)
    ]
