"""A file's bytes as styled lines in which nothing is hidden from the reviewer."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, islice

from tui_agent.domain.patches import decoded, shortened
from tui_agent.files.highlighting import is_markdown
from tui_agent.ui.rendering.lines import TAB_SIZE, Line
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.rendering.syntax import highlight_lazily

Ranges = list[tuple[int, int]]

# In lines. A section that is already long ends at a less certain place, to bound the wait.
_SHORTEST_SECTION, _LONG_SECTION, _LONGEST_SECTION = 60, 1500, 2500
_MOST_WORDS = 300
_UNSEEN = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\U000e0000-\U000e007f]"
)
_WORD = re.compile(r"\w+|\s+|.")
_FENCE = re.compile(rb"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_DEFINITION_AT_MARGIN = re.compile(rb"(?:async |export |pub )?(?:def|class|fn|func|function) ")
_DEFINITION_OR_BLANK = re.compile(rb"\s*(?:$|" + _DEFINITION_AT_MARGIN.pattern + b")")


class SourceLines:
    """One side of a file, highlighted on demand.

    A lexer must start outside any string or comment. So the file is cut into sections at
    top-level definitions, or Markdown between paragraphs, and a section is lexed from its start
    as far as it is looked at.
    """

    def __init__(self, path: str, lines: Sequence[bytes]) -> None:
        self._path, self._lines = path, lines
        self._starts = [0]  # Of the sections that have been found so far.
        self._sections: dict[tuple[int, Palette], tuple[list[Line], Iterator[Line]]] = {}

    def styled(self, index: int, palette: Palette) -> Line:
        while self._starts[-1] <= index:
            self._starts.append(self._section_end(self._starts[-1]))
        after = bisect_right(self._starts, index)
        start, end = self._starts[after - 1], self._starts[after]
        if (start, palette) not in self._sections:
            texts = [visible(line) for line in self._lines[start:end]]
            self._sections[start, palette] = [], highlight_lazily(texts, palette, path=self._path)
        done, rest = self._sections[start, palette]
        done.extend(islice(rest, max(0, index + 1 - start - len(done))))
        return done[index - start]

    def _section_end(self, start: int) -> int:
        return self._prose_end(start) if is_markdown(self._path) else self._code_end(start)

    def _prose_end(self, start: int) -> int:
        fence = b""  # The one that is open.
        for length, line in enumerate(self._lines[start : start + _LONGEST_SECTION]):
            if length >= _SHORTEST_SECTION and not fence and not line.strip():
                return start + length
            if not fence:
                fence = opening[1] if (opening := _FENCE.match(line)) else b""
            elif line.strip().startswith(fence) and not line.strip().strip(b"`~"):
                fence = b""
        return start + _LONGEST_SECTION

    def _code_end(self, start: int) -> int:
        quotes = 0  # Those that can span lines. An odd number means that one is open.
        for length, line in enumerate(self._lines[start : start + _LONGEST_SECTION]):
            if length >= _SHORTEST_SECTION and quotes % 2 == 0:
                pattern = _DEFINITION_AT_MARGIN if length < _LONG_SECTION else _DEFINITION_OR_BLANK
                if pattern.match(line):
                    return start + length
            quotes += line.count(b'"""') + line.count(b"'''") + line.count(b"`")
        return start + _LONGEST_SECTION


def visible(line: bytes) -> str:
    return _UNSEEN.sub(_picture, shortened(decoded(line))).expandtabs(TAB_SIZE)


def changed_words(old: str, new: str) -> tuple[Ranges, Ranges]:
    """Where two lines differ, or nowhere if they have too little in common for that to help."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    if max(len(before), len(after)) > _MOST_WORDS:
        return [], []
    old_at, new_at = ([0, *accumulate(map(len, words))] for words in (before, after))
    removed: Ranges = []
    added: Ranges = []
    shared = 0
    for tag, a, a_end, b, b_end in SequenceMatcher(None, before, after, False).get_opcodes():
        if tag == "equal":
            shared += len(old[old_at[a] : old_at[a_end]].strip())
        else:
            removed.append((old_at[a], old_at[a_end]))
            added.append((new_at[b], new_at[b_end]))
    return (removed, added) if 2 * shared >= min(len(old.strip()), len(new.strip())) else ([], [])


def _picture(found: re.Match[str]) -> str:
    code = ord(found[0])
    return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"
