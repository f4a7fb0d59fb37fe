"""A file that does not merge cleanly, cut into the parts that agree and those that clash."""

import hashlib
import re
from collections.abc import Mapping
from typing import Literal

from msgspec import field, msgpack

from tui_agent.domain.base import Data
from tui_agent.domain.commands.landing import Resolution
from tui_agent.domain.patches import split_lines

Side = Literal["main", "child", "both"]

# Git labels its markers with commit ids, which tells them from any that the file itself quotes.
_CLASH = re.compile(
    rb"^<{7,} [0-9a-f]{40}[^\n]*\n(.*?)^>{7,} [0-9a-f]{40}[^\n]*\n", re.MULTILINE | re.DOTALL
)
_DIVIDER = re.compile(rb"^={7,}\r?\n", re.MULTILINE)
_ANCESTOR = re.compile(rb"^\|{7,} [0-9a-f]{7}.*", re.MULTILINE | re.DOTALL)
_MAIN_MARKER, _CHILD_MARKER = b"<<<<<<< your files", b">>>>>>> the task"


class Clash(Data, frozen=True):
    """`before` is the agreed text that leads up to it."""

    before: bytes
    main: bytes
    child: bytes

    def settled(self, side: Side | None) -> bytes:
        """With no side chosen, both stand between markers."""
        ending = b"\r\n" if b"\r\n" in self.main + self.child else b"\n"

        def ended(text: bytes) -> bytes:
            return text + ending if text and not text.endswith(b"\n") else text

        if side is None:
            marked = (_MAIN_MARKER, self.main, b"=======", self.child, _CHILD_MARKER)
            return b"".join(map(ended, marked))
        return {"main": self.main, "child": self.child, "both": ended(self.main) + self.child}[side]


class Conflict(Data, frozen=True):
    """With no clashes, as for a binary or deleted file, one side is taken whole: see `reason`.

    `main_blob` is the user's version that the conflict was found with.
    """

    path: str
    main_blob: str
    clashes: tuple[Clash, ...] = ()
    rest: bytes = b""
    reason: str = ""

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(msgpack.encode(self)).hexdigest()

    def content(self, sides: Mapping[int, Side]) -> bytes:
        parts = (c.before + c.settled(sides.get(n)) for n, c in enumerate(self.clashes))
        return b"".join(parts) + self.rest

    def resolution(self, sides: Mapping[int, Side]) -> Resolution:
        if self.clashes:
            return Resolution(self.path, "edit", self.content(sides))
        return Resolution(self.path, "main" if sides[0] == "main" else "child")


class Settlement(Data, frozen=True):
    """The sides taken so far in a conflict, or the file as it came back from the editor."""

    sides: dict[int, Side] = field(default_factory=dict)
    written: bytes | None = None


def find_clashes(merged: bytes, main: bytes, child: bytes) -> tuple[tuple[Clash, ...], bytes]:
    """The clashes that git marked in `merged`, and the text after the last."""
    clashes, at = [], 0
    for found in _CLASH.finditer(merged):
        body, at_end = found[1], found.end() == len(merged)
        readings = [
            (
                _as_in(main, _ANCESTOR.sub(b"", body[: divider.start()]), at_end),
                _as_in(child, body[divider.end() :], at_end),
            )
            for divider in _DIVIDER.finditer(body)
        ]
        if readings:
            # An underlined heading looks like the divider, so the two files decide.
            ours, theirs = max(readings, key=lambda sides: (sides[0] in main) + (sides[1] in child))
            clashes.append(Clash(merged[at : found.start()], ours, theirs))
            at = found.end()
    return tuple(clashes), merged[at:]


def has_markers(content: bytes) -> bool:
    return any(line.startswith((_MAIN_MARKER, _CHILD_MARKER)) for line in split_lines(content))


def _as_in(file: bytes, side: bytes, at_end: bool) -> bytes:
    """Take back the line ending that git adds before a marker at the end of a file."""
    if at_end and file and not file.endswith(b"\n"):
        return side.removesuffix(b"\n").removesuffix(b"\r")
    return side
