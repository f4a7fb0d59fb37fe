"""Finding the places in files that a text names, such as `src/app.py:12` in a traceback."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

_NUMBER = r"[1-9]\d{0,8}"
# After the path: `:12`, `:12:5`, `:12-20`, `#L12`, `(12,5)`, `, line 12` or ` (line 12)`.
_PLACE = (
    rf"(?:(?::|#L)(?P<line>{_NUMBER})(?::(?P<column>{_NUMBER})|[-–]L?{_NUMBER})?(?!\w)"
    rf"|\((?P<line2>{_NUMBER}), ?(?P<column2>{_NUMBER})\)"
    rf"|[\"'`]?[,:]? \(?(?:on |at )?lines? (?P<line3>{_NUMBER}))"
)
# Brackets are part of a path only as web frameworks write them: `[id].tsx` and `/(group)/`.
_PART = r"(?:[\w.~@+%$/-]|\[[\w.-]{1,60}\](?=[./])|(?<=/)\([\w-]{1,60}\)(?=/))"
_BARE = re.compile(
    rf"(?<![\w.~@+%$/-])(?P<url>\w{{1,10}}://)?(?P<path>{_PART}{{1,1000}}+){_PLACE}?"
)
# Only quotes can tell where a path with a space in it starts.
_QUOTED = re.compile(
    rf"(?<=[\"'`])(?P<url>)(?P<path>[^\s\"'`:][^\"'`:\n]{{0,300}}?\.\w{{1,8}}){_PLACE}"
)
_FILE_LIKE = re.compile(r"\.[A-Za-z]\w{0,9}$|/[^/]*[A-Za-z][^/]*$|^[A-Z][a-z]+file$")


class FileReference(NamedTuple):
    """A path as it was written, which need not exist. `line` is 0 if none is given."""

    path: str
    line: int
    column: int  # From 0.
    start: int  # The whole reference's range in the text.
    end: int

    @property
    def is_likely(self) -> bool:
        """Whether it surely means a file, unlike `localhost:80` or `and/or`."""
        return bool(self.line and _FILE_LIKE.search(self.path))


def file_references(text: str) -> Iterator[FileReference]:
    """Yield what may be references, in order. A path with spaces comes before its last word."""
    quoted = (found for found in _QUOTED.finditer(text) if " " in found["path"])
    for found in sorted([*quoted, *_BARE.finditer(text)], key=re.Match.start):
        path = unquote(found["path"]) if found["url"] else found["path"]
        each = _reference(found, path)
        each = each if each.line else each._replace(path=path.rstrip("."))
        is_named = _FILE_LIKE.search(each.path) or (found["line"] and re.search(r"[^\W\d]", path))
        if is_named and found["url"] in (None, "", "file://"):
            yield each


def likely_references(text: str) -> Iterator[FileReference]:
    """Yield those that surely mean a file. Of two that overlap, only the first is given."""
    end = 0
    for each in file_references(text):
        if each.is_likely and each.start >= end:
            end = each.end
            yield each


def may_name_a_file(text: str) -> bool:
    """A quick test that is true for any text with a reference in it."""
    return re.search(r"[./][^\W\d]|\w:\d|file\b", text) is not None


def typed_reference(text: str) -> FileReference:
    """Read a text that is nothing but a path, with or without a line."""
    found = re.fullmatch(rf"(?P<path>.+?){_PLACE}?:?", text, re.DOTALL)
    assert found
    return _reference(found, found["path"])


def _reference(found: re.Match[str], path: str) -> FileReference:
    line = int(found["line"] or found["line2"] or found["line3"] or 0)
    column = int(found["column"] or found["column2"] or 1) - 1
    return FileReference(path, line, column, *found.span())
