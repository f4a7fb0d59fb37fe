"""`!command` in the prompt, which runs a shell command for the user.

Typed at their own terminal, it is simply run. From anywhere else, it passes the gate.
"""

import os
from dataclasses import dataclass

from tui_agent.agent.manager import runtime_message
from tui_agent.config.resources import prompt
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.base import new_id
from tui_agent.domain.commands.shell import OwnTerminal, RunInTerminal, RunShell
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.user_shell import ShellRan
from tui_agent.domain.messages import ToolCall, ToolResult, ToolStatus
from tui_agent.domain.redaction import redacted, secrets_in
from tui_agent.domain.signals import OwnCommandStarted, Signal, ToolOutput
from tui_agent.domain.text import printable
from tui_agent.features.core.own_command import OwnCommand
from tui_agent.permissions.policy import Decision
from tui_agent.session.context import SessionContext
from tui_agent.store.journal import Journal
from tui_agent.tools.approval import NotPermitted
from tui_agent.tools.contract import Action, CallOrigin, Context, Output
from tui_agent.tools.gate import scope_of
from tui_agent.tools.hooks import CallHooks

_TIMEOUT_SECONDS = 600
_KEPT_WHEN_STOPPED = 8_000


@dataclass
class _Run(CallOrigin):
    """A command that the user typed. `call` is known once it has started."""

    line: str
    call: ToolCall | None = None
    output: str = ""

    def collect_output(self, update: Record | Signal) -> None:
        if isinstance(update, ToolOutput) and self.call and update.call_id == self.call.id:
            self.output = (self.output + update.text)[-_KEPT_WHEN_STOPPED:]


class _TypedByTheUser(CallHooks):
    """Allows the very line that the user typed, unless a rule denies it."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def decide(self, call: ToolCall, context: Context, decision: Decision) -> Decision:
        if isinstance(run := context.origin, _Run) and call.input.get("command") == run.line:
            return Decision("allow", "the user typed it")
        return decision

    async def before_run(self, call: ToolCall, context: Context, action: Action) -> None:
        if isinstance(run := context.origin, _Run):
            run.call = ToolCall(call.id, "bash", {"command": run.line})
            self._journal.signal(OwnCommandStarted(context.agent.id, run.call))


def add_user_shell(session: SessionContext) -> CallHooks:
    def own_command(agent: AgentSpec, line: str) -> OwnCommand:
        return OwnCommand(line, scope_of(agent), session.runtime.project.root)

    async def run_directly(agent: AgentSpec, run: _Run, terminal: OwnTerminal) -> Output:
        command = own_command(agent, run.line)
        run.call = call = ToolCall(f"runtime_{new_id()}", "bash", {"command": run.line})
        session.journal.signal(OwnCommandStarted(agent.id, call))
        return await command.run_captured(
            terminal.columns,
            session.output_folder / f"{new_id()}.log",
            lambda text: session.journal.signal(ToolOutput(agent.id, call.id, text)),
        )

    async def perform(agent: AgentSpec, run: _Run, terminal: OwnTerminal | None) -> Output:
        arguments = {"command": run.line, "timeout": _TIMEOUT_SECONDS}
        unsubscribe = session.journal.subscribe(run.collect_output)
        try:
            if terminal:
                return await run_directly(agent, run, terminal)
            return await session.gate.perform(agent, scope_of(agent), "bash", arguments, run)
        except NotPermitted as refusal:
            raise Refusal(refusal.cause) from None
        finally:
            unsubscribe()

    async def run_shell(asked: RunShell) -> ToolResult:
        agent, run = session.state.agent(asked.agent_id).spec, _Run(asked.command.strip())
        if not run.line:
            raise Refusal("Write the command after the !, as in !git status.")
        try:
            output = await perform(agent, run, asked.terminal)
        except BaseException:
            if run.call:  # What it had printed stays in view, and the agent is not told.
                stopped = ToolResult(run.call.id, printable(run.output), "interrupted")
                await session.journal.record(ShellRan(agent.id, run.call, stopped))
            raise
        call = run.call
        assert call
        status: ToolStatus = "error" if output.failed else "ok"
        text = printable(output.text)
        result = ToolResult(call.id, text or "(no output)", status, summary=output.summary)
        # The user's own environment holds keys that an agent's commands never see.
        told = redacted(result.text, secrets_in(os.environ)) if asked.terminal else result.text
        note = prompt(__name__, "user_shell", command=run.line, output=told.rstrip())
        coloured = output.text if output.text != text else ""
        await session.journal.record(
            ShellRan(agent.id, call, result, coloured), runtime_message(agent.id, note, "note")
        )
        return result

    async def run_in_terminal(asked: RunInTerminal) -> int:
        agent = session.state.agent(asked.agent_id).spec
        return await own_command(agent, asked.command.strip()).run_in_terminal()

    session.router.on(RunShell, run_shell)
    session.router.on(RunInTerminal, run_in_terminal)
    return _TypedByTheUser(session.journal)
