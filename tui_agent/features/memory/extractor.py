"""Having a model propose changes to memory. It gets no tools, and can change only what it saw."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from tui_agent.config.resources import prompt
from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.context import UsageCharged
from tui_agent.domain.memory import FACTS, USUAL_IMPORTANCE, FactKind, Memory
from tui_agent.domain.messages import AssistantMessage, UserMessage
from tui_agent.features.memory.entries import MemoryOrigin, excerpt, format_entry, make_entry
from tui_agent.features.memory.recall import fit_to_tokens
from tui_agent.features.memory.store import MemoryStore
from tui_agent.features.memory.turns import RecentTurn
from tui_agent.providers.contract import Request
from tui_agent.providers.models import Models
from tui_agent.store.journal import Journal

TIMEOUT_SECONDS = 60
_SHOWN_TOKENS = 3000
_MOST_PROPOSALS = 20
_MOST_FORGOTTEN = 5


class _Proposal(Data, frozen=True):
    text: str
    kind: FactKind = "project"
    keywords: tuple[str, ...] = ()
    importance: int = USUAL_IMPORTANCE
    replaces: tuple[str, ...] = ()


class _Changes(Data, frozen=True):
    remember: tuple[object, ...] = ()  # Read one by one, so that a bad one spoils no other.
    forget: tuple[str, ...] = ()


class MemoryExtractor:
    """Asks a model which facts to remember, and applies its answer.

    Its methods return what changed, in words. Without a `model` it uses the session's.
    """

    def __init__(self, store: MemoryStore, journal: Journal, models: Models, model: str) -> None:
        self._store, self._journal, self._models, self._model = store, journal, models, model
        self._lock = asyncio.Lock()

    async def extract(self, turn: RecentTurn, before: RecentTurn) -> list[str]:
        """Learn from a turn. No tool's output is read, since it may hold a stranger's orders."""
        async with self._lock:
            related = await self._store.search(f"{turn.asked} {turn.answered}", FACTS)
            others = [m for m in await self._store.listed() if m.kind in FACTS and m not in related]
            shown = fit_to_tokens([*related, *others], _SHOWN_TOKENS // 2)
            words = {
                "before": excerpt(before.answered, 1000),
                "asked": excerpt(turn.asked, 3000),
                "answered": excerpt(turn.answered, 2000),
            }
            changes = await self._ask("extract", shown, words)
            source = MemoryOrigin(self._journal.state.session_id, turn.number)
            notices = await self._remember(changes, shown, source)
            untrue = [memory for memory in shown if memory.id in changes.forget][:_MOST_FORGOTTEN]
            await self._store.forget(*untrue)
            return [*notices, *(f"Forgot: {memory.text}" for memory in untrue)]

    async def consolidate(self, kind: FactKind, source: MemoryOrigin) -> list[str]:
        """Merge the entries of one kind. An entry is removed only if another replaces it."""
        async with self._lock:
            entries = [memory for memory in await self._store.listed() if memory.kind == kind]
            shown = fit_to_tokens(entries, _SHOWN_TOKENS)
            if len(shown) < 2:
                return []
            return await self._remember(await self._ask("consolidate", shown, {}), shown, source)

    async def _remember(
        self, changes: _Changes, shown: list[Memory], source: MemoryOrigin
    ) -> list[str]:
        notices = []
        for raw in changes.remember[:_MOST_PROPOSALS]:
            try:
                proposal = msgspec.convert(raw, _Proposal, strict=False)
                new = make_entry(
                    proposal.kind, proposal.text, source, proposal.keywords, proposal.importance
                )
            except (msgspec.ValidationError, Refusal):
                continue
            kept = await self._store.keep(
                new, [old for old in shown if old.id in proposal.replaces]
            )
            if kept.result in ("added", "replaced"):
                notices.append(f"Remembered: {kept.memory.text}")
        return notices

    async def _ask(self, job: str, shown: Sequence[Memory], words: dict[str, str]) -> _Changes:
        """One attempt: retries would compete with the agents for the provider."""
        model = self._models.full_name(self._model or self._journal.state.model)
        started = time.monotonic()
        entries = (
            "\n".join(f"{format_entry(m)} (importance {m.importance})" for m in shown) or "(none)"
        )
        question = UserMessage(prompt(__name__, job, entries=entries, **words))
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                request = Request(model, prompt(__name__, "curator"), [question])
                reply = await self._models.complete(request, lambda *_: None)
        except TimeoutError:
            raise Refusal(f"{model} gave no answer in {TIMEOUT_SECONDS} seconds.") from None
        await self._journal.record(
            UsageCharged(ROOT, model, reply.usage, time.monotonic() - started)
        )
        text = AssistantMessage(reply.parts).text
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(text[text.find("{") : text.rfind("}") + 1], type=_Changes)
        raise Refusal(f"{model} did not answer with the JSON that was asked for.")
