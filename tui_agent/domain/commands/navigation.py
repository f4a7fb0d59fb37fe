"""Commands that find places in a workspace. They change nothing."""

from tui_agent.domain.commands import Command
from tui_agent.domain.locations import Locations, OpenEarly, SymbolQuery


class FindDefinitions(Command[Locations], frozen=True):
    query: SymbolQuery
    open_early: OpenEarly | None = None


class FindReferences(Command[Locations], frozen=True):
    """Every use of the name, its definitions included."""

    query: SymbolQuery
