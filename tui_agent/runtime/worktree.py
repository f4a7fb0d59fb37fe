"""Giving a session a workspace of its own, and a fork a copy of its work."""

from msgspec.structs import replace

from tui_agent.config.checkouts import is_checkout
from tui_agent.config.sections.workspaces import WorkspaceSettings
from tui_agent.domain.errors import ConfigError
from tui_agent.features.shared import SharedServices
from tui_agent.git.saved_work import WorktreeSaver
from tui_agent.git.workspace_repository import WorkspaceRepository
from tui_agent.session.runtime_context import RuntimeContext


def in_worktree(context: RuntimeContext, shared: SharedServices, session_id: str) -> RuntimeContext:
    """The context in which the session's features take its workspace for the repository."""
    project = context.project
    if not is_checkout(project.root):
        raise ConfigError(
            f"A session can have a worktree only in a git repository, and {project.root} is not "
            "in one. Run `git init` there, or start without --worktree."
        )
    if context.settings[WorkspaceSettings].shared:
        raise ConfigError(
            "A session cannot have a worktree while [workspaces] shared is on, since that "
            "setting has agents work in the checkout itself."
        )
    path, checkout = project.session_workspace(session_id), context.repository
    repository = WorkspaceRepository(path, checkout, shared.worktrees)
    return replace(context, repository=repository, checkout_repository=checkout)


async def copy_work(
    context: RuntimeContext, shared: SharedServices, session_id: str, fork_id: str
) -> None:
    """Give a fork the files and the base of the original's workspace, to make its own from."""
    paths = map(context.project.session_workspace, (session_id, fork_id))
    await WorktreeSaver(context.repository, shared.worktrees).copy(*paths)
