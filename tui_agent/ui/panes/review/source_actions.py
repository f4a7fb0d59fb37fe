"""The Review actions that lead from a diff to the files around it."""

import asyncio
from pathlib import Path

from tui_agent.domain.agents import ROOT
from tui_agent.domain.errors import Refusal
from tui_agent.domain.locations import Location, SymbolQuery, Wanted
from tui_agent.domain.patches import decoded
from tui_agent.files.syntax import parse
from tui_agent.files.words import names_on_line
from tui_agent.ui.actions import action
from tui_agent.ui.controller import PickerRow
from tui_agent.ui.panes.review.action_group import ActionGroup, has_diff
from tui_agent.ui.panes.review.file_diff import DiffDocument
from tui_agent.ui.panes.review.view import ReviewView
from tui_agent.ui.project.workspace import Workspace, send_to_prompt, workspace_of


def reviewed_workspace(view: ReviewView) -> Workspace:
    task = view.state.task
    return workspace_of(view.pane.controller, task.agent_id if task else ROOT)


class SourceActions(ActionGroup):
    """Looking up a line's names, and opening or mentioning its file, in the diff's workspace."""

    @action("review.definition", "Go to a name's definition", "ctrl+]", "f12", when=has_diff)
    async def go_to_definition(self) -> None:
        await self._look_up("definitions")

    @action("review.references", "List the references to a name", "*", when=has_diff)
    async def list_references(self) -> None:
        await self._look_up("references")

    @action("review.view", "Read the whole file in the viewer", "V", when=has_diff)
    async def view_whole_file(self) -> None:
        from tui_agent.ui.project.viewer import view_file

        place = Location(self._diff.file.path, self._diff.line_number)
        with self.controller.holding_keys():
            await view_file(self.controller, reviewed_workspace(self.view), place)

    @action("review.mention", "Send the file or the range to the prompt", "@", when=has_diff)
    def mention(self) -> None:
        diff = self._diff
        if diff.file.new is None:
            raise Refusal(f"{diff.file.path} is deleted, so it cannot be attached.")
        lines = diff.marked_new_lines if diff.anchor is not None else []
        first, last = (lines[0], lines[-1]) if lines else (diff.line_number, 0)
        diff.anchor = None
        self.view.draw()
        send_to_prompt(self.controller, self._path, first, last)

    @property
    def _diff(self) -> DiffDocument:
        diff = self.view.file_diff
        assert diff
        return diff

    @property
    def _path(self) -> Path:
        return reviewed_workspace(self.view).root / self._diff.file.path

    async def _look_up(self, wanted: Wanted) -> None:
        diff, path, workspace = self._diff, self._path, reviewed_workspace(self.view)
        line_number = diff.line_number
        with self.controller.holding_keys():  # Or a name's letters would act on the diff.
            names = await asyncio.to_thread(_names, diff, diff.row.lines)
            if not names:
                raise Refusal("Put the cursor on a line of code that has a name in it.")
            rows = [PickerRow(name, name) for name in names]
            title = "Definition of" if wanted == "definitions" else "References to"
            name = rows[0].value if len(rows) == 1 else await self.controller.pick(title, rows)
        if name:
            query = workspace.query(name, path, line_number, names[name])
            self.view.stop_name_search()
            self.view.name_search = self.controller.spawn(self._open(wanted, workspace, query))

    async def _open(self, wanted: Wanted, workspace: Workspace, query: SymbolQuery) -> None:
        from tui_agent.ui.project.finding import look_up
        from tui_agent.ui.project.viewer import view_file, view_places

        controller, view = self.controller, self.view
        viewers: dict[Location, asyncio.Task[None]] = {}

        async def open_early(place: Location) -> None:
            if view.has_keyboard:
                viewers[place] = controller.spawn(view_file(controller, workspace, place))

        with view.saying_if_slow(f"Looking for {query.name}…"):
            title, found = await look_up(controller, wanted, query, open_early)
        # A screen that opened over something else would take the keys meant for that.
        is_waiting = not any(v.done() for v in viewers.values()) if viewers else view.has_keyboard
        if found.items != tuple(viewers) and is_waiting:
            controller.spawn(view_places(controller, workspace, title, found.items, query.name))


def _names(diff: DiffDocument, lines: list[int]) -> dict[str, int]:
    """The first column of each name on these lines of the patch, the new line's first."""
    file, names = diff.file, dict[str, int]()
    for line in reversed(lines):
        root = parse(file.path, b"".join(file.new_shown if line > 0 else file.old_shown))
        for column, name in names_on_line(decoded(file.shown(line)), abs(line) - 1, root):
            names.setdefault(name, column)
    return names
