"""The root's last few turns, and the task state and digests that are made of them."""

from collections import deque

from msgspec import Struct

from tui_agent.domain.agents import ROOT
from tui_agent.domain.events import AgentEvent, Record
from tui_agent.domain.events.agent import (
    InputQueued,
    InputTaken,
    ReplyReceived,
    TurnEnded,
    TurnStarted,
)
from tui_agent.domain.memory import Memory
from tui_agent.domain.schedules import RUN_PREFIX
from tui_agent.features.memory.entries import MemoryOrigin, excerpt, make_entry
from tui_agent.features.memory.terms import terms

TURNS_IN_DIGEST = 5
SPARED_TURNS = 2
_KEPT_TEXT = 4000
_IMPORTANCE = 3


class RecentTurn(Struct):
    number: int
    asked: str = ""
    answered: str = ""
    outcome: str = "working"
    by_user: bool = False  # Not by a schedule, a channel or a handoff: anybody's words.
    used_memory: bool = False


class RecentTurns:
    """Follows the root agent's last few turns, from which memories are extracted."""

    KINDS = (TurnStarted, InputQueued, InputTaken, ReplyReceived, TurnEnded)

    def __init__(self, session_id: str) -> None:
        self.recent = deque([RecentTurn(0)], maxlen=TURNS_IN_DIGEST + SPARED_TURNS)
        self._session_id = session_id
        self._goal = self._request = ""
        self._from_channels: set[str] = set()

    @property
    def source(self) -> MemoryOrigin:
        return MemoryOrigin(self._session_id, self.recent[-1].number)

    def apply(self, record: Record) -> None:
        event, turn = record.event, self.recent[-1]
        if not isinstance(event, AgentEvent) or event.agent_id != ROOT:
            return
        match event:
            case TurnStarted():
                self.recent.append(RecentTurn(turn.number + 1))
            case InputQueued() if event.input.origin:
                self._from_channels.add(event.input.id)
            case InputTaken() if event.message.source == "user":
                self._request = event.message.text[:_KEPT_TEXT]
                self._goal = self._goal or self._request
                turn.asked = f"{turn.asked}\n{self._request}".strip()[:_KEPT_TEXT]
                relayed = event.input_id in self._from_channels
                turn.by_user |= not (relayed or event.input_id.startswith(RUN_PREFIX))
                self._from_channels.discard(event.input_id)
            case ReplyReceived():
                turn.answered = event.message.text[:_KEPT_TEXT] or turn.answered
                for call in event.message.calls:
                    if call.name == "memory" and call.input.get("action") != "search":
                        turn.used_memory = True
            case TurnEnded():
                turn.outcome = event.outcome

    def task(self, request: str = "") -> Memory:
        """The entry for the task's state. `request` is a prompt that the turn is about to take."""
        turn, request = self.recent[-1], request or self._request
        goal = self._goal or request
        parts = [f"Goal: {excerpt(goal, 160)}"]
        parts += [f"Latest request: {excerpt(request, 160)}"] * (request != goal)
        parts += [f"State: {turn.outcome}. {excerpt(turn.answered, 240)}"]
        keywords = terms(excerpt(goal, 160))
        return make_entry("task", " | ".join(parts), self.source, keywords, _IMPORTANCE)

    def digest(self) -> Memory | None:
        """A digest of the older turns, each time that enough of them have gathered."""
        older = list(self.recent)[:-SPARED_TURNS]
        if len(older) < TURNS_IN_DIGEST or older[-1].number % TURNS_IN_DIGEST:
            return None
        text = " | ".join(
            f"{turn.number}: {excerpt(turn.asked, 130)} → {excerpt(turn.answered, 170)}"
            for turn in older
        )
        source = MemoryOrigin(self._session_id, older[0].number)
        return make_entry("digest", f"Turns {text}", source, importance=_IMPORTANCE)
