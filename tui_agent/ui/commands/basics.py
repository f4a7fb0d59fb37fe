"""The mode, help, and leaving."""

from tui_agent.domain.access import Mode
from tui_agent.domain.commands.session import SetMode
from tui_agent.ui.actions import action
from tui_agent.ui.frame import Frame
from tui_agent.ui.screens.picker import Row

_NEXT_MODE: dict[Mode, Mode] = {"default": "accept-edits", "accept-edits": "plan"}


@action("app.help", "Show the keys", "f1")
async def show_help(frame: Frame) -> None:
    offered = frame.dispatcher.offered()
    rows = [Row(each, frame.keymap.label(each.name), each.summary) for each in offered]
    if chosen := await frame.pick("Keys", rows):
        frame.dispatcher.run(chosen)


@action("app.next_mode", "Change the permission mode", "shift+tab")
async def next_mode(frame: Frame) -> None:
    await frame.session.send(SetMode(_NEXT_MODE.get(frame.session.state.mode, "default")))


@action("app.exit", "Quit", "ctrl+q", "ctrl+c")
def leave(frame: Frame) -> None:
    frame.app.exit()
