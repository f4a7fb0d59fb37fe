"""Starting, finding and switching sessions."""

from tui_agent.domain.errors import Refusal
from tui_agent.ui.actions import action
from tui_agent.ui.app_controller import AppController
from tui_agent.ui.screens.sessions import operations


@action("app.resume", "Pick a session to go on with", takes="[WORDS]")
@action("app.sessions", "Switch session, or search all messages", "ctrl+s", takes="[WORDS]")
async def browse(controller: AppController, query: str) -> None:
    with controller.holding_keys():
        await operations.browse_sessions(controller, query)


@action("app.clear", "Clear the conversation by starting a new session")
@action("app.new", "Start a new session; this one keeps running")
async def start_new(controller: AppController) -> None:
    async with controller.changing_session():
        await operations.new_session(controller)


@action("app.worktree", "Start a new session in a worktree of its own", takes="[off]")
async def start_in_worktree(controller: AppController, argument: str) -> None:
    if argument not in ("", "off"):
        raise Refusal("Write /worktree, or /worktree off for a new session in your checkout.")
    if argument and controller.launch.options.worktree:
        raise Refusal("This run was started with --worktree, so every new session gets one.")
    async with controller.changing_session():
        await operations.new_session(controller, worktree=not argument)


@action("app.fork", "Go on from here in a new session", takes="[TITLE]")
async def fork(controller: AppController, title: str) -> None:
    async with controller.changing_session():
        await operations.fork_session(controller, controller.session.id, title)
