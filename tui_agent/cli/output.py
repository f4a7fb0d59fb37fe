"""The three output formats of `--print`. The JSON ones have Claude Code's shapes."""

import signal
import time
import uuid
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from tui_agent.cli.arguments import split_at_separator
from tui_agent.cli.commands import subcommands
from tui_agent.cli.exit_status import ExitReport, exit_report, worktree_advice
from tui_agent.cli.partial_messages import PartialMessage
from tui_agent.cli.terminal import TERMINAL, Console, say_json
from tui_agent.domain.base import Json
from tui_agent.domain.commands.slash import SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import ReplyReceived, ToolFinished, TurnEnded
from tui_agent.domain.messages import Part, Text, Thinking, ToolCall
from tui_agent.domain.public_types import RunResult, TokenUsage
from tui_agent.domain.public_values import public_usage
from tui_agent.domain.run_tracker import RunTracker
from tui_agent.domain.signals import Delta, Notice, Retrying, Signal
from tui_agent.domain.tasks import IN_REVIEW

if TYPE_CHECKING:
    from tui_agent.features.core.answer_schema import AnswerSchema
from tui_agent.runtime.session import Session

_NOTICEABLE_SECONDS = 3


class Printer:
    """Prints a run as it goes, and then its result."""

    def __init__(
        self,
        session: "Session",
        output_format: str,
        *,
        verbose: bool,
        console: Console = TERMINAL,
        partial_messages: bool = False,
        stored: bool = True,
    ) -> None:
        self._partial_messages, self._stored = partial_messages, stored
        self._streaming: dict[str, PartialMessage] = {}  # By agent.
        self._console = console
        self._state, self._format, self._verbose = session.state, output_format, verbose
        self._tracker = RunTracker(session.state, session.watch_failures())
        self._command_error = ""
        self.prints_text = output_format == "text"
        self._command_failed, self._coloured = False, ""
        self._patch: bytes | None = None
        self.detach = session.subscribe(self._on_update)
        for warning in session.warnings:
            self._console.warn(warning)
        if output_format == "stream-json":
            init = {"type": "system", "subtype": "init", "cwd": self._state.root.spec.cwd}
            facts = {"model": self._state.model, "permissionMode": self._state.mode}
            servers = [{"name": k, "status": v} for k, v in session.mcp_servers.items()]
            self._emit(init | facts | {"tools": session.tool_names, "mcp_servers": servers})

    def show_reply(self, reply: SlashReply, coloured: str = "") -> None:
        self._command_failed, self._coloured = reply.failed, coloured
        options = [f"{option.line}  {option.detail or option.label}" for option in reply.options]
        self._tracker.text = "\n".join(filter(None, [reply.unformatted or reply.text, *options]))
        self._patch = reply.patch
        if reply.patch:
            self._tracker.text = reply.patch.decode(errors="replace")
        self._command_error = self._tracker.text if reply.failed else ""

    def finish(self, stopped_by: signal.Signals | None, schema: "AnswerSchema | None") -> int:
        """Print the result, and return the exit status."""
        # What the root has said since must not hide why a command failed.
        self._tracker.text = self._command_error or self._tracker.text
        result = self._tracker.result()
        session_id = self._state.session_id if self._stored else None
        report = exit_report(result, stopped_by, session_id, has_model=bool(self._state.model))
        structured = {}
        if self._command_failed and not report.status:
            report = ExitReport(1, "error_during_execution", ["The command failed."])
        if schema and report.subtype == "success":
            try:
                structured = {"structured_output": schema.read(result.text)}
            except Refusal as misfit:
                subtype = "error_max_structured_output_retries"
                report = ExitReport(report.status or 1, subtype, [*report.problems, str(misfit)])
        if not self.prints_text:
            output = {"result": result.text} if self._command_failed else {}
            self._emit(_result_json(result, report) | output | structured | self._worktree())
        elif schema:
            for value in structured.values():
                self._console.say_json(value)
        elif self._coloured:
            self._console.say_coloured(self._coloured)
        elif self._patch:
            self._console.say_patch(self._patch)
        elif self._patch is not None:  # The words would spoil an empty patch.
            self._console.warn(result.text)
        elif result.text and (report.status != 1 or self._command_failed):
            self._console.say(result.text)
        for problem in (*report.problems, *worktree_advice(self._state, stored=self._stored)):
            self._console.warn(problem)
        return report.status

    def _worktree(self) -> Json:
        if not (root := self._state.root.spec).session_worktree:
            return {}
        waiting = (task.id for task in self._state.own_work.values() if task.status in IN_REVIEW)
        return {"worktree": {"path": root.workspace, "report": next(waiting, None)}}

    def _on_update(self, update: Record | Signal) -> None:
        if self._partial_messages:
            self._stream(update)
        match update:
            case Record():
                self._tracker.hear(update)
                if isinstance(update.event, ReplyReceived | ToolFinished):
                    self._show(update.event)
            case Retrying() if self._verbose or update.until - time.time() > _NOTICEABLE_SECONDS:
                self._console.warn(
                    f"{update.reason} Trying again in {update.until - time.time():.0f} s."
                )
            case Notice() if update.level != "info" or self._verbose:
                if update.text not in self._tracker.failures():  # `finish` says those, once.
                    self._console.warn(update.text)

    def _stream(self, update: Record | Signal) -> None:
        match update.event if isinstance(update, Record) else update:
            case Delta(agent_id=agent_id, kind=kind, text=text) if kind != "call":
                self._partial_message(agent_id).add(kind, text)
            case ReplyReceived() as reply:
                usage = _usage(public_usage(reply.usage))
                self._partial_message(reply.agent_id).finish(
                    reply.message, reply.stop_reason, usage
                )
                del self._streaming[reply.agent_id]
            case Retrying(agent_id=agent_id) | TurnEnded(agent_id=agent_id):
                self._streaming.pop(agent_id, None)

    def _partial_message(self, agent_id: str) -> PartialMessage:
        if agent_id not in self._streaming:
            line = {"type": "stream_event"} | self._parent(agent_id)
            self._streaming[agent_id] = PartialMessage(
                self._state.agents[agent_id].spec.role.model or self._state.model,
                lambda event: self._emit(line | {"event": event}),
            )
        return self._streaming[agent_id]

    def _parent(self, agent_id: str) -> Json:
        agent = self._state.agents[agent_id].spec
        return {"parent_tool_use_id": agent.parent_call_id or agent.task_id or None}

    def _show(self, event: ReplyReceived | ToolFinished) -> None:
        agent = self._state.agents[event.agent_id].spec
        if self._format == "stream-json":
            message = _message(event)
            self._emit({"type": message["role"], "message": message} | self._parent(agent.id))
        elif self._verbose and isinstance(event, ReplyReceived):
            for call in event.message.calls:
                self._console.warn(f"{agent.name}: {call.name} {call.subject}")

    def _emit(self, line: Json) -> None:
        self._console.say_json(
            line | {"session_id": self._state.session_id, "uuid": str(uuid.uuid4())}
        )


