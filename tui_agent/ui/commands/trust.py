"""Asking whether to trust the folder, and putting the answer into effect."""

from tui_agent.config.trust import Trust
from tui_agent.domain.errors import Refusal
from tui_agent.runtime.workspace import (
    has_new_trust_requests,
    require_idle_for_reload,
    trust_requests,
)
from tui_agent.ui.actions import action
from tui_agent.ui.app_controller import AppController
from tui_agent.ui.background import start_background_work


@action("app.trust", "Review what this folder runs or allows, and read its settings again")
async def review_trust(controller: AppController) -> None:
    require_idle_for_reload(controller.runtime.open_sessions.values())
    with controller.holding_keys():
        if not await trust_requests(controller.runtime):
            await _reopen(controller)
            controller.say("Nothing here waits for trust. The settings have been read again.")
        elif await _ask(controller) is not None:
            await _reopen(controller)


async def ask_if_new(controller: AppController) -> bool:
    """At the start. True if the session has been opened again."""
    if not await has_new_trust_requests(controller.runtime) or not await _ask(controller):
        return False
    await _reopen(controller)
    return True


async def _ask(controller: AppController) -> bool | None:
    from tui_agent.ui.screens.trust import TrustQuestion

    project = controller.runtime.project
    trust, requests = Trust(project), await trust_requests(controller.runtime)
    trusted = await controller.show(TrustQuestion(project.root.name, trust.describe(requests)))
    if trusted is not None:
        trust.answer(requests, trusted=trusted)
    return trusted


async def _reopen(controller: AppController) -> None:
    async with controller.changing_session():
        try:
            await _reload(controller)
        except Refusal as refusal:
            controller.failure = refusal
            controller.app.exit()
        else:
            for warning in controller.session.warnings:
                controller.say(warning, "warning")
            await start_background_work(controller)


async def _reload(controller: AppController) -> None:
    """A session that has not begun gives way to a new one, which takes the folder's defaults."""
    runtime, session = controller.runtime, controller.session
    controller.detach()
    await runtime.reload()
    state = session.state
    begun = state.title or state.root.history or state.own_work
    worktree = state.root.spec.session_worktree
    opening = runtime.resume(session.id) if begun else runtime.new_session(worktree=worktree)
    reopened, prompt = await opening, controller.main_screen.prompt
    typed = prompt.text
    await controller.switch(reopened)
    if typed and not prompt.text:  # A new session has no draft of its own.
        prompt.set(typed)
