"""Opening a file, the search and the file tree, in the workspace that the user is looking at."""

from typing import cast

from tui_agent.domain.file_references import typed_reference
from tui_agent.domain.locations import Location
from tui_agent.ui.actions import action
from tui_agent.ui.app_controller import AppController
from tui_agent.ui.panes.review import ReviewPane
from tui_agent.ui.panes.review.source_actions import reviewed_workspace
from tui_agent.ui.project.workspace import Workspace, workspace_of


@action("app.open", "Find a file and read it", "ctrl+t", takes="[PATH[:LINE]]")
async def open_file(controller: AppController, argument: str) -> None:
    from tui_agent.ui.project.finding import find_file
    from tui_agent.ui.project.references import existing_file
    from tui_agent.ui.project.viewer import view_file, view_references

    workspace = _workspace(controller)
    if not argument:
        with controller.holding_keys():
            place = await find_file(controller, workspace)
        if place:
            await view_file(controller, workspace, place)
    elif path := existing_file(workspace, argument):
        await view_file(controller, workspace, Location(str(path)))
    elif not await view_references(controller, workspace, [each := typed_reference(argument)]):
        await view_file(controller, workspace, Location(str(workspace.cwd / each.path)))


@action("app.grep", "Search the files as you type", "alt+g", takes="[TEXT [-- FILES]]")
async def grep(controller: AppController, argument: str) -> None:
    from tui_agent.ui.project.search import SearchScreen

    await controller.show(SearchScreen(controller, _workspace(controller), argument))


@action("app.tree", "Browse the files, with their git status", "alt+t", takes="[PATH]")
async def tree(controller: AppController, argument: str) -> None:
    from tui_agent.ui.project.tree import show_tree

    with controller.holding_keys():
        await show_tree(controller, _workspace(controller), argument)


def _workspace(controller: AppController) -> Workspace:
    from tui_agent.ui.project.screen import ProjectScreen

    if isinstance(screen := controller.app.screen, ProjectScreen):
        return screen.workspace
    if controller.place == "review":
        return reviewed_workspace(cast(ReviewPane, controller.main_screen.panes["review"]).view)
    return workspace_of(controller, controller.watched)
