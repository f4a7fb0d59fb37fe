"""The difference between two trees, with every line as the bytes that git stores.

One integer names a changed line: +N is line N of the new file, and -N is line N of the old one.
"""

from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from itertools import zip_longest

from tui_agent.domain.base import Data
from tui_agent.domain.encodings import Encoding, encoding_of
from tui_agent.domain.text import encodable

# Stands for what a file's change holds beside lines: its name, mode, existence or binary content.
FILE_ITSELF = 0
CONTEXT = 3
LONGEST_LINE = 10_000  # The characters of one line that are shown.
LINK_MODE, SUBMODULE_MODE = "120000", "160000"


class Entry(Data, frozen=True):
    """A file in a git tree."""

    path: str
    mode: str
    blob: str


class Edit(Data, frozen=True):
    """Old lines replaced by new ones, as slices of each side."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    @property
    def removed(self) -> range:
        return range(-self.old_start - 1, -self.old_end - 1, -1)

    @property
    def added(self) -> range:
        return range(self.new_start + 1, self.new_end + 1)

    @property
    def pairs(self) -> Iterator[tuple[int, int]]:
        """Each removed line beside the one that replaces it, with 0 where a side has run out."""
        return zip_longest(self.removed, self.added, fillvalue=0)


class Hunk(Data, frozen=True):
    """Edits that lie so close together that they are read and decided as one."""

    edits: tuple[Edit, ...]

    @property
    def lines(self) -> list[int]:
        return [line for edit in self.edits for line in (*edit.removed, *edit.added)]


class FilePatch(Data, frozen=True, dict=True):
    """The change to one file, with both sides whole.

    `opaque` says why there are no lines to show, if there are none. A UTF-16 or UTF-32 file's
    lines are held as UTF-8, and `wide_encoding` turns them back into its bytes. `generated` is
    true of a lock file, and of any other file that a program writes.
    """

    old: Entry | None
    new: Entry | None
    old_lines: tuple[bytes, ...] = ()
    new_lines: tuple[bytes, ...] = ()
    hunks: tuple[Hunk, ...] = ()
    opaque: str = ""
    wide_encoding: Encoding | None = None
    generated: bool = False

    @property
    def path(self) -> str:
        """The file's name for showing and storing. `Entry.path` has the exact one."""
        entry = self.new or self.old
        assert entry
        return encodable(entry.path)

    @cached_property
    def edits(self) -> list[Edit]:
        return [edit for hunk in self.hunks for edit in hunk.edits]

    @cached_property
    def added(self) -> int:
        return sum(edit.new_end - edit.new_start for edit in self.edits)

    @cached_property
    def removed(self) -> int:
        return sum(edit.old_end - edit.old_start for edit in self.edits)

    @property
    def remarks(self) -> list[str]:
        """What changed that the lines do not show."""
        old, new = self.old, self.new
        said = ["new file"] if not old else ["deleted"] if not new else []
        if old and new and old.path != new.path:
            said.append(f"renamed from {encodable(old.path)}")
        if old and new and old.mode != new.mode:
            said.append(f"mode {old.mode} → {new.mode}")
        elif new and not old and new.mode == "100755":
            said.append("executable")
        return [*said, self.opaque] if self.opaque else said

    @property
    def kinds(self) -> tuple[str, ...]:
        """The remarks in a word each, for a list of files."""
        return change_kinds(self.old, self.new, binary=self.opaque.startswith("binary"))

    @property
    def has_own_change(self) -> bool:
        """Whether `FILE_ITSELF` can be decided apart from the lines."""
        return not self.hunks or bool(self.old and self.new and self.remarks)

    @cached_property
    def changes(self) -> frozenset[int]:
        """The numbers of all the changes that the user can keep or drop."""
        own = [FILE_ITSELF] if self.has_own_change else []
        return frozenset([*own, *(line for hunk in self.hunks for line in hunk.lines)])

    @cached_property
    def old_shown(self) -> tuple[bytes, ...]:
        """The old lines as UTF-8, for showing."""
        return as_utf8(self.old_lines, encoding_of(b"".join(self.old_lines)))

    @cached_property
    def new_shown(self) -> tuple[bytes, ...]:
        """The new lines as UTF-8, for showing."""
        return as_utf8(self.new_lines, encoding_of(b"".join(self.new_lines)))

    def shown(self, line: int) -> bytes:
        """Return a line as UTF-8. `line` returns the bytes that a merge writes."""
        return self.new_shown[line - 1] if line > 0 else self.old_shown[-line - 1]

    def line(self, line: int) -> bytes:
        return self.new_lines[line - 1] if line > 0 else self.old_lines[-line - 1]


