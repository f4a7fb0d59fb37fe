"""Asking a model something outside any agent's conversation."""

import asyncio
import time
from collections.abc import Callable

from msgspec.structs import replace

from tui_agent.domain.agents import ROOT
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.context import UsageCharged
from tui_agent.domain.signals import Notice
from tui_agent.providers.contract import ProviderError, Reply, Request
from tui_agent.session.context import SessionContext

_MOST_WAITS = 2


async def side_request(
    session: SessionContext,
    request: Request,
    seconds: int,
    agent_id: str = ROOT,
    cost_of: Callable[[Reply], float | None] = lambda reply: reply.usage.cost,
) -> Reply:
    """Get a reply within `seconds`, or raise `TimeoutError`, and charge it to an agent.

    Raises `Refusal` if the model declined, even after some text.
    """
    started = time.monotonic()
    reply = await _complete(session, request, seconds)
    for warning in reply.warnings:  # A repair is reported only the first time that it is made.
        session.journal.signal(Notice(warning, "warning"))
    usage, elapsed = replace(reply.usage, cost=cost_of(reply)), time.monotonic() - started
    await session.journal.record(UsageCharged(agent_id, request.model, usage, elapsed))
    if reply.stop_reason == "refusal":
        reason = f": {reply.explanation.rstrip('.')}" if reply.explanation else ""
        raise Refusal(f"The model declined to answer{reason}.")
    return reply


async def _complete(session: SessionContext, request: Request, seconds: int) -> Reply:
    """Send the request.

    Only a wait that the server states leads to another attempt. That is not announced, because an
    announced retry would void what an agent is streaming.
    """
    clock, waits = asyncio.get_running_loop().time, 0
    deadline = clock() + seconds
    async with asyncio.timeout_at(deadline):
        while True:
            try:
                return await session.runtime.models.complete(request, lambda *_: None)
            except ProviderError as error:
                wait, waits = error.retry_after if error.is_temporary else None, waits + 1
                if wait is None or waits > _MOST_WAITS or clock() + wait >= deadline:
                    raise
            await asyncio.sleep(wait)
