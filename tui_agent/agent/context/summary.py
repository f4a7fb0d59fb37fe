"""Replacing the older part of a conversation with a summary of it."""

import json
import time
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tui_agent.agent.context.layers import fair_share, without_media
from tui_agent.agent.retries import RetryingClient
from tui_agent.config.resources import prompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.messages import AssistantMessage, Message, ToolResult, UserMessage
from tui_agent.domain.signals import Waiting
from tui_agent.domain.text import clip
from tui_agent.domain.tokens import BYTES_PER_TOKEN, message_tokens, text_tokens
from tui_agent.providers.contract import ProviderError, Request
from tui_agent.store.journal import Journal

_LONGEST_TOOL_TEXT = 2000  # characters
_LONGEST_SUMMARY = 6000  # tokens


class Summariser:
    """Asks a model to summarise a conversation.

    It sends the conversation as one text without tools, which can be cut to fit any window.
    """

    def __init__(self, journal: Journal, caller: RetryingClient) -> None:
        self._journal = journal
        self._caller = caller

    async def summarise(
        self, agent_id: str, model: str, messages: Sequence[Message], room: int, focus: str
    ) -> str:
        """Return a summary of `messages`.

        `room` is how many estimated tokens the model can take.
        """
        length = min(room // 6, _LONGEST_SUMMARY)
        self._journal.signal(Waiting(agent_id, "Summarising the conversation", time.time()))
        try:
            for size in (room * 9 // 10, room // 2, room // 5):
                try:
                    summary = await self._ask(
                        agent_id, model, _as_text(messages, size), length, focus
                    )
                except ProviderError as error:
                    if error.kind == "blocked":
                        break
                    if error.kind not in ("overflow", "too_large"):
                        raise
                else:
                    if summary:
                        return _cut_to(summary, length)
                    break
            # The model would not or could not: the two ends of the conversation have to do.
            return _as_text(messages, length)
        finally:
            self._journal.signal(Waiting(agent_id))

    async def _ask(self, agent_id: str, model: str, text: str, length: int, focus: str) -> str:
        facts = {"conversation": text, "words": length // 2, "focus": focus}
        message = UserMessage(prompt(__name__, "summarise", **facts))
        request = Request(model, prompt(__name__, "summariser"), [message])
        answered = await self._caller.call(agent_id, request, lambda *_: None)
        reply = answered.reply
        await self._journal.record(answered.charge(agent_id))
        if reply.stop_reason == "refusal":
            return ""
        return AssistantMessage(reply.parts).text.strip()


def messages_to_keep(agent: AgentState, older: Sequence[Message], tokens: int) -> list[Message]:
    """The messages that survive a summary: the first request, and the user's latest that fit."""
    briefed = agent.spec.kind != "root"
    said = [
        message
        for index, message in enumerate(older)
        if isinstance(message, UserMessage)
        and (message.source == "user" or (briefed and not index))
    ]
    kept: list[Message] = []
    longest = tokens // 2
    for message in [*said[:1], *reversed(said[1:])]:
        short = without_media(replace(message, text=_cut_to(message.text, longest)))
        tokens -= message_tokens(short)
        if tokens < 0:
            break
        kept.append(short)
    return [*kept[:1], *reversed(kept[1:])]


def _as_text(messages: Sequence[Message], tokens: int) -> str:
    entries = [entry for message in messages for entry in _entries(message)]
    share = max(fair_share(list(map(text_tokens, entries)), tokens), 200 // BYTES_PER_TOKEN)
    return _cut_to("\n\n".join(_cut_to(entry, share) for entry in entries), tokens)


def _entries(message: Message) -> Iterator[str]:
    if isinstance(message, ToolResult):
        yield f"[result, {message.status}] {clip(message.text, _LONGEST_TOOL_TEXT)}"
    elif isinstance(message, UserMessage):
        yield f"[{message.source}] {message.text}"
    else:
        if message.text:
            yield f"[agent] {message.text}"
        for call in message.calls:
            arguments = json.dumps(call.input, ensure_ascii=False)
            yield f"[call] {call.name} {clip(arguments, _LONGEST_TOOL_TEXT)}"


def _cut_to(text: str, tokens: int) -> str:
    size = text_tokens(text)
    return text if size <= tokens else clip(text, max(len(text) * tokens // size - 50, 2))
