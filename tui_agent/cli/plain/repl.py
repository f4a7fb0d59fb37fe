"""The loop: read a line, and send it as an answer, a command or a prompt."""

import argparse
import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any

from tui_agent.cli.headless import run_until_signal
from tui_agent.cli.own_command import run_own_command
from tui_agent.cli.plain.commands import COMMANDS
from tui_agent.cli.plain.lines import Lines
from tui_agent.cli.plain.narration import Narrator
from tui_agent.cli.serve_switch import ServeSwitch
from tui_agent.cli.services import schedules
from tui_agent.cli.terminal import say
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.session import AnswerItem, Interrupt
from tui_agent.domain.commands.shell import OwnTerminal
from tui_agent.domain.commands.slash import SlashOption, SlashReply
from tui_agent.domain.concurrency import first_of
from tui_agent.domain.errors import Refusal, StoreError
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import TurnEnded
from tui_agent.domain.inbox import InboxItem
from tui_agent.domain.inbox_text import describe_item, parse_answer
from tui_agent.domain.markup import without_markup
from tui_agent.domain.signals import Signal
from tui_agent.domain.typed_lines import is_shell_line, split_command, takes_terminal
from tui_agent.runtime.queries import SessionQueries
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.session import Session
from tui_agent.session.options import Options


def run_plain(options: Options, arguments: argparse.Namespace) -> int:
    status = 0

    async def run() -> None:
        nonlocal status
        async with Runtime(options) as runtime:
            wanted = arguments.resume
            if arguments.latest:
                wanted = await SessionQueries(runtime).latest_interactive()
            session = await (runtime.resume(wanted) if wanted else runtime.new_session())
            repl = Repl(runtime, session)
            try:
                status = await repl.run(arguments.prompt)
            finally:
                await repl.close()

    stopped_by = run_until_signal(run())
    return 128 + stopped_by if stopped_by else status


