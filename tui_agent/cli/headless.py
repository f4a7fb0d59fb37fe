"""`--print`: one run with nobody there to ask."""

import argparse
import asyncio
import signal

from tui_agent.cli.arguments import options_from
from tui_agent.cli.output import Printer
from tui_agent.cli.stdin import with_piped_input
from tui_agent.domain.commands.session import Prompt, ResumeWork
from tui_agent.domain.errors import ConfigError
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.session import Session


def run_headless(arguments: argparse.Namespace) -> int:
    resuming = arguments.latest or arguments.resume is not None
    prompt = with_piped_input(arguments.prompt, optional=resuming or bool(arguments.prompt))
    if not (prompt.strip() or resuming):
        raise ConfigError("--print needs a prompt, as an argument or on standard input.")
    return asyncio.run(_run(arguments, prompt, resuming))


async def _run(arguments: argparse.Namespace, prompt: str, resuming: bool) -> int:
    async with Runtime(options_from(arguments)) as runtime:
        session = await (runtime.resume(arguments.resume) if resuming else runtime.new_session())
        printer = Printer(session, arguments.output_format, verbose=arguments.verbose)
        await session.send(Prompt(prompt) if prompt.strip() else ResumeWork())
        stopped_by = await _idle_or_signal(session)
    return printer.finish(stopped_by)


async def _idle_or_signal(session: Session) -> signal.Signals | None:
    loop, idle = asyncio.get_running_loop(), asyncio.create_task(session.idle())
    received: list[signal.Signals] = []

    def stop(number: signal.Signals) -> None:
        received.append(number)
        idle.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, stop, number)
    await asyncio.wait([idle])
    return received[0] if received else None
