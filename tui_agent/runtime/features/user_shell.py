"""The `!` of the prompt: the user's own command, through the gate."""

from contextvars import ContextVar

from tui_agent.agent.crew import told
from tui_agent.config.resources import prompt
from tui_agent.domain.base import new_id
from tui_agent.domain.commands.shell import RunShell
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.user_shell import ShellRan
from tui_agent.domain.messages import ToolCall, ToolResult, ToolStatus
from tui_agent.permissions.policy import Decision
from tui_agent.runtime.wiring import Wiring
from tui_agent.tools.approval import NotPermitted
from tui_agent.tools.contract import Context
from tui_agent.tools.gate import scope_of
from tui_agent.tools.hooks import CallHooks

_TIMEOUT_SECONDS = 600
_typed: ContextVar[str | None] = ContextVar("typed", default=None)


class _TypingIsConsent(CallHooks):
    async def decide(self, call: ToolCall, context: Context, decision: Decision) -> Decision:
        typed = _typed.get()
        if typed is not None and call.input.get("command") == typed:
            return Decision("allow", "the user typed it")
        return decision


def install(wiring: Wiring) -> None:
    async def run(asked: RunShell) -> ToolResult:
        agent, line = wiring.state.agent(asked.agent_id).spec, asked.command.strip()
        if not line:
            raise Refusal("Write the command after the !, as in !git status.")
        arguments = {"command": line, "timeout": _TIMEOUT_SECONDS}
        consent = _typed.set(line)
        try:
            output = await wiring.gate.perform(agent, scope_of(agent), "bash", arguments)
        except NotPermitted as refusal:
            raise Refusal(str(refusal).removesuffix(" Do not work around this.")) from None
        finally:
            _typed.reset(consent)
        call = ToolCall(f"user_{new_id()}", "bash", {"command": line})
        status: ToolStatus = "error" if output.failed else "ok"
        result = ToolResult(call.id, output.text or "(no output)", status, summary=output.summary)
        note = prompt(__name__, "user_shell", command=line, output=result.text.rstrip())
        await wiring.journal.record(ShellRan(agent.id, call, result), told(agent.id, note, "note"))
        return result

    wiring.gate.hooks.append(_TypingIsConsent())
    wiring.router.on(RunShell, run)
