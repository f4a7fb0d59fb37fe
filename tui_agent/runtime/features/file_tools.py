"""The tools that read, search and change files."""

from tui_agent.runtime.wiring import Wiring
from tui_agent.tools.files import DeleteFile, EditFile, ReadFile, WriteFile
from tui_agent.tools.search import Glob, Grep


def install(wiring: Wiring) -> None:
    wiring.gate.toolbox.add(ReadFile(), WriteFile(), EditFile(), DeleteFile(), Glob(), Grep())
