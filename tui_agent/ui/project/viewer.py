"""Reading a file, and following its names and its `path:line` to other files."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from tui_agent.domain.errors import Refusal
from tui_agent.domain.file_references import FileReference
from tui_agent.domain.locations import Location, SymbolQuery, Wanted
from tui_agent.domain.text import counted
from tui_agent.ui import clipboard
from tui_agent.ui.controller import NARROW_BELOW, PickerRow, UiController
from tui_agent.ui.pane import FAR
from tui_agent.ui.project.finding import look_up
from tui_agent.ui.project.places import PlaceBrowser, PlaceList
from tui_agent.ui.project.references import places_named
from tui_agent.ui.project.screen import ProjectScreen
from tui_agent.ui.project.viewer_documents import SourceListing
from tui_agent.ui.project.workspace import Workspace
from tui_agent.ui.rendering.palette import palette_of
from tui_agent.ui.widgets.document_view import DocumentView

_KEYS = """\
| Key | Action |
|---|---|
| `←` `→` | Go to the previous or next name on the line |
| `d` `gd` `enter` | Go to the name's definition, or open the `path:line` |
| `r` `gr` | List the references to the name |
| `esc` `backspace` `ctrl+o` | Go back |
| `tab` | Go forward again |
| `o` | Pick from the outline; `[` and `]` go to the previous and next entry |
| `/` | Find text; `n` and `N` go on |
| `:` | Go to a line by its number |
| `v` | Start or end a range of lines |
| `y` `Y` | Copy the line or range; copy everything |
| `@` | Send the file or the range to the prompt |
| `e` | Open the file in your editor |
| `q` | Close the viewer, and the lists that led to it |
"""


async def view_file(controller: UiController, workspace: Workspace, place: Location) -> None:
    await controller.show(FileViewer(workspace, await _load(controller, workspace, place)))


async def view_text(controller: UiController, workspace: Workspace, title: str, text: str) -> None:
    listing = await asyncio.to_thread(SourceListing, text.encode(errors="replace"), None, title)
    await controller.show(FileViewer(workspace, listing))


async def view_places(
    controller: UiController,
    workspace: Workspace,
    title: str,
    places: Sequence[Location],
    wanted: str = "",
) -> None:
    """Open a single place at once, and offer a list of several."""
    opener = partial(view_file, controller, workspace)
    if len(places) == 1:
        await opener(places[0])
    else:
        screen = PlaceBrowser(workspace, workspace.root, opener, title, PlaceList(places, wanted))
        screen.preview.wanted = wanted
        await controller.show(screen)


async def view_references(
    controller: UiController, workspace: Workspace, references: Iterable[FileReference]
) -> bool:
    """Open what a text names. Returns False if it names no file."""
    if places := await places_named(workspace, references):
        await view_places(controller, workspace, counted(len(places), "place"), places)
    return bool(places)


async def _load(controller: UiController, workspace: Workspace, place: Location) -> SourceListing:
    path, palette = workspace.root / place.path, palette_of(controller.app)
    return await asyncio.to_thread(
        SourceListing.at, path, workspace.name_of(path), place.line, place.column, palette
    )


@dataclass
class _NameSearch:
    """A search for a name's definitions or references that has not ended."""

    name: str
    early: SourceListing | None = None  # What it has opened meanwhile.


