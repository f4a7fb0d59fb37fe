"""What happened, as the log stores it. Any module of this package may add events.

A class's name is its stored type, and its fields are its stored format: neither may be renamed.
"""

from typing import ClassVar

from tui_agent.domain.base import Data


class Event(Data, frozen=True):
    version: ClassVar[int] = 1


class AgentEvent(Event, frozen=True):
    """An event that belongs to one agent's transcript."""

    agent_id: str


class Record(Data, frozen=True):
    """A committed event. `seq` orders it within the project; `at` is Unix time."""

    seq: int
    at: float
    event: Event
