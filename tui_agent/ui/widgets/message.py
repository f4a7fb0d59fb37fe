"""What the interface has to say, above the prompt until the user carries on."""

from textual.content import Content
from textual.widgets import Static

from tui_agent.domain.signals import Level
from tui_agent.domain.text import clip, printable

_MARKS = {"info": ("•", "$primary"), "warning": ("!", "$warning"), "error": ("✗", "$error")}
_MOST_SHOWN = 3
_LONGEST_BRIEF_TEXT = 160


def fits_a_message(text: str) -> bool:
    """Whether a command's result belongs in the row of messages, and not on a page of its own."""
    return "\n" not in text and len(text) <= _LONGEST_BRIEF_TEXT


class MessageRow(Static):
    """The row above the prompt in which messages and errors appear."""

    def __init__(self) -> None:
        super().__init__(markup=False)
        self.display = False
        self._shown: list[tuple[str, Level]] = []

    def show(self, text: str, level: Level) -> None:
        problems = [each for each in self._shown if each[1] != "info" and each[0] != text]
        self._draw([*problems, (text, level)][-_MOST_SHOWN:])

    def withdraw(self, text: str) -> None:
        self._draw([each for each in self._shown if each[0] != text])

    def clear(self, *, problems: bool) -> None:
        """Problems stay while the user types, since they often say what to type."""
        self._draw([] if problems else [each for each in self._shown if each[1] != "info"])

    def _draw(self, messages: list[tuple[str, Level]]) -> None:
        if messages != self._shown:
            self._shown, self.display = messages, bool(messages)
            self.update(Content("\n").join(_line(*each) for each in messages))


def _line(text: str, level: Level) -> Content:
    mark, colour = _MARKS[level]
    words = printable(clip(text, 600))
    return Content.assemble((f"{mark} ", colour), (words, "" if level == "info" else colour))
