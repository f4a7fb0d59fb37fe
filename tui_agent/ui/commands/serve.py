"""Serving the running sessions to a browser, to scripts and to the modules."""

import asyncio

from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import fenced
from tui_agent.ui.actions import action
from tui_agent.ui.frame import Frame
from tui_agent.ui.launch import Server


@action("app.serve", "Start the page, the API and the modules, or stop them", takes="PORT|stop")
async def serve(frame: Frame, argument: str) -> None:
    server = frame.app.launch.server
    if server is None:
        raise Refusal("This run cannot be served.")
    frame.spawn(_stop_on_leaving(server))
    outcome = await server.command(frame.runtime, frame.say, argument)
    if argument == "stop":
        frame.say(outcome)
    else:
        advice = "It ends when you quit, or with `/serve stop`."
        await frame.read("/serve", f"{fenced(outcome.removeprefix('Serving at '))}\n\n{advice}")


async def _stop_on_leaving(server: Server) -> None:
    """The frame cancels its tasks before the runtime closes."""
    try:
        await asyncio.Future()
    finally:
        await server.stop()
