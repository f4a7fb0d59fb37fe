"""Whose files the user is looking at: the checkout's, or those of a watched or reviewed child."""

from pathlib import Path
from typing import NamedTuple

from tui_agent.config.paths import relative_if_inside
from tui_agent.domain.agents import ROOT
from tui_agent.domain.locations import Location, SymbolQuery
from tui_agent.domain.mentions import mention_of
from tui_agent.ui.controller import UiController

MOST_FILES = 200_000  # That the file finder, the tree and `@` list.


class Workspace(NamedTuple):
    """`cwd` is the folder in `root` where the user started. `owner` names a child."""

    root: Path
    cwd: Path
    owner: str = ""

    @property
    def description(self) -> str:
        """A worktree's own path is long, and tells the user nothing."""
        if self.owner:
            return f"{self.owner}'s workspace"
        return "this project" if self.cwd == self.root else f"{self.cwd.relative_to(self.root)}/"

    def name_of(self, path: Path) -> str:
        inside = (each for each in (self.cwd, self.root) if path.is_relative_to(each))
        return str(path.relative_to(folder) if (folder := next(inside, None)) else path)

    def query(self, name: str, path: Path, line: int, column: int) -> SymbolQuery:
        inside = relative_if_inside(path, self.root)
        return SymbolQuery(str(self.root), name, Location(str(inside), line, column))

    def titled(self, title: str) -> str:
        return f"{title} · in {self.owner}'s workspace" if self.owner else title


def workspace_of(controller: UiController, agent_id: str) -> Workspace:
    """A child's copy is removed once its task is closed, and the checkout then stands in."""
    agents = controller.session.state.agents
    root, spec = agents[ROOT].spec, agents.get(agent_id, agents[ROOT]).spec
    if spec.workspace == root.workspace or not Path(spec.cwd).is_dir():
        return Workspace(Path(root.workspace), Path(root.cwd))
    return Workspace(Path(spec.workspace), Path(spec.cwd), spec.task_id or spec.name)


def send_to_prompt(controller: UiController, path: Path, first: int = 0, last: int = 0) -> None:
    """Mention a file, a line of it, or with `last` a range.

    A mention is read in the watched agent's folder, so any other file needs its whole path.
    """
    folder = workspace_of(controller, controller.watched).cwd
    name = str(relative_if_inside(path, folder))
    name += "/" * path.is_dir()
    if last:
        controller.draft(f"{mention_of(f'{name}:{first}-{last}')} ")
    else:
        controller.draft(f"{mention_of(name)} " + f"(line {first}) " * bool(first))
