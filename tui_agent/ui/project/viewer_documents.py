"""What the viewer shows of a file: its lines and its definitions."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from tui_agent.domain.file_references import FileReference, likely_references
from tui_agent.domain.patches import LONGEST_LINE, decoded
from tui_agent.files.reading import read_as_utf8
from tui_agent.files.symbols import Symbol, symbols_in
from tui_agent.files.syntax import parse
from tui_agent.files.words import names_on_line
from tui_agent.ui.rendering.lines import Line, emphasise, hang, shorten, span, wrap
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.rendering.source_lines import SourceLines, visible
from tui_agent.ui.widgets.document import RowDocument

if TYPE_CHECKING:
    from tree_sitter import Node

_LINES_ABOVE = 5  # That are shown above the line at which a file opens.
_SCREENFUL = 50
_CHOSEN = Style(underline=True, bold=True)


class Word(NamedTuple):
    """Something on a line that can be followed: a name, or a `path:line`."""

    start: int
    text: str
    reference: FileReference | None = None


class SymbolOutline(RowDocument):
    """The list of a file's definitions."""

    def __init__(self, found: list[Symbol]) -> None:
        self.symbols = found

    def __len__(self) -> int:
        return len(self.symbols)

    def draw(self, row: int, width: int, palette: Palette) -> list[Line]:
        symbol = self.symbols[row]
        style = palette.text if symbol.kind == "function" else palette.secondary
        return [shorten([span("  " * len(symbol.parents) + symbol.name, style)], width)]

    def follow(self, line: int) -> None:
        """Put the cursor on the innermost definition around a line."""
        spans = enumerate((each.first_line, each.last_line) for each in self.symbols)
        self.cursor = max(
            (row for row, (first, last) in spans if first <= line <= last), default=None
        )


class SourceListing(RowDocument):
    """The numbered lines of a file, or of a text that has no `path`.

    The cursor is on a line, and on the word of that line which is nearest to `column`.
    """

    cursor: int

    def __init__(self, content: bytes, path: Path | None, name: str) -> None:
        self.path, self.name = path, name
        self.lines = io.BytesIO(content).readlines() or [b""]
        self.outline = SymbolOutline([])
        self.cursor = self.column = 0
        self._root: Node | None = None
        self._shows_word = True
        self._source = SourceLines(path.name if path else "", self.lines)

    @classmethod
    def at(cls, path: Path, name: str, line: int, column: int, palette: Palette) -> "SourceListing":
        """Read, parse and highlight a file. Call it in a thread."""
        content = read_as_utf8(path)
        listing = cls(content, path, name)
        listing._root = parse(path.name, content)
        listing.outline = SymbolOutline(symbols_in(listing._root, content))
        listing._open_at(line, palette)
        listing.column = column
        return listing

    @classmethod
    def for_preview(cls, path: Path, line: int, palette: Palette) -> "SourceListing":
        """The same without parsing."""
        listing = cls(read_as_utf8(path), path, path.name)
        listing._shows_word = False
        listing._open_at(line, palette)
        return listing

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def word(self) -> Word | None:
        words = self._words()
        onward = (each for each in words if each.start + len(each.text) > self.column)
        return next(onward, words[-1] if words else None)

    def source(self, *, whole: bool) -> str:
        """All the text, or the marked lines."""
        if whole:
            return b"".join(self.lines).decode()
        return "\n".join(decoded(self.lines[row]) for row in self.marked)

    def draw(self, row: int, width: int, palette: Palette) -> list[Line]:
        number = Segment(f"{row + 1:>{self._gutter - 2}}  ", palette.muted)
        code = self._source.styled(row, palette)
        if row == self.cursor and self._shows_word and self.anchor is None and (word := self.word):
            code = emphasise(code, [self._shown_range(word)], _CHOSEN + palette.selection)
        return hang(wrap(code, width - self._gutter, words=False), number)

    def step_word(self, direction: int) -> None:
        if word := self.word:
            words = self._words()
            self.column = words[(words.index(word) + direction) % len(words)].start

    def click(self, row: int, line: int, cell: int, width: int) -> Word | None:
        """Move the cursor to a cell of one of a row's lines, and return the word that is there."""
        self.cursor, text = row, visible(self.lines[row])
        clicked = line * (width - self._gutter) + cell - self._gutter
        for word in self._words():
            start, end = (cell_len(text[:at]) for at in self._shown_range(word))
            if start <= clicked < end:
                self.column = word.start
                return word
        return None

    def go_to_match(self, query: str, direction: int) -> bool:
        query = query.casefold()
        for step in range(1, len(self) + 1):
            row = (self.cursor + direction * step) % len(self)
            if query in visible(self.lines[row]).casefold():
                self.cursor, self.column = row, decoded(self.lines[row]).casefold().find(query)
                return True
        return False

    @property
    def _gutter(self) -> int:
        return len(str(len(self))) + 2

    def _open_at(self, line: int, palette: Palette) -> None:
        """Highlighting the first screenful here keeps that work from holding up the keys."""
        self.cursor = max(0, min(line, len(self)) - 1)
        self.top = (max(0, self.cursor - _LINES_ABOVE), 0)
        for row in range(self.top[0], min(len(self), self.cursor + _SCREENFUL)):
            self._source.styled(row, palette)

    def _words(self) -> list[Word]:
        text = decoded(self.lines[self.cursor])[:LONGEST_LINE]
        words = [Word(r.start, text[r.start : r.end], r) for r in likely_references(text)]
        taken = {at for word in words for at in range(word.start, word.start + len(word.text))}
        names = names_on_line(text, self.cursor, self._root) if self.path else []
        return sorted([*words, *(Word(*each) for each in names if each[0] not in taken)])

    def _shown_range(self, word: Word) -> tuple[int, int]:
        """Tabs and control codes take more room on screen than in the file."""
        text = decoded(self.lines[self.cursor])
        start, end = word.start, word.start + len(word.text)
        return len(visible(text[:start].encode())), len(visible(text[:end].encode()))
