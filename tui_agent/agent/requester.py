"""Getting the next reply from an agent's model, and recording it."""

import asyncio
import time
from collections.abc import Sequence

from tui_agent.agent.history import repaired
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.events.agent import ReplyReceived
from tui_agent.domain.messages import AssistantMessage, Text, ToolSpec
from tui_agent.domain.signals import Delta, Retrying
from tui_agent.providers.contract import DeltaKind, ProviderError, Reply, Request
from tui_agent.providers.models import Models
from tui_agent.store.journal import Journal

RETRY_SECONDS = (0.1, 0.5, 2.0)


class Requester:
    def __init__(self, journal: Journal, models: Models) -> None:
        self._journal = journal
        self._models = models

    async def ask(self, agent: AgentState, tools: Sequence[ToolSpec]) -> None:
        state, agent_id = self._journal.state, agent.spec.id
        model = agent.spec.role.model or state.model
        cache_key = f"{state.session_id}-{agent_id}"[:64]
        request = Request(model, agent.system, repaired(agent.history), tools, cache_key=cache_key)
        started = time.monotonic()
        reply = await self._with_retries(agent_id, request)
        message, seconds = AssistantMessage(reply.parts, model), time.monotonic() - started
        await self._journal.record(
            ReplyReceived(agent_id, message, reply.usage, reply.stop_reason, seconds)
        )

    async def _with_retries(self, agent_id: str, request: Request) -> Reply:
        for backoff in RETRY_SECONDS:
            try:
                return await self._attempt(agent_id, request)
            except ProviderError as error:
                if not error.passing:
                    raise
                wait = error.retry_after or backoff
                self._journal.signal(Retrying(agent_id, str(error), time.time() + wait))
                await asyncio.sleep(wait)
        return await self._attempt(agent_id, request)

    async def _attempt(self, agent_id: str, request: Request) -> Reply:
        shown: list[str] = []

        def on_delta(kind: DeltaKind, text: str) -> None:
            if kind == "text":
                shown.append(text)
            self._journal.signal(Delta(agent_id, kind, text))

        try:
            return await self._models.complete(request, on_delta)
        except asyncio.CancelledError:
            if shown:  # What the user has read stays in the conversation.
                partial = AssistantMessage((Text("".join(shown)),), request.model)
                await self._journal.record(ReplyReceived(agent_id, partial, stop_reason="aborted"))
            raise
