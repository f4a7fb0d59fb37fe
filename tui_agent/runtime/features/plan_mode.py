"""Telling the root when plan mode begins and ends, without touching its prompt's prefix."""

from tui_agent.agent.hooks import TurnHooks
from tui_agent.config.resources import prompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import InputQueued
from tui_agent.domain.events.context import HistoryRestored
from tui_agent.runtime.wiring import Wiring


def install(wiring: Wiring) -> None:
    wiring.crew.hooks.append(_PlanModeNotes(wiring))


class _PlanModeNotes(TurnHooks):
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._notes = {
            True: prompt(__name__, "plan_mode_on"),
            False: prompt(__name__, "plan_mode_off"),
        }
        self._last_note = self._notes[False]
        wiring.journal.fold(self._remember, InputQueued, HistoryRestored)

    async def before_request(self, agent: AgentState) -> None:
        note = self._notes[self._wiring.state.mode == "plan"]
        if agent.spec.id == ROOT and note != self._last_note:
            await self._wiring.crew.tell(ROOT, note, "note")

    def _remember(self, record: Record) -> None:
        event = record.event
        if isinstance(event, InputQueued) and event.input.message.text in self._notes.values():
            self._last_note = event.input.message.text
        elif isinstance(event, HistoryRestored):
            texts = (message.text for message in reversed(event.history))
            notes = (text for text in texts if text in self._notes.values())
            self._last_note = next(notes, self._notes[False])
