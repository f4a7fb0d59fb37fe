"""The file tree, with git's status."""

import asyncio
import os
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from tui_agent.domain.errors import Refusal
from tui_agent.domain.locations import Location
from tui_agent.domain.text import counted
from tui_agent.files.lookup import find_path
from tui_agent.files.search import list_files
from tui_agent.runtime.workspace import file_changes
from tui_agent.ui.controller import UiController
from tui_agent.ui.project.browser import Browser
from tui_agent.ui.project.search import SearchScreen
from tui_agent.ui.project.tree_rows import FileTree, parent_of
from tui_agent.ui.project.viewer import view_file
from tui_agent.ui.project.workspace import MOST_FILES, Workspace


async def show_tree(controller: UiController, workspace: Workspace, written: str) -> None:
    found, changed = await asyncio.gather(
        list_files(workspace.cwd, MOST_FILES), file_changes(controller.runtime, workspace.root)
    )
    prefix = f"{workspace.cwd.relative_to(workspace.root)}/".removeprefix("./")
    changes = {p.removeprefix(prefix): mark for p, mark in changed.items() if p.startswith(prefix)}
    tree = await asyncio.to_thread(FileTree, found.items, changes)
    if written:
        name = os.path.relpath(find_path(workspace.cwd, written), workspace.cwd)
        if path := next(filter(tree.has, (name, f"{name}/")), None):
            tree.reveal(path)
        elif name != ".":
            raise Refusal(f"{written} is not in the tree: it does not exist, or git ignores it.")
    total = counted(len(found.items), "file")
    heading = f"Files · {total}" if found.complete else f"Files · the first {total}"
    await controller.show(TreeScreen(controller, workspace, heading, tree))


class TreeScreen(Browser):
    """The screen of `/tree`."""

    DEFAULT_CSS = "TreeScreen #list { width: 1fr; min-width: 36; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l,space", "open"),
        Binding("left,h", "fold"),
        Binding("c", "only_changes"),
        Binding("slash", "search"),
    ]
    opened_by = "app.tree"

    def __init__(
        self, controller: UiController, workspace: Workspace, heading: str, tree: FileTree
    ) -> None:
        super().__init__(workspace, workspace.cwd, partial(view_file, controller, workspace))
        self._heading, self._files = heading, tree

    @property
    def chosen(self) -> Location | None:
        path = self._files.path
        return Location(path, 0) if path and not path.endswith("/") else None

    @property
    def to_preview(self) -> Location | None:
        return Location(self._files.path, 0) if self._files.path else None

    async def load_preview(self, place: Location | None) -> None:
        if place and place.path.endswith("/"):
            self.preview.show(self._files.content_of(place.path))
        else:
            await super().load_preview(place)

    def compose(self) -> ComposeResult:
        yield self.frame(self.both)

    def on_mount(self) -> None:
        self.draw()

    def draw(self) -> None:
        tree = self._files
        self.rows.show(tree)
        other = "all files" if tree.only_changes else "only changes"
        hints = [("enter", "open"), ("←", "fold"), ("c", other), ("/", "search"), ("@", "mention")]
        changed = f", {len(tree.changes):,} changed" * bool(tree.changes)
        self.label(self._heading + changed, [*hints, ("esc", "close")])
        self.remark("" if tree.paths else f"There are no {'changed ' * tree.only_changes}files.")
        super().draw()

    def choose(self, row: int) -> None:
        self._files.cursor = row
        if not self.chosen:
            self._files.flip()

    def action_open(self) -> None:
        if self.chosen:
            super().action_open()
        elif self._files.path:
            self._files.flip()
            self.draw()

    def action_fold(self) -> None:
        tree = self._files
        if tree.is_unfolded:
            tree.flip()
        elif parent := parent_of(tree.path):
            tree.reveal(parent)
        self.draw()

    def action_mention(self) -> None:
        if self.chosen:
            super().action_mention()
        elif self._files.path:
            self.mention(self.folder / self._files.path)

    def action_only_changes(self) -> None:
        self._files.show_only_changes(not self._files.only_changes)
        self._previewed = None
        self.draw()

    def action_search(self) -> None:
        """Search the folder under the cursor, or the one that the file is in."""
        folder = parent_of(self._files.path) if self.chosen else self._files.path
        screen = SearchScreen(self.controller, self.workspace, f" -- /{folder}" if folder else "")
        self.start("open", self.controller.show(screen))
