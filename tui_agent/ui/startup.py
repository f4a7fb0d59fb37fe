"""Opening the runtime behind the first frame, and closing it."""

import asyncio
import importlib
from contextlib import suppress

from tui_agent.domain.errors import Refusal
from tui_agent.ui.actions import load_panes_and_commands
from tui_agent.ui.app_controller import AppController
from tui_agent.ui.background import start_background_work
from tui_agent.ui.launch import Launch


async def host_runtime(controller: AppController, launch: Launch) -> None:
    """Runs until it is cancelled."""
    await asyncio.to_thread(_import_the_rest)
    from tui_agent.runtime.queries import SessionQueries
    from tui_agent.runtime.runtime import Runtime

    async with Runtime(launch.options) as runtime:
        controller.runtime = runtime
        try:
            if launch.resume is None:
                await controller.switch(await runtime.new_session())
            else:
                wanted = launch.resume or await SessionQueries(runtime).latest_interactive()
                await controller.switch(await runtime.resume(wanted))
            await start_background_work(controller)
            _begin(controller, launch)
            with suppress(Refusal):  # The first prompt says what is wrong with the model.
                await runtime.warm_up(controller.session.state.model)
            controller.redraw()
            await asyncio.Future()
        finally:
            controller.detach()
            controller.main_screen.prompt.leave()
            controller.inbox_focus.stop()
            for task in controller.tasks:
                task.cancel()
            await asyncio.gather(*controller.tasks, return_exceptions=True)


def _import_the_rest() -> None:
    importlib.import_module("tui_agent.runtime.runtime")
    importlib.import_module("tui_agent.features.assembly")
    load_panes_and_commands()


def _begin(controller: AppController, launch: Launch) -> None:
    controller.appearance.start_keymap()
    controller.ready.set()
    controller.branch.refresh()
    if notice := controller.session.cut_off_notice:
        controller.say(notice)
    controller.spawn(_greet(controller, launch))


async def _greet(controller: AppController, launch: Launch) -> None:
    """The first prompt waits for the question of trust, so that the answer applies to it."""
    from tui_agent.ui.commands.trust import ask_if_new
    from tui_agent.ui.screens.sessions.operations import browse_sessions

    told = await ask_if_new(controller)
    for warning in (
        *(() if told else controller.session.warnings),
        *controller.appearance.problems,
    ):
        controller.say(warning, "warning")
    if launch.pick_session:
        await browse_sessions(controller, "")
    if launch.prompt:
        controller.spawn(controller.main_screen.prompt.deliver(launch.prompt))
    state = controller.session.state
    if state.plan and not state.model:  # The user is running it by hand.
        controller.focus("plan")
    elif not state.model:
        controller.run("app.first_run")
