"""Retrying a model request after temporary failures, and switching to the fallback model."""

import asyncio
import random
import time

from msgspec import Struct
from msgspec.structs import replace

from tui_agent.agent.deltas import DeltaBuffer
from tui_agent.agent.watchdog import Watchdog
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.events.context import UsageCharged
from tui_agent.domain.signals import Notice, Retrying
from tui_agent.domain.text import counted
from tui_agent.providers.contract import (
    MAX_REPLY_CHARACTERS,
    DeltaKind,
    OnDelta,
    ProviderError,
    Reply,
    Request,
    reply_too_long_error,
)
from tui_agent.providers.models import Models
from tui_agent.store.journal import Journal

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 32
JITTER = 0.25
FAILURES_BEFORE_FALLBACK = 3
# A provider that has never answered is more likely misconfigured than busy.
_ATTEMPTS_UNTIL_IT_ANSWERS = {"disconnected": 3, "unavailable": 5}
_ATTEMPTS_WHEN_SILENT = 3


class ModelReply(Struct, frozen=True):
    """A reply and the model that gave it, which may be the fallback."""

    reply: Reply
    model: str
    seconds: float

    def charge(self, agent_id: str) -> UsageCharged:
        """The event that counts the cost of a reply which joins no conversation."""
        return UsageCharged(agent_id, self.model, self.reply.usage, self.seconds)


class RetryingClient:
    def __init__(self, journal: Journal, models: Models) -> None:
        self._journal = journal
        self._models = models

    async def call(self, agent_id: str, request: Request, on_delta: OnDelta) -> ModelReply:
        failures = 0
        while True:
            await self._wait_for_provider(agent_id, request.model)
            try:
                return await self._attempt(agent_id, request, on_delta)
            except ProviderError as error:
                failures += 1
                allowed = self._attempts_allowed(error, request.model)
                given_up = failures >= min(allowed, FAILURES_BEFORE_FALLBACK)
                if given_up and (fallback := self._fall_back(agent_id, error, request.model)):
                    request, failures = replace(request, model=fallback, max_output=None), 0
                elif failures >= allowed:
                    tried = f" Gave up after {counted(failures, 'attempt')}." * (failures > 1)
                    final = error.with_message(f"{error}{tried}")
                    final.model = request.model
                    raise final from error
                else:
                    await self._back_off(agent_id, request.model, error, failures)

    async def _attempt(self, agent_id: str, request: Request, on_delta: OnDelta) -> ModelReply:
        await self._models.warm_up(request.model)
        started, limit = time.monotonic(), self._models.quiet_seconds(request.model)
        watchdog = Watchdog(agent_id, limit, self._journal.signal)
        joiner, size = DeltaBuffer(on_delta), 0

        def heard(kind: DeltaKind, text: str) -> None:
            nonlocal size
            if kind == "ping":
                watchdog.ping()
            if not text:
                return
            size += len(text)
            if size > MAX_REPLY_CHARACTERS:
                raise reply_too_long_error(f"{MAX_REPLY_CHARACTERS:,} characters")
            watchdog.feed()
            if kind != "pulse":
                joiner.add(kind, text)

        try:
            reply = await watchdog.guard(self._models.complete(request, heard))
        finally:
            joiner.flush()  # Before a retry voids the text, or an interrupt keeps it.
        self._models.cooldown(request.model).has_answered = True
        for warning in reply.warnings:
            self._journal.signal(Notice(warning, "warning", agent_id))
        return ModelReply(reply, request.model, time.monotonic() - started)

    def _attempts_allowed(self, error: ProviderError, model: str) -> int:
        allowed = self._models.settings.max_attempts if error.is_temporary else 1
        if error.kind == "silent":
            return min(allowed, _ATTEMPTS_WHEN_SILENT)
        if not self._models.cooldown(model).has_answered:
            return min(allowed, _ATTEMPTS_UNTIL_IT_ANSWERS.get(error.kind, allowed))
        return allowed

    def _fall_back(self, agent_id: str, error: ProviderError, model: str) -> str:
        fallback = self._models.full_name(self._models.settings.fallback_model)
        if not fallback or fallback == model or not (error.is_temporary or error.kind == "quota"):
            return ""
        try:
            self._models.provider(fallback)
        except ConfigError as problem:
            self._journal.signal(Notice(f"fallback_model is unusable. {problem}", "warning"))
            return ""
        message = f"{error} Using {fallback} for the rest of this turn."
        self._journal.signal(Retrying(agent_id, message, time.time()))
        self._journal.signal(Notice(message, "warning", agent_id))
        return fallback

    async def _back_off(self, agent_id: str, model: str, error: ProviderError, count: int) -> None:
        wait = error.retry_after
        if wait is None:
            wait = min(FIRST_WAIT_SECONDS * 2 ** min(count - 1, 16), LONGEST_WAIT_SECONDS)
        # One broken stream says nothing about the others.
        if error.kind in ("throttled", "unavailable"):
            self._models.cooldown(model).extend(wait, str(error))
        await self._pause(agent_id, str(error), wait)

    async def _wait_for_provider(self, agent_id: str, model: str) -> None:
        cooldown = self._models.cooldown(model)
        while (left := cooldown.until - time.time()) > 0:
            await self._pause(agent_id, cooldown.reason, left)

    async def _pause(self, agent_id: str, reason: str, seconds: float) -> None:
        """Announce a retry and wait for it.

        The jitter keeps twenty agents from all coming back in the same instant.
        """
        seconds += min(seconds, LONGEST_WAIT_SECONDS) * JITTER * random.random()
        self._journal.signal(Retrying(agent_id, reason, time.time() + seconds))
        await asyncio.sleep(seconds)
