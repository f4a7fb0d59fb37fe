"""Slash commands: the interface's own actions first, then the runtime's."""

from msgspec.structs import replace

from tui_agent.domain.commands.slash import ListSlashCommands, SlashInfo
from tui_agent.domain.errors import Refusal
from tui_agent.domain.fuzzy import similar_names
from tui_agent.domain.typed_lines import split_command
from tui_agent.ui.actions import ACTIONS, PANES, UiAction
from tui_agent.ui.controller import PickerRow, UiController
from tui_agent.ui.shipping import SLASH_COMMANDS
from tui_agent.ui.widgets.message import fits_a_message


async def list_commands(controller: UiController) -> list[SlashInfo]:
    listed = {info.name: info for info in await controller.session.send(ListSlashCommands())}
    for each in controller.dispatcher.offered("app", "prompt", *PANES):
        if (hidden := listed.get(each.command)) and hidden.custom:
            listed[f"custom:{hidden.name}"] = replace(hidden, name=f"custom:{hidden.name}")
        listed[each.command] = SlashInfo(each.command, each.summary, each.takes)
    return [listed[name] for name in sorted(listed)]


def names_action(line: str) -> bool:
    """Whether the line names an action such as `/go.plan`, or misspells one, and not a file."""
    name, _ = split_command(line) or ("", "")
    commands = [each.command for each in ACTIONS.values()]
    return name in commands or ("." in name and bool(similar_names(name, commands, 1, 0.85)))


def _find_action(name: str) -> UiAction | None:
    return next((each for each in ACTIONS.values() if each.command == name.lower()), None)


async def run_slash(controller: UiController, line: str) -> None:
    name, arguments = split_command(line) or ("", "")
    if own := _find_action(name):
        controller.dispatcher.run_command(own, arguments)
        return
    commands = await list_commands(controller)
    is_custom = any(info.custom and info.name == name.lower() for info in commands)
    if not is_custom and (ship := SLASH_COMMANDS.get(name.lower().removeprefix("builtin:"))):
        await ship(controller, arguments)
        return
    # The session cannot suggest the actions of the panes, since it does not know them.
    known = [info.name for info in commands]
    near = similar_names(name, known, 1)
    if near and not await controller.session.is_slash_command(line):
        raise Refusal(f"There is no command /{name}. Did you mean /{near[0]}?")
    await run_in_session(controller, line)


async def run_in_session(controller: UiController, line: str) -> None:

    reply = await controller.run_in_session(line)
    title, text = line.split()[0], reply.text.strip()
    brief = fits_a_message(text)
    if reply.draft:
        controller.draft(reply.draft)
    if not brief and not await controller.read(title, text, "choose…" if reply.options else ""):
        return
    if brief and text and not reply.options:
        controller.say(text.replace("`", ""))
    if reply.options:
        rows = [PickerRow(option.line, option.label, option.detail) for option in reply.options]
        if chosen := await controller.pick((brief and text.replace("`", "")) or title, rows):
            await run_slash(controller, chosen)
