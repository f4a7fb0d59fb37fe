"""The shell tool."""

from tui_agent.runtime.wiring import Wiring
from tui_agent.tools.shell import Bash


def install(wiring: Wiring) -> None:
    wiring.gate.toolbox.add(Bash())
