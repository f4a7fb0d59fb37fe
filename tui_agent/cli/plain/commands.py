"""The slash commands that act on the REPL itself. All others belong to the session."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from tui_agent.cli.serve_switch import ServeSwitch
from tui_agent.domain.commands.slash import ListSlashCommands, SlashInfo, help_text
from tui_agent.runtime.queries import SessionQueries
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.session import Session
from tui_agent.runtime.stored_sessions import start_after


class ReplControls(Protocol):
    """The parts of the REPL that its commands use."""

    runtime: Runtime
    session: Session
    server: ServeSwitch
    leaving: bool

    def say(self, text: str, /) -> None: ...

    def switch(self, session: Session, /) -> None: ...


Handler = Callable[[ReplControls, str], Awaitable[str | None]]
COMMANDS: dict[str, tuple[SlashInfo, Handler]] = {}


def command(name: str, summary: str, hint: str = "") -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        COMMANDS[name] = SlashInfo(name, summary, hint), handler
        return handler

    return declare


@command("help", "List the commands")
async def show_help(repl: ReplControls, _: str) -> str:
    listed = {info.name: info for info in await repl.session.send(ListSlashCommands())}
    listed |= {name: info for name, (info, _) in COMMANDS.items()}
    shell = "!COMMAND: Run a shell command"
    return "\n".join([help_text(listed.values()), shell, "End a line with \\ to go on."])


@command("exit", "Quit, which pauses any work")
@command("quit", "The same as /exit")
async def leave(repl: ReplControls, _: str) -> None:
    repl.leaving = True


@command("new", "Start a new session; this one keeps running")
@command("clear", "The same as /new")
async def new(repl: ReplControls, _: str) -> None:
    repl.switch(await start_after(repl.runtime, repl.session.state))


@command("resume", "The same as /sessions", "[ID]")
@command("sessions", "List the sessions, or switch to one", "[ID]")
async def sessions(repl: ReplControls, prefix: str) -> str | None:
    if prefix:
        repl.switch(await repl.runtime.resume(prefix))
        return None
    rows = await SessionQueries(repl.runtime).listed()
    lines = (f"{row.session_id} {row.title}{' (--print)' * row.print_run}" for row in rows)
    return "\n".join(lines) or "There is none yet."


@command("serve", "Start the page, the API and the modules, or stop them", "[PORT|stop]")
async def serve(repl: ReplControls, argument: str) -> str:
    return await repl.server.command(repl.runtime, repl.say, argument)
