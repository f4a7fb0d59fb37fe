"""Moving new lines from the indentation that an edit assumed to the one that the file has."""

from collections.abc import Iterable, Sequence
from math import gcd

_USUAL_STEP = 4


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


class Reindenter:
    """Converts indentation.

    It learns how from `assumed` and `present`, which are the same lines as the edit and the file
    indent them.
    """

    def __init__(self, assumed: Sequence[str], present: Sequence[str], new: Sequence[str]) -> None:
        pairs = [(a, b) for a, b in zip(assumed, present, strict=True) if a.strip()]
        self._known = {indent_of(a): indent_of(b) for a, b in reversed(pairs)}
        written = [indent_of(line) for line in (*assumed, *new) if line.strip()]
        theirs, ours = _character(written), _character(self._known.values())
        self._character = ours or theirs or " "
        # A passage often starts at its first word, so no indentation says nothing about scale.
        measured = sorted(filter(None, self._known), key=len) or [""]
        shallow, deep = measured[0], measured[-1]
        if (spread := len(self._known[deep]) - len(self._known[shallow])) > 0:
            self._scale = spread / (len(deep) - len(shallow))
        elif ours and theirs and ours != theirs:
            self._scale = _step(list(self._known.values())) / _step(written)
        else:
            self._scale = 1

    def moved(self, line: str) -> str:
        if not line.strip():
            return line
        indent = indent_of(line)
        anchor = min(self._known, key=lambda known: abs(len(known) - len(indent)))
        base, extra = self._known[anchor], round((len(indent) - len(anchor)) * self._scale)
        new_indent = base + self._character * extra if extra >= 0 else base[:extra]
        return new_indent + line.removeprefix(indent)


def _character(indents: Iterable[str]) -> str:
    return "".join(indents)[:1]


def _step(indents: Sequence[str]) -> int:
    """How many characters make one level."""
    if _character(indents) == "\t":
        return 1
    return 2 if gcd(*map(len, indents)) % _USUAL_STEP == 2 else _USUAL_STEP
