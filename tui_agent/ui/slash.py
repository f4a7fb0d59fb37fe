"""Slash commands: the interface's own actions first, then the runtime's."""

from typing import TYPE_CHECKING

from tui_agent.domain.commands.slash import RunSlashCommand
from tui_agent.ui.actions import ACTIONS

if TYPE_CHECKING:
    from tui_agent.ui.frame import Frame

_FITS_A_MESSAGE = 160


async def run_slash(frame: "Frame", line: str) -> None:
    name, *rest = line.removeprefix("/").split(maxsplit=1) or [""]
    if own := next((each for each in ACTIONS.values() if each.command == name), None):
        frame.dispatcher.run_command(own, "".join(rest).strip())
    else:
        await run_in_session(frame, line)


async def run_in_session(frame: "Frame", line: str) -> None:
    from tui_agent.ui.screens.picker import Row

    reply = await frame.session.send(RunSlashCommand(line))
    title, text = line.split()[0], reply.text.strip()
    brief = "\n" not in text and len(text) <= _FITS_A_MESSAGE
    if reply.draft:
        frame.draft(reply.draft)
    if not brief:
        await frame.read(title, text)
    elif text and not reply.options:
        frame.say(text.replace("`", ""))
    if reply.options:
        rows = [Row(option.line, option.label, option.detail) for option in reply.options]
        if chosen := await frame.pick((brief and text.replace("`", "")) or title, rows):
            await run_slash(frame, chosen)
