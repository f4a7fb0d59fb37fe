"""The plugins' tools, slash commands and listeners. Their hooks run with the user's."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from tui_agent.domain.base import Json, as_plain_json
from tui_agent.domain.commands.slash import SlashInfo, SlashReply
from tui_agent.domain.events import Record
from tui_agent.domain.signals import Signal
from tui_agent.domain.text import one_line
from tui_agent.features.plugins.adapters import awaitable
from tui_agent.features.plugins.api import Additions
from tui_agent.session.context import SessionContext, Step
from tui_agent.session.slash import SlashCommand


class PluginParts(NamedTuple):
    add_tools: Step  # A step, so that it sees every built-in tool and replaces none.


def install(session: SessionContext, added: Additions) -> PluginParts:
    toolbox = session.gate.toolbox

    async def add_tools() -> None:
        for tool in added.tools:
            with suppress(KeyError):
                session.warnings.append(f"A plugin cannot replace {toolbox[tool.name].name}.")
                continue
            toolbox.add(tool)

    commands = [
        SlashCommand(SlashInfo(name, one_line(inspect.getdoc(run) or "")), partial(_reply, run))
        for name, run in added.commands.items()
    ]
    session.slash.add_source(lambda: commands)
    for listener in added.listeners:
        session.journal.subscribe(partial(_tell, session, listener))
    return PluginParts(add_tools)


async def _reply(function: Callable[[str], Any], line: str) -> SlashReply:
    return SlashReply(str(await awaitable(function)(line) or ""))


def _tell(
    session: SessionContext, listener: Callable[[Json], Any], update: Record | Signal
) -> None:
    if isinstance(update, Record):
        event = {
            "type": type(update.event).__name__,
            "session_id": session.state.session_id,
            "seq": update.seq,
            "at": update.at,
            "data": as_plain_json(update.event),
        }
        if inspect.iscoroutine(pending := listener(event)):
            session.background.spawn(pending)