class FileViewer(ProjectScreen):
    """The screen that shows a file, with an outline of its definitions, or a command's output."""

    DEFAULT_CSS = """
    FileViewer #code { width: 1fr; height: 1fr; }
    FileViewer #outline { width: 25%; max-width: 40; height: 1fr; border-left: solid $border; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "close_all"),
        Binding("backspace,ctrl+o", "cancel"),
        Binding("tab,ctrl+i", "forward"),
        Binding("down", "move(1)"),
        Binding("up", "move(-1)"),
        Binding("right,l,w", "name(1)"),
        Binding("left,h,b", "name(-1)"),
        Binding("pagedown,space", "page(1)"),
        Binding("pageup", "page(-1)"),
        Binding("home", "top"),
        Binding("end", f"move({FAR})"),
        Binding("slash", "find"),
        Binding("colon", "go_to_line"),
        Binding("n", "match(1)"),
        Binding("N", "match(-1)"),
        Binding("o", "outline"),
        Binding("right_square_bracket", "outline_entry(1)"),
        Binding("left_square_bracket", "outline_entry(-1)"),
        Binding("d,enter,f12,ctrl+right_square_bracket", "follow('definitions')"),
        Binding("r,asterisk", "follow('references')"),
        Binding("v", "range"),
        Binding("y", "copy(False)"),
        Binding("Y", "copy(True)"),
        Binding("e", "edit"),
        Binding("at", "mention"),
        Binding("question_mark,f1", "keys"),
    ]
    sequence_seconds = 1.0  # Within this time, `g` and `d` are Vim's `gd`, as are `g` and `r`.

    def __init__(self, workspace: Workspace, listing: SourceListing) -> None:
        super().__init__(workspace)
        self._listing = listing
        self._earlier: list[SourceListing] = []  # Where the jumps came from.
        self._later: list[SourceListing] = []  # Where the user has gone back from.
        self._search: _NameSearch | None = None
        self._before_top: tuple[float, int, tuple[int, int]] | None = None
        self._code = DocumentView("code")
        self._outline = DocumentView("outline")

    def compose(self) -> ComposeResult:
        yield self.frame(Horizontal(self._code, self._outline))

    def on_mount(self) -> None:
        self._show()

    def on_resize(self) -> None:
        self._show()

    def on_document_view_picked(self, picked: DocumentView.Picked) -> None:
        """A click chooses a name, and a second one follows it. A `path:line` opens at once."""
        listing = self._listing
        if picked.view is self._outline:
            self._jump(listing.outline.symbols[picked.row].first_line - 1)
            return
        before = listing.cursor, listing.word
        hit = listing.click(picked.row, picked.line, picked.cell, picked.width)
        self._show()
        if hit and (hit.reference or before == (listing.cursor, hit)):
            self.action_follow("definitions")

    def action_cancel(self) -> None:
        early = self._search.early if self._search else None
        if self.stop("follow") and self._listing is not early:
            return
        if self._listing.anchor is not None:
            self._listing.anchor = None
        elif self._earlier:
            self._later.append(self._listing)
            self._listing = self._earlier.pop()
        else:
            self.close()
            return
        self._show()

    def action_forward(self) -> None:
        if self._later:
            self._earlier.append(self._listing)
            self._listing = self._later.pop()
            self._show()

    def action_top(self) -> None:
        before = time.monotonic(), self._listing.cursor, self._listing.top
        self.action_move(-FAR)
        self._before_top = before

    def action_move(self, rows: int) -> None:
        self._code.move(rows)
        self._show()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self._code.size.height - 2))

    def action_name(self, direction: int) -> None:
        self._listing.step_word(direction)
        self._show()

    def action_outline_entry(self, direction: int) -> None:
        starts = [each.first_line - 1 for each in self._listing.outline.symbols][::direction]
        here = self._listing.cursor
        self._jump(next((row for row in starts if (row - here) * direction > 0), here))

    def action_outline(self) -> None:
        self.start("dialog", self._pick_definition())

    def action_find(self) -> None:
        self.start("dialog", self._find())

    def action_go_to_line(self) -> None:
        self.start("dialog", self._go_to_line())

    def action_match(self, direction: int) -> None:
        if (wanted := self._code.wanted) and self._listing.go_to_match(wanted, direction):
            self._jump(self._listing.cursor)
        elif wanted:
            self.remark(f"“{wanted}” is not in this text.")

    def action_follow(self, wanted: Wanted) -> None:
        if self._before_top and time.monotonic() - self._before_top[0] < self.sequence_seconds:
            _, self._listing.cursor, self._listing.top = self._before_top
            self._show()
        self.start("follow", self._follow(wanted))

    def action_range(self) -> None:
        listing = self._listing
        listing.anchor = listing.cursor if listing.anchor is None else None
        self._show()

    def action_copy(self, whole: bool) -> None:
        self.start("copy", self._copy(self._listing.source(whole=whole)))

    def action_edit(self) -> None:
        if path := self._listing.path:
            self.start("edit", self._edit(path))

    def action_mention(self) -> None:
        listing, controller = self._listing, self.controller
        rows = listing.marked
        if listing.path:
            self.mention(listing.path, rows[0] + 1, 0 if listing.anchor is None else rows[-1] + 1)
        else:
            self.action_close_all()
            controller.draft(listing.source(whole=False))

    def action_keys(self) -> None:
        self.start("dialog", self.controller.read("The viewer's keys", _KEYS))

    async def _follow(self, wanted: Wanted) -> None:
        listing, word, workspace = self._listing, self._listing.word, self.workspace
        if word and word.reference:
            await self._open(wanted, word.text, await places_named(workspace, [word.reference]))
        elif word and listing.path:
            query = workspace.query(word.text, listing.path, listing.cursor + 1, word.start)
            await self._look_up(wanted, query)
        else:
            raise Refusal(f"This line has no {'name' if listing.path else 'path:line'} to follow.")

    async def _look_up(self, wanted: Wanted, query: SymbolQuery) -> None:
        opened: list[Location] = []
        search = self._search = _NameSearch(query.name)

        async def open_early(place: Location) -> None:
            if self.is_active and not self._is_at(place):
                await self._go_to(place)
                opened.append(place)
                search.early = self._listing
                self._label()

        self._label()
        try:
            title, found = await look_up(self.controller, wanted, query, open_early)
        finally:
            if self._search is search:  # A stopped search can end after the next has begun.
                self._search = None
                self._label()
        if list(found.items) != opened:
            if self._listing is search.early and self.is_active:
                self._listing = self._earlier.pop()
                self._show()
            await self._open(wanted, title, found.items, query.name)

    async def _open(
        self, wanted: Wanted, title: str, places: Sequence[Location], name: str = ""
    ) -> None:
        if not self.is_active:
            return
        if len(places) > 1:
            self.start("dialog", view_places(self.controller, self.workspace, title, places, name))
        elif self._is_at(places[0]):
            self._listing.column = places[0].column
            self._show(f"This is the only {wanted.removesuffix('s')} that was found.")
        else:
            await self._go_to(places[0])

    def _is_at(self, place: Location) -> bool:
        here = self._listing.path, self._listing.cursor + 1
        return (self.workspace.root / place.path, place.line) == here

    async def _go_to(self, place: Location) -> None:
        listing = await _load(self.controller, self.workspace, place)
        self._earlier.append(self._listing)
        self._later.clear()
        self._listing = listing
        self._show()

    async def _copy(self, text: str) -> None:
        self._listing.anchor = None
        self._show(await clipboard.copy(self.app, text))

    async def _pick_definition(self) -> None:
        outline = self._listing.outline
        rows = [PickerRow(each, each.qualified_name, each.kind) for each in outline.symbols]
        if not rows:
            self.remark("This text has no outline.")
        elif chosen := await self.controller.pick("Outline", rows, outline.cursor or 0):
            self._jump(chosen.first_line - 1)

    async def _find(self) -> None:
        wanted = await self.controller.ask("Find", hint="Some text, or : and a line's number") or ""
        if wanted[:1] == ":" and wanted[1:].isdecimal():
            self._jump(int(wanted[1:10]) - 1)
        elif wanted:
            self._code.wanted = wanted
            self.action_match(1)

    async def _go_to_line(self) -> None:
        typed = await self.controller.ask("Go to line", hint=f"1 to {len(self._listing)}") or ""
        if (number := typed.strip()).isdecimal():
            self._jump(int(number[:10]) - 1)
        elif number:
            self.remark(f"“{number}” is not the number of a line.")

    async def _edit(self, path: Path) -> None:
        place = Location(str(path), self._listing.cursor + 1, self._listing.column)
        await self.controller.edit_file(path, place.line)
        self._listing = await _load(self.controller, self.workspace, place)
        self._show()

    def _jump(self, row: int) -> None:
        self._listing.cursor = max(0, min(row, len(self._listing) - 1))
        self._show()
        self._code.lift(self._listing.cursor)

    def _show(self, remark: str = "") -> None:
        listing, self._before_top = self._listing, None
        self._code.show(listing)
        listing.outline.follow(listing.cursor + 1)
        roomy = self.app.size.width >= NARROW_BELOW
        self._outline.display = roomy and bool(listing.outline.symbols)
        self._outline.show(listing.outline)
        self.remark(remark)
        self._label()

    def _label(self) -> None:
        listing = self._listing
        if listing.anchor is not None:
            hints = [("@", "send to the prompt"), ("y", "copy"), ("esc", "end the range")]
        elif listing.path:
            hints = [("←→", "name"), ("d", "definition"), ("r", "references"), ("@", "mention")]
            hints += [("?", "keys"), ("v", "range"), ("/", "find"), ("o", "outline")]
            hints += [("e", "edit here"), ("esc", "back")]
        else:
            hints = [("enter", "open path:line"), ("/", "find"), ("Y", "copy all"), ("?", "keys")]
            hints += [("v", "range"), ("@", "send to the prompt"), ("esc", "back")]
        place = f"line {listing.cursor + 1:,} of {len(listing):,}"
        if search := self._search:
            place = f"looking for {'another ' if search.early is not None else ''}{search.name}…"
        self.label(f"{listing.name} · {place}", hints)
