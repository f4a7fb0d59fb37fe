"""The stop for an agent that repeats itself."""

from tui_agent.agent.repetition import RepetitionGuard
from tui_agent.runtime.wiring import Wiring


def install(wiring: Wiring) -> None:
    wiring.crew.hooks.append(RepetitionGuard(wiring.crew))
