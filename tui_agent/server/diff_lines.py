"""Hunks and conflicts as numbered, highlighted lines, for a client to draw."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from tui_agent.domain.conflicts import ClashOrigin, Conflict, Settlement, Side
from tui_agent.domain.patches import CONTEXT, FilePatch, as_utf8, decoded, shortened, split_lines
from tui_agent.domain.patches_symbols import enclosing_symbol
from tui_agent.files.highlighting import Span, code_spans
from tui_agent.server.endpoint import Fields

_LINES_HIGHLIGHTED = 5000  # A lexer must start at the top of the file, so its cost needs a limit.


class DiffLine(Fields, frozen=True):
    """`line` is N for line N of the new file, and -N for a removed line N of the old one."""

    line: int
    kind: Literal["same", "added", "removed"]
    spans: list[Span]
    note: str = ""


class DiffHunk(Fields, frozen=True):
    heading: str
    lines: list[DiffLine]


class SideLine(Fields, frozen=True):
    """`line` is its number in that side's own file, or 0 if it is not there."""

    line: int
    spans: list[Span]


class ConflictPlace(Fields, frozen=True):
    """One place where the sides differ. `base` is the text that both started from."""

    side: Side | None
    before: Sequence[SideLine] = ()
    main: Sequence[SideLine] = ()
    child: Sequence[SideLine] = ()
    after: Sequence[SideLine] = ()
    base: Sequence[SideLine] = ()


class ConflictedFile(Fields, frozen=True):
    """With a `reason`, one side is taken whole. `edited` means it was resolved in an editor."""

    path: str
    fingerprint: str
    reason: str
    edited: bool
    places: list[ConflictPlace]


def diff_hunks(file: FilePatch) -> list[DiffHunk]:
    if not file.edits:
        return []
    last = file.edits[-1]
    old = _highlighted(file.path, file.old_shown[: last.old_end])
    new = _highlighted(file.path, file.new_shown[: last.new_end + CONTEXT])

    def unchanged(start: int, end: int) -> Iterator[DiffLine]:
        return (DiffLine(at + 1, "same", new[at]) for at in range(start, end))

    hunks, at = [], 0
    starts = [hunk.edits[0].new_start for hunk in file.hunks[1:]]
    for hunk, limit in zip(file.hunks, [*starts, len(new)], strict=True):
        at, lines = max(at, hunk.edits[0].new_start - CONTEXT), list[DiffLine]()
        for edit in hunk.edits:
            lines += unchanged(at, edit.new_start)
            lines += (DiffLine(n, "removed", old[-n - 1], _ending(file, n)) for n in edit.removed)
            lines += (DiffLine(n, "added", new[n - 1], _ending(file, n)) for n in edit.added)
            at = edit.new_end
        start, at = at, min(at + CONTEXT, limit)
        hunks.append(DiffHunk(enclosing_symbol(file, hunk), [*lines, *unchanged(start, at)]))
    return hunks


def conflicted_file(conflict: Conflict, settlement: Settlement) -> ConflictedFile:
    def code(lines: tuple[bytes, ...], start: int, numbers: Mapping[int, int]) -> list[SideLine]:
        spans = _highlighted(conflict.path, as_utf8(lines, conflict.encoding))
        return [SideLine(numbers.get(at, 0), each) for at, each in enumerate(spans, start)]

    places, mine, theirs = [], conflict.extents("main"), conflict.extents("child")
    following = [*(clash.before for clash in conflict.clashes), conflict.rest][1:]
    for number, clash in enumerate(conflict.clashes):
        origin = conflict.origins[number] if conflict.origins else ClashOrigin({}, {}, 0, ())
        before = split_lines(clash.before)[-CONTEXT:]
        in_base = {at: origin.base_start + at + 1 for at in range(len(origin.base))}
        place = ConflictPlace(
            settlement.sides.get(number),
            code(before, mine[number].start - len(before), origin.main_numbers),
            code(split_lines(clash.main), mine[number].start, origin.main_numbers),
            code(split_lines(clash.child), theirs[number].start, origin.child_numbers),
            code(split_lines(following[number])[:CONTEXT], mine[number].stop, origin.main_numbers),
            code(origin.base, 0, in_base),
        )
        places.append(place)
    return ConflictedFile(
        conflict.path,
        conflict.fingerprint,
        "" if places else conflict.reason,
        settlement.written is not None,
        places or [ConflictPlace(settlement.sides.get(0))],
    )


def _ending(file: FilePatch, number: int) -> str:
    """A note on a line's ending, where it could be the only thing that changed."""
    line, other_side = file.shown(number), file.old_shown if number > 0 else file.new_shown
    if not line.endswith(b"\n"):
        return "no newline at the end"
    crlf = line.endswith(b"\r\n")
    return "CRLF" if crlf and other_side and not other_side[0].endswith(b"\r\n") else ""


def _highlighted(path: str, lines: Sequence[bytes]) -> list[list[Span]]:
    texts = [shortened(decoded(line)) for line in lines]
    plain = [[("", text)] for text in texts[_LINES_HIGHLIGHTED:]]
    return code_spans(texts[:_LINES_HIGHLIGHTED], path=path) + plain