class Patch(Data, frozen=True):
    old_tree: str
    new_tree: str
    files: tuple[FilePatch, ...] = ()

    def as_text(self) -> str:
        """A unified diff, for reading. Its text is decoded, so it need not apply."""
        return "".join(line + "\n" for file in self.files for line in _unified(file))


def change_kinds(old: Entry | None, new: Entry | None, *, binary: bool) -> tuple[str, ...]:
    """The words that mark a changed file in a list. A plain change of lines has none."""
    applies = {
        "new": not old,
        "deleted": not new,
        "renamed": old and new and old.path != new.path,
        "mode": old and new and old.mode != new.mode,
        "binary": binary,
    }
    return tuple(word for word in applies if applies[word])


def split_lines(content: bytes) -> tuple[bytes, ...]:
    """Split bytes into lines with their endings. As in git, a lone carriage return ends no line."""
    return tuple(BytesIO(content))


def as_utf8(lines: tuple[bytes, ...], encoding: Encoding | None) -> tuple[bytes, ...]:
    """Convert lines from their file's encoding to UTF-8."""
    if encoding is None or encoding.name == "utf-8" or encoding.is_wide:
        return lines
    return tuple(encoding.display(line).encode() for line in lines)


def decoded(line: bytes) -> str:
    """Return a UTF-8 line as text, without its ending."""
    bare = line.removesuffix(b"\n").removesuffix(b"\r") if line.endswith(b"\n") else line
    return bare.decode(errors="replace")


def shortened(line: str) -> str:
    """A line of a file as a reviewer is shown it, which says how much of a long one is left out."""
    more = len(line) - LONGEST_LINE
    return f"{line[:LONGEST_LINE]}… {more:,} more characters" if more > 0 else line


def grouped(edits: list[Edit], gap: int) -> list[tuple[Edit, ...]]:
    """Runs of edits with at most `gap` unchanged lines between one and the next."""
    groups: list[list[Edit]] = []
    for edit in edits:
        if not groups or edit.old_start - groups[-1][-1].old_end > gap:
            groups.append([])
        groups[-1].append(edit)
    return [tuple(group) for group in groups]


def _unified(file: FilePatch) -> Iterator[str]:
    def marked(mark: str, lines: tuple[bytes, ...]) -> Iterator[str]:
        yield from (mark + decoded(line) for line in lines)
        if lines and not lines[-1].endswith(b"\n"):
            yield "\\ No newline at end of file"

    def extent(start: int, end: int) -> str:
        return f"{start + (end > start)},{end - start}"

    if file.remarks:
        yield f"# {file.path}: {', '.join(file.remarks)}"
    yield f"--- a/{encodable(file.old.path)}" if file.old else "--- /dev/null"
    yield f"+++ b/{file.path}" if file.new else "+++ /dev/null"
    for edits in grouped(file.edits, 2 * CONTEXT):
        first, last = edits[0], edits[-1]
        above = min(CONTEXT, first.old_start)
        below = min(CONTEXT, len(file.old_lines) - last.old_end)
        at = first.old_start - above
        new_extent = extent(first.new_start - above, last.new_end + below)
        yield f"@@ -{extent(at, last.old_end + below)} +{new_extent} @@"
        for edit in edits:
            yield from marked(" ", file.old_shown[at : edit.old_start])
            yield from marked("-", file.old_shown[edit.old_start : edit.old_end])
            yield from marked("+", file.new_shown[edit.new_start : edit.new_end])
            at = edit.old_end
        yield from marked(" ", file.old_shown[at : at + below])
