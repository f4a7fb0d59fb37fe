"""Naming the definitions around a hunk by indentation, which needs no grammar and no parse."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from tui_agent.domain.patches import FilePatch, Hunk, decoded
from tui_agent.domain.text import one_line

_DEFINITION = re.compile(
    rb"(?:\w+(?:\(\w+\))?\s+){0,3}"
    rb"(?:def|class|fn|func|function|impl|trait|struct|enum|interface|module|namespace)[\s<(*]"
    rb"|(?!(?:if|else|for|while|switch|catch|return|do|try|match|with)\b)"
    rb"\w[^;]{0,200}\)[^;(]{0,80}\{\s*$"
)
_HEADING = re.compile(rb"#{1,6} |\[+[\w.\"' -]+\]+\s*$")
_FILES_WITH_HEADINGS = (".md", ".markdown", ".toml", ".ini", ".cfg")
_NO_STATEMENT = (b"#", b"//", b"/*", b"*", b")", b"{", b"@")
_LONGEST_SIGNATURE = 50
_REACH = 2000  # How many lines above the hunk are looked at.


def enclosing_symbol(file: FilePatch, hunk: Hunk) -> str:
    """A name such as `class Table › def add(self, row)`, or nothing at the top level."""
    edit, lines = hunk.edits[0], file.new_lines
    written = (index for index in range(edit.new_start, edit.new_end) if lines[index].strip())
    end = next(written, edit.new_start - 1) + 1
    upward = reversed(lines[max(0, end - _REACH) : end])
    if file.path.endswith(_FILES_WITH_HEADINGS):
        found = islice(filter(_HEADING.match, upward), 1)
    else:
        found = islice(filter(_DEFINITION.match, _outward(upward)), 2)
    return " › ".join(map(_name, reversed(list(found))))


def _outward(upward: Iterable[bytes]) -> Iterator[bytes]:
    """Each statement that is indented less than the one before."""
    depth = None
    for line in upward:
        statement = line.lstrip()
        indent = len(line) - len(statement)
        counts = statement and not statement.startswith(_NO_STATEMENT)
        if counts and (depth is None or indent < depth):
            yield statement
            if not (depth := indent):
                return


def _name(definition: bytes) -> str:
    text = one_line(decoded(definition), 200).rstrip(":{ ")
    head, bracket, _ = text.partition("(")
    too_long = len(text) > _LONGEST_SIGNATURE or text.endswith("(")
    return f"{head}(…)" if bracket and too_long and not head.endswith(("func ", "pub")) else text
