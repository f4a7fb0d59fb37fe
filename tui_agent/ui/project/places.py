"""A list of places in files, such as the references to a name."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from rich.segment import Segment
from textual.app import ComposeResult

from tui_agent.domain.locations import Location
from tui_agent.ui.project.browser import Browser, Opener
from tui_agent.ui.project.workspace import Workspace
from tui_agent.ui.rendering.lines import (
    Line,
    emphasise,
    find_in,
    shorten,
    shorten_start,
    span,
    text_of,
)
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.widgets.document import RowDocument


class PlaceList(RowDocument):
    """Lines under the names of their files. The cursor is never on a name."""

    def __init__(self, places: Sequence[Location], wanted: str = "") -> None:
        self.places, self._wanted = places, wanted
        self.entries: list[str | Location] = []
        for path, same in groupby(places, lambda place: place.path):
            self.entries += [path, *same]
        self.cursor = 1 if places else None
        self._digits = len(str(max((place.line for place in places), default=0)))

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def chosen(self) -> Location | None:
        entry = None if self.cursor is None else self.entries[self.cursor]
        return entry if isinstance(entry, Location) else None

    def go_to(self, row: int, direction: int = 1) -> None:
        if self.places:
            row = max(1, min(row, len(self) - 1))
            self.cursor = row + direction * isinstance(self.entries[row], str)

    def draw(self, row: int, width: int, palette: Palette) -> list[Line]:
        entry = self.entries[row]
        if isinstance(entry, str):
            return [[span(shorten_start(entry, width), palette.secondary + palette.bold)]]
        number = Segment(f" {entry.line:>{self._digits}}  ", palette.muted)
        room, text = width - len(number.text), entry.text.strip()
        wanted = self._wanted if find_in([Segment(text)], self._wanted) else _word_at(entry)
        first = next(iter(find_in([Segment(text)], wanted)), (0, 0))
        start = max(0, min(first[0] - room // 3, len(text) - room + 1))
        line = [span(text if first[1] < room else "…" + text[start:])]
        marked = emphasise(line, find_in(line, wanted), palette.warning + palette.bold)
        return [[number, *shorten(marked, room)] if text_of(line) else [number]]


def _word_at(place: Location) -> str:
    """Only the start of a regular expression's match is known."""
    word = re.match(r"\s*(\w+)", place.text[place.column :])
    return word[1] if word and place.column else ""


class PlaceBrowser(Browser):
    """The screen for choosing one of several places."""

    def __init__(
        self, workspace: Workspace, folder: Path, opener: Opener, title: str, places: PlaceList
    ) -> None:
        super().__init__(workspace, folder, opener)
        self.heading, self.places = title, places

    @property
    def chosen(self) -> Location | None:
        return self.places.chosen

    @property
    def hints(self) -> list[tuple[str, str]]:
        return [("↑↓", "move"), ("enter", "open"), ("@", "mention"), ("esc", "back")]

    def compose(self) -> ComposeResult:
        yield self.frame(self.both)

    def on_mount(self) -> None:
        self.draw()

    def draw(self) -> None:
        self.rows.show(self.places)
        self.label(self.heading, self.hints)
        super().draw()

    def choose(self, row: int) -> None:
        self.places.go_to(row)

    def action_move(self, rows: int) -> None:
        self.places.go_to((self.places.cursor or 0) + rows, 1 if rows > 0 else -1)
        self.draw()
