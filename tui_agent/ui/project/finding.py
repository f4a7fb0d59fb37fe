"""Finding a file by its name, and a name's definitions or references."""

from tui_agent.domain.commands.navigation import FindDefinitions, FindReferences
from tui_agent.domain.errors import Refusal
from tui_agent.domain.locations import Location, Locations, OpenEarly, SymbolQuery, Wanted
from tui_agent.domain.text import counted
from tui_agent.files.search import list_files
from tui_agent.ui.controller import PickerRow, UiController
from tui_agent.ui.project.workspace import MOST_FILES, Workspace


async def find_file(controller: UiController, workspace: Workspace) -> Location | None:
    found = await list_files(workspace.cwd, MOST_FILES)
    title = workspace.titled("Files" if found.complete else f"The first {MOST_FILES:,} files")
    name = await controller.pick(title, [PickerRow(name, name) for name in found.items])
    return Location(str(workspace.cwd / name)) if name else None


async def look_up(
    controller: UiController, wanted: Wanted, query: SymbolQuery, open_early: OpenEarly
) -> tuple[str, Locations]:
    """Return a title and at least one place, or refuse."""
    command = (
        FindDefinitions(query, open_early) if wanted == "definitions" else FindReferences(query)
    )
    found, noun = await controller.session.send(command), wanted.removesuffix("s")
    relation = f"{'of' if wanted == 'definitions' else 'to'} {query.name}"
    if not found.items:
        raise Refusal(f"No {noun} {relation} was found in this project.")
    title = f"{counted(len(found.items), noun)} {relation}" + " and more" * (not found.complete)
    return title + (" · from the language server" if found.precise else " · by name"), found
