"""Memory's part in a turn: recall before it, and the writing that follows in the background."""

import re
from collections.abc import Iterable

from tui_agent.agent.background_tasks import BackgroundTasks
from tui_agent.agent.hooks import TurnHooks
from tui_agent.agent.manager import runtime_message
from tui_agent.config.sections.memory import MemorySettings
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT, Input
from tui_agent.domain.errors import Refusal
from tui_agent.domain.memory import FACTS, Memory
from tui_agent.domain.signals import Notice
from tui_agent.domain.text import one_line
from tui_agent.features.memory.extractor import MemoryExtractor
from tui_agent.features.memory.recall import format_memories, relevant_memories, unseen_memories
from tui_agent.features.memory.store import CAPACITY, MemoryStore
from tui_agent.features.memory.turns import RecentTurn, RecentTurns
from tui_agent.store.journal import Journal

_TURNS_BETWEEN_TIDYING = 20
_NEARLY_FULL = 0.8
_WORTH_KEEPING = (
    r"(?i)\b(from now on|in (the )?future|next time|going forward|I told you|that['’]s wrong"
    r"|remember( that|:)|keep in mind|(I|we) (always|never|prefer)|(always|never) use"
    r"|(no|actually), (we|I|use|it['’]s))\b|^remember\b|记住|以后都"
)


class MemoryHooks(TurnHooks):
    """Recalls memories before a turn and writes them after it. A failure only warns, once."""

    def __init__(
        self,
        store: MemoryStore,
        extractor: MemoryExtractor,
        journal: Journal,
        settings: MemorySettings,
        attended: bool,
    ) -> None:
        self.turns = RecentTurns(journal.state.session_id)
        self._store, self._extractor, self._journal = store, extractor, journal
        self._settings, self._attended = settings, attended
        # Apart from the session's work, so that neither keeps it busy.
        self.writing, self.learning = BackgroundTasks(self._warn), BackgroundTasks(self._warn)
        self._recalled: dict[str, list[Memory]] = {}
        self._looked_up: set[str] = set()
        self._warned: set[str] = set()
        self._extractions = 0
        journal.fold(self.turns.apply, *self.turns.KINDS)

    async def before_turn(self, agent: AgentState) -> None:
        self._recalled[agent.spec.id] = []
        asked = await self._recall(agent, agent.queue.values())
        if asked and agent.spec.id == ROOT:
            self._write(self.turns.task(asked))

    async def before_request(self, agent: AgentState) -> None:
        steering = (each for each in agent.queue.values() if each.delivery == "steer")
        await self._recall(agent, (each for each in steering if each.message.source == "user"))

    async def after_turn(self, agent: AgentState) -> None:
        self._recalled.pop(agent.spec.id, None)
        if agent.spec.id != ROOT or agent.outcome == "suspended":
            return
        self._looked_up.clear()
        self._write(self.turns.task(), self.turns.digest())
        *_, before, turn = self.turns.recent[0], *self.turns.recent
        if self._is_worth_a_request(turn):
            self.learning.spawn(self._learn(turn, before))

    def restated(self, agent: AgentState) -> str:
        """For a summary in the middle of a turn, which would lose what was recalled for it."""
        recalled = self._recalled.get(agent.spec.id)
        return format_memories(recalled) if recalled else ""

    async def close(self) -> None:
        """Only a `--print` run that has asked for extraction waits for a model."""
        await (self.learning.cancel_all() if self._attended else self.learning.idle())
        await self.writing.idle()

    async def _recall(self, agent: AgentState, inputs: Iterable[Input]) -> str:
        """Returns the new input's text. A child goes by its brief, the root by the user alone."""
        is_root = agent.spec.id == ROOT
        new = [
            each
            for each in inputs
            if each.id not in self._looked_up and each.delivery != "note"
            if each.message.source == "user" or not (is_root or agent.history)
        ]
        if not new:
            return ""
        self._looked_up.update(each.id for each in new)
        text = "\n".join(each.message.text for each in new)
        session_id = self.turns.source.session_id
        try:
            chosen = await relevant_memories(
                self._store, text, session_id, self._settings.recall_tokens
            )
        except Refusal as refusal:
            self._warn(str(refusal))
            return text
        self._recalled[agent.spec.id] = chosen
        if fresh := unseen_memories(chosen, agent):
            await self._journal.record(
                runtime_message(agent.spec.id, format_memories(fresh), "note")
            )
            if is_root:
                self.writing.spawn(self._store.count_use(fresh))
        return text

    def _write(self, *memories: Memory | None) -> None:
        async def keep() -> None:
            for memory in filter(None, memories):
                await self._store.keep(memory)

        self.writing.spawn(keep())

    def _is_worth_a_request(self, turn: RecentTurn) -> bool:
        settings = self._settings
        if settings.extract == "never" or not (self._attended or settings.extract_in_print):
            return False
        if not turn.by_user or turn.used_memory or turn.outcome not in ("done", "interrupted"):
            return False
        every_turn = settings.extract == "always" or settings.model
        return bool(every_turn or re.search(_WORTH_KEEPING, turn.asked))

    async def _learn(self, turn: RecentTurn, before: RecentTurn) -> None:
        if notices := await self._extractor.extract(turn, before):
            more = f" (and {len(notices) - 1} more)" * (len(notices) > 1)
            self._journal.signal(Notice(f"{one_line(notices[0], 120)}{more}. See /memory."))
        self._extractions += 1
        if self._extractions % _TURNS_BETWEEN_TIDYING == 0:
            kinds = [memory.kind for memory in await self._store.listed()]
            for kind in FACTS:
                if kinds.count(kind) >= CAPACITY[kind] * _NEARLY_FULL:
                    await self._extractor.consolidate(kind, self.turns.source)

    def _warn(self, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            self._journal.signal(Notice(f"Memory: {problem}", "warning"))
