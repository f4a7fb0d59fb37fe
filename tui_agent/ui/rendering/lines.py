"""Styled lines, measured in terminal cells."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from tui_agent.domain.text import printable

Line = list[Segment]  # Holds no newline, tab or control code. Cached, so never change one.

TAB_SIZE = 4
_WORD = re.compile(r" *[^ ]+ *| +")
_PART = re.compile(r"[^/.,(\[=:&|-]+[/.,(\[=:&|-]* *|[/.,(\[=:&|-]+ *")


def clean(text: str) -> str:
    return printable(text).expandtabs(TAB_SIZE)


def span(text: str, style: Style | None = None) -> Segment:
    """Outside text as a piece of one line."""
    return Segment(clean(text).replace("\n", " "), style)


def text_of(line: Iterable[Segment]) -> str:
    return "".join([segment.text for segment in line])


def width_of(line: Iterable[Segment]) -> int:
    return cell_len(text_of(line))


def render_text(text: str, width: int, style: Style | None = None) -> list[Line]:
    return [row for part in clean(text).split("\n") for row in wrap([Segment(part, style)], width)]


def wrap(line: Line, width: int, *, words: bool = True) -> list[Line]:
    """Break between words, or with `words=False` at the edge, keeping every character."""
    text, width = text_of(line), max(width, 2)
    if cell_len(text) <= width:
        return [line]
    rows = _word_rows(text, width) if words else chop_cells(text, width)
    pieces = _divide(line, map(len, rows))
    return [cut(row, width) for row in pieces] if words else pieces


def cut(line: Line, width: int) -> Line:
    return Segment.adjust_line_length(line, max(width, 0), pad=False)


def skip_cells(line: Line, cells: int) -> Line:
    """The line without its first cells."""
    return list(Strip(line).crop(cells))


def shorten(line: Line, width: int) -> Line:
    """Cut with an ellipsis."""
    if width_of(line) <= width:
        return line
    kept = cut(line, width - 1)
    return [*kept, Segment("…", kept[-1].style if kept else None)]


def shorten_start(text: str, length: int) -> str:
    """Cut the start with an ellipsis, since the end of a path says more."""
    return text if len(text) <= length else f"…{text[1 - length :]}"


def first_lines(lines: list[Line], most: int, width: int) -> list[Line]:
    """The last one that is kept runs on into the next, and is shortened."""
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], shorten([*lines[most - 1], *lines[most]], width)]


def fill(line: Line, width: int, background: Style | None = None) -> Line:
    """Exactly `width` cells, with a style laid under the line's own."""
    fitted = Segment.adjust_line_length(line, max(width, 0))
    if background is None:
        return fitted
    return [Segment(text, background + style) for text, style, _ in fitted if text]


def to_strip(line: Line, width: int, base: Style) -> Strip:
    """What `render_line` returns. `base` is the widget's `rich_style`."""
    return Strip(fill(line, width, base), width)


def hang(lines: Sequence[Line], first: Segment, rest: Segment | None = None) -> list[Line]:
    """Put a marker before the first line, and `rest` or blanks before the others."""
    rest = rest or Segment(" " * cell_len(first.text))
    return [[rest if index else first, *line] for index, line in enumerate(lines)]


def emphasise(line: Line, ranges: Iterable[tuple[int, int]], style: Style) -> Line:
    """Lay a style over ranges of characters, which are in order and do not overlap."""
    lengths, position = [], 0
    for start, end in ranges:
        lengths += [start - position, end - start]
        position = end
    if not lengths:
        return line
    return [
        Segment(segment.text, (segment.style or Style()) + style) if index % 2 else segment
        for index, piece in enumerate(_divide(line, [*lengths, len(text_of(line)) - position]))
        for segment in piece
    ]


def find_in(line: Line, query: str) -> list[tuple[int, int]]:
    """The ranges where the query occurs, in either case."""
    found = re.finditer(re.escape(query), text_of(line), re.IGNORECASE) if query else ()
    return [match.span() for match in found]


def _words(text: str, width: int) -> Iterator[str]:
    """What is too long for a row, such as a path or a chain of calls, parts at its punctuation."""
    for word in _WORD.findall(text):
        yield from _PART.findall(word) if cell_len(word.rstrip()) > width else [word]


def _word_rows(text: str, width: int) -> Iterator[str]:
    row, used = "", 0
    for word in _words(text, width):
        needed = cell_len(word.rstrip())
        if needed > width:  # A hash, or a sentence without spaces: it fills the row that it is on.
            if used >= width:
                yield row
                row = ""
            body = word.rstrip()
            *full, row = chop_cells(row + body, width)
            yield from full
            row += word[len(body) :]
            used = cell_len(row)
            continue
        if used + needed > width:
            yield row
            row, used = "", 0
        row += word
        used += cell_len(word)
    yield row


def _divide(line: Line, lengths: Iterable[int]) -> list[Line]:
    """Consecutive pieces of so many characters each."""
    pieces: list[Line] = []
    index = offset = 0
    for wanted in lengths:
        pieces.append([])
        while wanted > 0 and index < len(line):
            text, style, _ = line[index]
            if taken := text[offset : offset + wanted]:
                pieces[-1].append(Segment(taken, style))
            wanted -= len(taken)
            offset += len(taken)
            if offset >= len(text):
                index, offset = index + 1, 0
    return pieces
