"""Getting the next reply from an agent's model, changing the request if it is refused."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from tui_agent.agent.context.compactor import Compactor
from tui_agent.agent.context.layers import unseen_start
from tui_agent.agent.history import repair_history
from tui_agent.agent.hooks import TurnStopped
from tui_agent.agent.retries import ModelReply, RetryingClient
from tui_agent.config.resources import prompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import Input
from tui_agent.domain.events.agent import InputQueued, ReplyReceived
from tui_agent.domain.messages import (
    AssistantMessage,
    Message,
    Part,
    Text,
    ToolCall,
    ToolSpec,
    UserMessage,
)
from tui_agent.domain.signals import Delta, Retrying
from tui_agent.providers.contract import DeltaKind, ProviderError, Reply, Request
from tui_agent.providers.models import Models
from tui_agent.store.journal import Journal

MAX_CONTINUATIONS = 3
MAX_EMPTY_REPLIES = 3
MAX_REPAIRS = 6
MAX_FILTER_REPAIRS = 2  # One for the older messages, and one for the newest.
_TRIAL_OUTPUT = 16  # tokens


class Recovery(Struct):
    """The recovery steps that the current turn has taken. Each turn starts with none."""

    fallback: str = ""
    raised_limit: bool = False
    truncations: int = 0
    empty_replies: int = 0

    def note_model(self, asked: str, used: str) -> None:
        if used != asked:
            self.fallback = used


class Requester:
    def __init__(self, journal: Journal, models: Models) -> None:
        self._journal = journal
        self._models = models
        self._caller = RetryingClient(journal, models)
        self.context = Compactor(journal, models, self._caller)
        # The text that each agent has streamed, and not yet stored.
        self._streamed: dict[str, list[str]] = {}
        journal.subscribe(self._discard_on_retry)

    async def ask(self, agent: AgentState, tools: Sequence[ToolSpec], recovery: Recovery) -> None:
        agent_id = agent.spec.id
        await self.context.record_tools(agent, tools)
        answered = await self._ask_until_accepted(agent, tools, recovery)
        if answered.reply.stop_reason == "max_tokens" and not recovery.raised_limit:
            recovery.raised_limit = True
            if self._raised_limit(agent, answered.model, recovery):
                await self._journal.record(answered.charge(agent_id))
                self._announce_retry(agent_id, "The reply was cut off, so its limit is raised.")
                answered = await self._ask_until_accepted(agent, tools, recovery)
        if _was_filtered(answered.reply):
            with suppress(ProviderError):  # The refusal is what the user has to hear of.
                await self._withdraw_filtered(agent, self._request(agent, answered.model, tools))
        await self._record(agent_id, answered, recovery)

    async def _ask_until_accepted(
        self, agent: AgentState, tools: Sequence[ToolSpec], recovery: Recovery
    ) -> ModelReply:
        repairs = filtered = 0
        while True:
            model = recovery.fallback or self.context.model_of(agent)
            await self.context.fit(agent, model)
            request = self._request(agent, model, tools, self._raised_limit(agent, model, recovery))
            try:
                answered = await self._stream(agent.spec.id, request)
            except ProviderError as error:
                recovery.note_model(model, error.model)
                if error.kind == "blocked" and filtered < MAX_FILTER_REPAIRS:
                    filtered += 1
                    refused = replace(request, model=error.model)
                    if remedy := await self._withdraw_filtered(agent, refused):
                        raise error.with_message(f"{error} {remedy}") from error
                else:
                    repairs += 1
                    if repairs > MAX_REPAIRS or not await self._repair(agent, error):
                        raise _with_remedy(error) from error
                self._announce_retry(agent.spec.id, str(error))
            else:
                recovery.note_model(model, answered.model)
                self.context.check_count(agent, answered.model, answered.reply.usage)
                return answered

    def _request(
        self, agent: AgentState, model: str, tools: Sequence[ToolSpec], limit: int | None = None
    ) -> Request:
        return Request(
            model,
            agent.system,
            repair_history(agent.history),
            tools,
            max_output=limit,
            effort=self._journal.state.effort_of(agent),
            cache_key=f"{self._journal.state.session_id}-{agent.spec.id}"[:64],
        )

    async def _withdraw_filtered(self, agent: AgentState, refused: Request) -> str:
        """Leave out what a content filter refuses. Say why, if the turn cannot go on after that."""
        agent_id, asked = agent.spec.id, _newest_instructions(agent)

        async def is_accepted(history: Sequence[Message]) -> bool:
            messages = repair_history(history)
            trial = replace(refused, messages=messages, max_output=_TRIAL_OUTPUT)
            try:
                answered = await self._caller.call(agent_id, trial, lambda *_: None)
            except ProviderError as error:
                if error.kind != "blocked":
                    raise
                return False
            await self._journal.record(answered.charge(agent_id))
            return not _was_filtered(answered.reply)

        if not await self.context.withdraw_filtered(agent, is_accepted):
            return (
                "Leaving messages out did not help, so the filter may object to the project's "
                "instructions or to a tool's description. Change those, or the model."
            )
        if asked != _newest_instructions(agent)[: len(asked)]:
            return "The newest prompt is left out from now on, so you can carry on with another."
        return ""

    def _raised_limit(self, agent: AgentState, model: str, recovery: Recovery) -> int | None:
        if not recovery.raised_limit:
            return None
        return self._models.raised_output(model, self.context.size(agent))

    async def _repair(self, agent: AgentState, error: ProviderError) -> bool:
        """Change what the provider objects to. False if there is nothing to change."""
        match error.kind:
            case "overflow":
                return await self.context.recover(agent, error.model, error.window)
            case "too_large":
                return await self.context.shed_bytes(agent, error.model)
            case "thinking" | "media":
                return await self.context.drop(agent, error.kind)
        return False

    async def _stream(self, agent_id: str, request: Request) -> ModelReply:
        shown = self._streamed[agent_id] = list[str]()

        def on_delta(kind: DeltaKind, text: str) -> None:
            if kind == "text":
                shown.append(text)
            if kind not in ("pulse", "ping"):
                self._journal.signal(Delta(agent_id, kind, text))

        try:
            return await self._caller.call(agent_id, request, on_delta)
        except asyncio.CancelledError:
            if shown:  # What the user has read stays in the conversation.
                partial = AssistantMessage((Text("".join(shown)),), request.model)
                await self._journal.record(ReplyReceived(agent_id, partial, stop_reason="aborted"))
            raise
        finally:
            del self._streamed[agent_id]

    async def _record(self, agent_id: str, answered: ModelReply, recovery: Recovery) -> None:
        reply = answered.reply
        message = AssistantMessage(_without_unfinished_calls(reply), answered.model)
        await self._journal.record(
            ReplyReceived(agent_id, message, reply.usage, reply.stop_reason, answered.seconds)
        )
        recovery.truncations = recovery.truncations + 1 if reply.stop_reason == "max_tokens" else 0
        if recovery.truncations > MAX_CONTINUATIONS:
            raise TurnStopped(
                "failed",
                f"{recovery.truncations} replies in a row were cut off at the output limit. "
                "Ask for smaller pieces, or raise the model's max_output.",
            )
        if reply.stop_reason == "refusal":
            reason = f": {reply.explanation.rstrip('.')}" if reply.explanation else ""
            raise TurnStopped(
                "failed",
                f"The model declined to answer{reason}. "
                "Reword the request, rewind to before it, or change the model.",
            )
        empty = reply.stop_reason == "end_turn" and not message.text.strip()
        recovery.empty_replies = recovery.empty_replies + 1 if empty else 0
        if recovery.empty_replies >= MAX_EMPTY_REPLIES:
            raise TurnStopped(
                "failed", f"The model gave {MAX_EMPTY_REPLIES} empty replies in a row."
            )
        if empty or (recovery.truncations and not message.calls):
            text = prompt(__name__, "empty_reply" if empty else "cut_off_text")
            await self._journal.record(InputQueued(agent_id, Input(UserMessage(text, "runtime"))))

    def _announce_retry(self, agent_id: str, reason: str) -> None:
        self._journal.signal(Retrying(agent_id, reason, time.time()))

    def _discard_on_retry(self, update: object) -> None:
        if isinstance(update, Retrying):
            self._streamed.get(update.agent_id, []).clear()


def _was_filtered(reply: Reply) -> bool:
    """Whether it was the request that was refused, since the model wrote nothing."""
    return reply.stop_reason == "refusal" and not reply.parts


def _newest_instructions(agent: AgentState) -> list[str]:
    """The prompts that the model has yet to answer. At its start, a child has only its task."""
    start = unseen_start(agent.history)
    has_only_task = not start and agent.spec.kind != "root"
    return [
        message.text
        for message in agent.history[start:]
        if isinstance(message, UserMessage) and (message.source == "user" or has_only_task)
    ]


def _without_unfinished_calls(reply: Reply) -> tuple[Part, ...]:
    """The reply's parts, with cut-off or refused calls marked so that they never run."""
    parts = reply.parts
    if reply.stop_reason == "refusal":
        defect = "The provider stopped this reply."
        return tuple(replace(p, defect=defect) if isinstance(p, ToolCall) else p for p in parts)
    if reply.stop_reason == "max_tokens" and parts and isinstance(last := parts[-1], ToolCall):
        return (*parts[:-1], replace(last, defect=prompt(__name__, "cut_off_call")))
    return parts


def _with_remedy(error: ProviderError) -> ProviderError:
    remedies = {
        "overflow": " The conversation cannot be made small enough. Use a larger context window.",
        "too_large": " Even a shortened request has more bytes than the server takes.",
        "blocked": " Reword the request, use /rewind or change the model.",
        "declined": " The filter stopped the reply, so ask for something else or change the model.",
        "quota": " Nothing is lost: add credit or change the model, and carry on.",
    }
    return error.with_message(f"{error}{remedies.get(error.kind, '')}")