class Repl:
    """The REPL. Typed lines go at once; piped ones wait until the agents are idle or ask."""

    session: Session

    def __init__(self, runtime: Runtime, session: Session) -> None:
        self.runtime = runtime
        self.server = ServeSwitch()
        self.leaving = False
        self._lines = Lines()
        self._asking: InboxItem | None = None
        self._changed = asyncio.Event()
        self._options: tuple[SlashOption, ...] = ()
        self._commands: set[asyncio.Task[None]] = set()
        self._prompting: asyncio.Task[None] | None = None
        self._at_prompt = False
        self._failed = self._turn_failed = False
        self._unsubscribe: Callable[[], None] = lambda: None
        self.switch(session)

    def say(self, text: str) -> None:
        say("\n" + text if self._at_prompt else text)
        self._at_prompt = False
        self._prompt_when_ready()

    def switch(self, session: Session) -> None:
        self._unsubscribe()
        self.session, self._narrator = session, Narrator(session.state, session.builtin_spelling)
        self._unsubscribe = session.subscribe(self._on_update)
        self._failures = session.watch_failures()
        state = session.state
        model = state.model or "no model"
        self.say(f"Session {session.id}, {model}, mode {session.mode_label}. See /help")
        for warning in session.warnings:
            self.say(warning)
        if state.root.last_text:
            self.say(f"Agent: {state.root.last_text}")
        if notice := session.cut_off_notice:
            self.say(notice)
        if state.inbox:
            self.say(f"In the inbox: {len(state.inbox)}. See /inbox")
        self._show_question()

    async def run(self, first: str) -> int:
        if self._lines.typed:
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._on_ctrl_c)
            await self.runtime.surfaces.enter_async_context(
                schedules.running(self.runtime, self.say)
            )
        line: str | None = first
        while line is not None:
            self._at_prompt = False
            if line.strip():
                await self._run_line(line)
            if self.leaving:
                return self._status()
            if not self._lines.typed:
                await self._ready()
            self._prompt_when_ready()
            line = await self._lines.next()
        if self._asking and not self._lines.typed:
            self.say("The input ended before this was answered.")
            return 3
        return self._status()

    def _status(self) -> int:
        """The exit status. Only piped input gets 1, since a person has seen any failure."""
        failed = self._failed or self._turn_failed or bool(self._failures())
        return int(failed and not self._lines.typed)

    async def close(self) -> None:
        self.leaving = True
        self._unsubscribe()
        tasks = [*self._commands, *filter(None, [self._prompting])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self.session.state.root.history:
            self.say(f"To carry on: tui-agent --plain --resume {self.session.id}")

    async def interrupt(self, agent_id: str | None) -> None:
        for unsent in await self.session.send(Interrupt(agent_id)):
            self.say(f"Not sent: {unsent}")

    async def _run_line(self, line: str) -> None:
        """A command may itself ask a question, which the next line must be free to answer."""
        asked_before, task = self._asking, self._start(self._handle_line(line))
        await self._until(lambda: task.done() or self._asking not in (None, asked_before))

    async def _handle_line(self, line: str) -> None:
        options, self._options = self._options, ()
        picked = {str(number): option.line for number, option in enumerate(options, 1)}
        line = line if self._asking else picked.get(line.strip(), line)
        name, arguments = split_command(line) or ("", "")
        if name.lower() in COMMANDS:
            if text := await COMMANDS[name.lower()][1](self, arguments):
                self.say(text)
        elif (item := self._asking) and self.session.classify(line) == "prompt":
            await self.session.send(AnswerItem(item.id, parse_answer(item, line)))
        elif takes_terminal(line):
            with self._lines.pause():
                reply = await self.session.submit(line, terminal=OwnTerminal())
            self._show_reply(reply or SlashReply())
        elif is_shell_line(line):
            await self._run_shell(line)
        else:
            try:
                reply = await self.session.submit(line)
            except StoreError:
                self.say(f"Not sent: {line}")
                raise
            if reply:
                self._show_reply(reply)

    async def _run_shell(self, line: str) -> None:
        reply, coloured = await run_own_command(self.session, line)
        if coloured:
            print(coloured, flush=True)
        else:
            self._show_reply(reply)

    def _show_reply(self, reply: SlashReply) -> None:
        self._options = reply.options
        offer = [f"  {n}: {o.label} {o.detail}".rstrip() for n, o in enumerate(reply.options, 1)]
        text = without_markup(reply.text)
        draft = f"The prompt was: {reply.draft}" if reply.draft else ""
        self.say("\n".join(filter(None, [text, *offer, draft])) or "Done.")

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def reported() -> None:
            try:
                await work
            except Refusal as refusal:
                self._failed |= isinstance(refusal, StoreError)
                self.say(str(refusal))
            except Exception as error:  # A bug of ours must not take the running agents down.
                self.say(f"That failed unexpectedly: {error!r}")
                self._failed = True

        task = asyncio.create_task(reported())
        self._commands.add(task)
        task.add_done_callback(self._commands.discard)
        task.add_done_callback(lambda _: self._changed.set())
        return task

    async def _until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def _ready(self) -> None:
        """Wait until there is a question, or nothing is going on."""
        while not self._asking and (self._commands or self.session.busy):
            self._changed.clear()
            await first_of(
                self._changed.wait(), *([self.session.idle()] if self.session.busy else [])
            )

    def _on_update(self, update: Record | Signal) -> None:
        event = update.event if isinstance(update, Record) else None
        if isinstance(event, TurnEnded) and event.agent_id == ROOT:
            self._turn_failed = event.outcome == "failed"
        for line in self._narrator.lines_for(update):
            self.say(line)
        self._show_question()

    def _show_question(self) -> None:
        """One question at a time, so that an answer can only mean the one that was read last."""
        item = next((item for item in self.session.state.inbox.values() if item.blocking), None)
        if item is not self._asking:
            self._asking = item
            if item:
                self.say(describe_item(item))
            self._changed.set()

    def _prompt_when_ready(self) -> None:
        async def prompt() -> None:
            await self._ready()
            if not (self._at_prompt or self.leaving):
                self._at_prompt = True
                print("answer> " if self._asking else "> ", end="", flush=True)

        if (
            self._lines.typed
            and not self.leaving
            and (not self._prompting or self._prompting.done())
        ):
            self._prompting = asyncio.create_task(prompt())

    def _on_ctrl_c(self) -> None:
        if self._lines.paused:  # It is meant for the program that has the terminal.
            return
        self._at_prompt = True  # The terminal has echoed ^C.
        if self._commands:
            for task in self._commands:
                task.cancel()
            self.say("Stopped.")
        elif self.session.busy:
            self._start(self.interrupt(ROOT if self.session.state.root.busy else None))
        else:
            self.say("To quit, press Ctrl+D or type /exit")
