"""A program's output in the colours that it asked for."""

from collections.abc import Iterable, Iterator

from rich.ansi import AnsiDecoder
from rich.console import Console
from rich.segment import Segment

from tui_agent.domain.text import printable_in_colour
from tui_agent.process.capture import as_shown
from tui_agent.ui.rendering.lines import Line

_CONSOLE = Console()  # Only to look styles up in.


def coloured_lines(parts: Iterable[str]) -> Iterator[Line]:
    """One styled line for each line of output. A colour lasts until the program ends it."""
    decoder = AnsiDecoder()
    for part in parts:
        text = decoder.decode_line(printable_in_colour(as_shown(part)))
        text.expand_tabs(8)
        yield [Segment(piece.text, piece.style) for piece in text.render(_CONSOLE)]
