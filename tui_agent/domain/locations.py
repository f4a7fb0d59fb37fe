"""Places in source files."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from tui_agent.domain.base import Data


class Location(Data, frozen=True):
    """A place in a file. `path` is relative to the workspace, or absolute if it lies outside."""

    path: str
    line: int = 1  # From 1.
    column: int = 0  # In characters, from 0.
    text: str = ""  # The line, to show in a list. It may be cut, or left empty.


class SymbolQuery(Data, frozen=True):
    """A name as it is written at one place in a workspace."""

    folder: str  # The checkout or a child's workspace, as an absolute path.
    name: str
    at: Location  # Where the name starts. In a diff, the file may no longer have it there.


class Locations(Data, frozen=True):
    """An answer, with the likeliest place first. It is not `complete` if it reached a limit."""

    items: tuple[Location, ...] = ()
    complete: bool = True
    precise: bool = False  # A language server gave it. Otherwise it was found by name.


Wanted = Literal["definitions", "references"]
# It shows the only definition that a long search has found so far. It is called at most once.
OpenEarly = Callable[[Location], Awaitable[None]]
# A language server. It is asked only if the file on disk has the name at that place, and returns
# nothing if it does not know. A call that takes too long is cancelled, so the source has to start
# its server in a task of its own. It may name a file that exists only in the server's sandbox.
PreciseSource = Callable[[Wanted, SymbolQuery], Awaitable[Sequence[Location]]]