def report_early_failure(argv: Sequence[str], refusal: Refusal) -> None:
    """Print a refusal as JSON if that was asked for. `argv` may be too wrong to be parsed."""
    flags, _ = split_at_separator(argv)
    if flags and flags[0] in subcommands() and "--json" in flags:
        say_json({"error": str(refusal)})
        return
    words = [word for flag in flags for word in flag.split("=", 1)]
    print_early_failure(dict(pairwise(words)).get("--output-format", "text"), str(refusal))


def print_early_failure(output_format: str, problem: str) -> None:
    if output_format in ("json", "stream-json"):
        result = _result_json(RunResult(), ExitReport(1, "error_during_execution", [problem]))
        say_json(result | {"session_id": "", "uuid": str(uuid.uuid4())})


def _result_json(result: RunResult, report: ExitReport) -> Json:
    return {
        "type": "result",
        "subtype": report.subtype,
        "is_error": report.status != 0,
        **({"result": result.text} if report.subtype == "success" else {}),
        **({"errors": report.problems} if report.problems else {}),
        "num_turns": result.requests,
        "duration_ms": round(result.seconds * 1000),
        "duration_api_ms": round(result.api_seconds * 1000),
        "stop_reason": result.stop_reason,
        "total_cost_usd": result.usage.cost_usd,
        "usage": _usage(result.usage),
        "modelUsage": {model: _model_usage(used) for model, used in result.usage_by_model.items()},
        "permission_denials": [
            {"tool_name": call.name, "tool_use_id": call.id, "tool_input": call.input}
            for call in (denial.call for denial in result.denials)
        ],
    }


def _usage(usage: TokenUsage) -> Json:
    return {
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
    }


def _model_usage(usage: TokenUsage) -> Json:
    return {
        "inputTokens": usage.input,
        "outputTokens": usage.output,
        "cacheReadInputTokens": usage.cache_read,
        "cacheCreationInputTokens": usage.cache_write,
        "costUSD": usage.cost_usd,
    }


def _message(event: ReplyReceived | ToolFinished) -> Json:
    if isinstance(event, ToolFinished):
        result = event.result
        block = {"type": "tool_result", "tool_use_id": result.call_id, "content": result.text}
        return {"role": "user", "content": [block | {"is_error": result.is_error}]}
    return {
        "type": "message",
        "role": "assistant",
        "model": event.message.model,
        "content": list(map(_block, event.message.parts)),
        "stop_reason": event.stop_reason,
        "usage": _usage(public_usage(event.usage)),
    }


def _block(part: Part) -> Json:
    match part:
        case Text():
            return {"type": "text", "text": part.text}
        case Thinking():
            # Claude Code's parsers require the field, even of a model that signs nothing.
            signature = (part.wire or {}).get("signature", "")
            return {"type": "thinking", "thinking": part.text, "signature": signature}
        case ToolCall():
            return {"type": "tool_use", "id": part.id, "name": part.name, "input": part.input}
