"""Finding a file, and reading it. Both follow the watched agent into its own copy of the files."""

import asyncio
from pathlib import Path
from typing import ClassVar

from rich.segment import Segment
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content

from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import one_line
from tui_agent.ui.frame import Frame
from tui_agent.ui.pane import FAR
from tui_agent.ui.panes.review.code import Source, visible
from tui_agent.ui.panes.review.sheet import Sheet
from tui_agent.ui.panes.review.sheet_view import SheetView
from tui_agent.ui.rendering.lines import Line, hang, wrap
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.screens.dialog import Dialog
from tui_agent.ui.screens.picker import Row
from tui_agent.workspace.git import git

LARGEST_FILE = 10_000_000


async def find_file(frame: Frame) -> str | None:
    every_file = ("grep", "--no-index", "--exclude-standard", "-z", "-L", "-E", "-e", "$^x")
    names = (await git(_folder(frame), *every_file, accept=(0, 1))).fields
    return await frame.pick("Files", [Row(name, name) for name in names])


async def view_file(frame: Frame, name: str, line: int = 1) -> None:
    path = _folder(frame) / Path(name).expanduser()
    await frame.show(Viewer(name, path, await asyncio.to_thread(Listing, path, line)))


def _folder(frame: Frame) -> Path:
    """A child's copy is removed once its task is closed."""
    state = frame.session.state
    own = Path(state.agents[frame.watched].spec.cwd)
    return own if own.is_dir() else Path(state.root.spec.cwd)


class Listing(Sheet):
    """A file's numbered lines."""

    cursor: int

    def __init__(self, path: Path, line: int) -> None:
        self.lines = _read(path).splitlines(keepends=True) or [b""]
        self.cursor = max(0, min(line, len(self.lines)) - 1)
        self.top = (max(0, self.cursor - 3), 0)
        self._source = Source(path.name, self.lines)

    def __len__(self) -> int:
        return len(self.lines)

    def draw(self, row: int, width: int, palette: Palette) -> list[Line]:
        number = Segment(f"{row + 1:>{len(str(len(self)))}}  ", palette.muted)
        code = self._source.styled(row, palette)
        return hang(wrap(code, width - len(number.text), words=False), number)

    def next_match(self, query: str, direction: int) -> int | None:
        rows = ((self.cursor + direction * step) % len(self) for step in range(1, len(self) + 1))
        query = query.casefold()
        return next((row for row in rows if query in visible(self.lines[row]).casefold()), None)


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Refusal(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
        if path.stat().st_size > LARGEST_FILE:
            raise Refusal(f"{path.name} is too large to view: the limit is 10 MB.")
        content = path.read_bytes()
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        content = content.decode("utf-16", "replace").encode()
    if b"\0" in content[:8000]:
        raise Refusal(f"{path.name} is not a text file.")
    return content.removeprefix(b"\xef\xbb\xbf")


class Viewer(Dialog[None]):
    DEFAULT_CSS = """
    Viewer > .box { width: 100%; max-width: 100%; height: 100%; max-height: 100%; padding: 0; }
    Viewer #code { width: 1fr; height: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "cancel"),
        Binding("j,down", "move(1)"),
        Binding("k,up", "move(-1)"),
        Binding("pagedown,ctrl+d,space", "page(1)"),
        Binding("pageup,ctrl+u", "page(-1)"),
        Binding("g,home", f"move(-{FAR})"),
        Binding("G,end", f"move({FAR})"),
        Binding("slash", "find"),
        Binding("n", "match(1)"),
        Binding("N", "match(-1)"),
        Binding("e,enter", "edit"),
        Binding("at", "mention"),
    ]

    def __init__(self, name: str, path: Path, listing: Listing) -> None:
        super().__init__()
        self._file_name, self._path, self._listing = name, path, listing
        self._code = SheetView("code")

    def compose(self) -> ComposeResult:
        hints = [("/", "find"), ("e", "edit here"), ("@", "mention"), ("esc", "close")]
        self._box = self.box(self._file_name, hints, Horizontal(self._code))
        yield self._box

    def on_mount(self) -> None:
        self._show()

    def on_sheet_view_picked(self, picked: SheetView.Picked) -> None:
        self._listing.cursor = picked.row
        self._show()

    def action_move(self, rows: int) -> None:
        self._code.move(rows)
        self._show()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self._code.size.height - 2))

    def action_find(self) -> None:
        self.frame.spawn(self._find())

    def action_match(self, direction: int) -> None:
        if wanted := self._code.wanted:
            row = self._listing.next_match(wanted, direction)
            self._show(f"no “{wanted}”") if row is None else self._jump(row)

    def action_edit(self) -> None:
        self.frame.spawn(self._edit())

    def action_mention(self) -> None:
        self.close()
        self.frame.draft(f"@{self._file_name} (line {self._listing.cursor + 1}) ")

    async def _find(self) -> None:
        wanted = await self.frame.ask("Find", hint="Some text, or : and a line's number") or ""
        if wanted[:1] == ":" and wanted[1:].isdecimal():
            self._jump(int(wanted[1:10]) - 1)
        elif wanted:
            self._code.wanted = wanted
            self.action_match(1)

    async def _edit(self) -> None:
        line = self._listing.cursor + 1
        try:
            await self.frame.edit_file(self._path, line)
            self._listing = await asyncio.to_thread(Listing, self._path, line)
        except Refusal as refusal:  # The row of messages is hidden behind the viewer.
            self._show(str(refusal))
        else:
            self._show()

    def _jump(self, row: int) -> None:
        self._listing.cursor = max(0, min(row, len(self._listing) - 1))
        self._show()
        self._code.lift(self._listing.cursor)

    def _show(self, remark: str = "") -> None:
        listing = self._listing
        self._code.show(listing)
        place = remark or f"line {listing.cursor + 1:,} of {len(listing):,}"
        self._box.border_title = Content(one_line(f"{self._file_name} · {place}", 300))
