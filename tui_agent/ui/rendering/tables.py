"""Tables that fit their width."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.segment import Segment

from tui_agent.ui.rendering.lines import Line, width_of, wrap
from tui_agent.ui.rendering.palette import Palette

_GAP = " │ "
_NARROWEST_COLUMN = 6


def render_table(
    rows: Sequence[Sequence[Line]], alignments: Sequence[str], width: int, palette: Palette
) -> list[Line]:
    """The first row is the heading. With too many columns, each row becomes a list of fields."""
    wanted = [max(2, *map(width_of, column)) for column in zip(*rows, strict=True)]
    room = width - len(_GAP) * (len(wanted) - 1)
    if sum(min(each, _NARROWEST_COLUMN) for each in wanted) > room:
        return list(_as_fields(rows, width, palette))
    widths = _shared(wanted, room)
    drawn = [list(_row(row, widths, alignments, palette)) for row in rows]
    rule = [Segment("─┼─".join("─" * each for each in widths), palette.faint)]
    ruled = any(len(row) > 1 for row in drawn[1:])
    lines = [*drawn[0], rule]
    for index, row in enumerate(drawn[1:]):
        lines += [rule, *row] if ruled and index else row
    return lines


def _shared(wanted: Sequence[int], room: int) -> list[int]:
    """Narrow columns get what they want, and the wide ones share the rest."""
    widths = list(wanted)
    for served, column in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[column] = min(wanted[column], room // (len(wanted) - served))
        room -= widths[column]
    return widths


def _row(
    cells: Sequence[Line], widths: Sequence[int], alignments: Sequence[str], palette: Palette
) -> Iterator[Line]:
    for pieces in zip_longest(*map(wrap, cells, widths)):
        line: Line = []
        for piece, width, alignment in zip(pieces, widths, alignments, strict=True):
            spare = width - width_of(piece or ())
            left = {"right": spare, "center": spare // 2}.get(alignment, 0)
            line += [Segment(" " * left), *(piece or ()), Segment(" " * (spare - left))]
            line.append(Segment(_GAP, palette.faint))
        yield line[:-1]


def _as_fields(rows: Sequence[Sequence[Line]], width: int, palette: Palette) -> Iterator[Line]:
    for index, row in enumerate(rows[1:] or [[[]] * len(rows[0])]):
        if index:
            yield []
        for heading, cell in zip(rows[0], row, strict=True):
            yield from wrap([*heading, Segment(": ", palette.muted), *cell], width)
