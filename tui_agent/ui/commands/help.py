"""The list of keys and the palette, both made from the named actions."""

from tui_agent.domain.commands.slash import ListSlashCommands
from tui_agent.ui.actions import PANES, SCOPES, Action, action
from tui_agent.ui.frame import Frame
from tui_agent.ui.keymap import key_label
from tui_agent.ui.screens.picker import Row
from tui_agent.ui.slash import run_slash


@action("app.help", "List the keys and commands that work here", "f1")
async def show_help(frame: Frame) -> None:
    place = frame.desk.place
    scopes = ("prompt", "app", "edit") if place == "prompt" else frame.dispatcher.scopes
    rows: list[Row[Action]] = []
    for scope in scopes:
        for each in frame.dispatcher.offered(scope, even_if_idle=scope == "prompt"):
            keys = frame.keymap.keys(each.name)
            usable = [key for key in keys if place != "prompt" or len(key) > 1]
            label = "  ".join(map(key_label, usable[:2])) or f"/{each.command}"
            rows.append(Row(each, label, each.summary, SCOPES[scope]))
    if chosen := await frame.pick("Keys", rows):
        frame.dispatcher.run(chosen)


@action("app.palette", "Find any command by name", "ctrl+p")
async def show_palette(frame: Frame) -> None:
    place = frame.desk.place
    nearest_first = dict.fromkeys([*([place] if place in PANES else []), "app", *PANES])
    rows = [
        Row(f"/{each.command}", _title(each), frame.keymap.label(each.name) or f"/{each.command}")
        for each in frame.dispatcher.offered(*nearest_first, "prompt")
        if each.name != "app.palette" and (each.scope != "prompt" or each.slash)
    ]
    own = {row.value for row in rows}
    for info in await frame.session.send(ListSlashCommands()):
        if (line := f"/{info.name}") not in own:
            needs_more = info.hint[:1] not in ("", "[")
            rows.append(Row(line + " " * needs_more, info.summary, line))
    if chosen := await frame.pick("Commands", rows):
        if chosen.endswith(" "):
            frame.desk.prompt.discard()
            frame.draft(chosen)
        else:
            await run_slash(frame, chosen)


def _title(each: Action) -> str:
    return f"{SCOPES[each.scope]}: {each.summary}" if each.scope in PANES else each.summary
