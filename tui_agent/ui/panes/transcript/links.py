"""The `path:line` references in a transcript: how they look, and which one a click is on."""

import re
from functools import lru_cache

from rich.style import Style

from tui_agent.domain.file_references import FileReference, file_references, likely_references
from tui_agent.ui.panes.transcript.selection import Point
from tui_agent.ui.panes.transcript.window import TranscriptWindow
from tui_agent.ui.rendering.lines import Line, cut, emphasise, text_of

_UNDERLINE = Style(underline=True)
_HAS_LINE_NUMBER = re.compile(r"[:(L]\d|lines? \d")
_LAYOUT = re.compile(r"[\s│▌`]")  # What wrapping and Markdown add to a text, or take from it.
_LINES_AROUND = 4  # A long path may be wrapped over this many lines before or after a click.


def underline_references(line: Line) -> Line:
    return emphasise(line, _ranges(text_of(line)), _UNDERLINE)


@lru_cache(512)
def _ranges(text: str) -> list[tuple[int, int]]:
    found = likely_references(text) if _HAS_LINE_NUMBER.search(text) else ()
    return [(each.start, each.end) for each in found]


def references_at(window: TranscriptWindow, point: Point) -> list[FileReference]:
    """They are read from the block's source, since a path on screen may be broken over lines."""
    index, number = point.place
    lines, source = window.lines(index), window.blocks[index].source
    if number >= len(lines):
        return []
    above = lines[max(0, number - _LINES_AROUND) : number]
    left = cut(lines[number], point.cell)
    if not text_of(lines[number])[len(text_of(left)) :].strip():
        return []
    clicked = len(_squeezed([*above, left]))
    shown = _squeezed([*above, *lines[number : number + 1 + _LINES_AROUND]])
    found: list[tuple[int, FileReference]] = []
    for each in file_references(source):
        written = _LAYOUT.sub("", source[each.start : each.end])
        start, end = max(0, clicked - len(written) + 1), clicked + len(written)
        if each.is_likely and written in shown[start:end]:
            found.append((len(written), each))
    # `a.py:1` is also found in `a.py:12` and in `data.py:1`, so the longest is the one meant.
    longest = max(found, key=lambda each: each[0], default=None)
    return [each for _, each in found if longest and each.end == longest[1].end]


def _squeezed(lines: list[Line]) -> str:
    return _LAYOUT.sub("", "".join(map(text_of, lines)))
