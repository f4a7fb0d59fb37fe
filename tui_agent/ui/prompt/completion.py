"""The list of `/commands` or `@files` that opens above the prompt."""

import re
from dataclasses import dataclass
from pathlib import Path

from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.widget import Widget

from tui_agent.domain.commands.slash import SlashInfo
from tui_agent.domain.fuzzy import best_matches
from tui_agent.domain.mentions import mention_of
from tui_agent.domain.text import one_line
from tui_agent.ui.controller import UiController
from tui_agent.ui.slash import list_commands

_WORD = re.compile(r"(?:\A/[^\s/]*|(?<!\S)@[^\s\"]*)\Z")
_LONGEST_WORD = 300
_ROWS_SHOWN = 8
_MOST_MATCHES = 100


@dataclass(frozen=True)
class Suggestion:
    """One row in the list of completions. `complete` says that nothing has to follow it."""

    text: str
    label: str
    detail: str = ""
    complete: bool = False


class Completions(Widget):
    """The list of suggestions. One replaces `word`; `moved` says that the user picked a row."""

    ALLOW_SELECT = False

    def __init__(self, controller: UiController, prompt: Widget) -> None:
        super().__init__()
        self.display = False
        self.word = ""
        self.moved = False
        self._controller, self._prompt = controller, prompt
        self._suggestions: list[Suggestion] = []
        self._cursor = self._top = 0
        self._commands: list[SlashInfo] = []
        self._files: list[str] = []

    @property
    def chosen(self) -> Suggestion | None:
        return self._suggestions[self._cursor] if self._suggestions else None

    def follow(self, before_cursor: str) -> None:
        """Offer what fits the word that is being typed."""
        found = _WORD.search(before_cursor, max(0, len(before_cursor) - _LONGEST_WORD))
        before, self.word = self.word, found[0] if found else ""
        if self.word != before:
            self.moved = False
            self._match()
            if self.word and self.word[0] != before[:1]:
                self._controller.spawn(self._reload(self.word[0]))

    def close(self) -> None:
        self.word = ""
        self._match()

    def move(self, rows: int) -> None:
        self._cursor, self.moved = (self._cursor + rows) % len(self._suggestions), True
        self._top = min(max(self._top, self._cursor - _ROWS_SHOWN + 1), self._cursor)
        self.refresh()

    def render(self) -> Content:
        shown = self._suggestions[self._top : self._top + _ROWS_SHOWN]
        column = max((cell_len(suggestion.label) for suggestion in self._suggestions), default=0)
        lines = []
        for index, suggestion in enumerate(shown, self._top):
            here = index == self._cursor
            line = Content.assemble(
                ("▌" if here else " ", "$primary"),
                (suggestion.label, "bold" if here else ""),
                " " * (min(column, 30) - cell_len(suggestion.label)),
                (f"  {suggestion.detail}", "$muted"),
            ).truncate(self.size.width, ellipsis=True, pad=True)
            lines.append(line.stylize_before("on $cursor") if here else line)
        return Content("\n").join(lines)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.move(self._top + offset.y - self._cursor)
            self._controller.run("prompt.complete")

    async def _reload(self, sign: str) -> None:
        await self._controller.ready.wait()
        if sign == "/":
            self._commands = await list_commands(self._controller)
        else:
            from tui_agent.files.search import list_files
            from tui_agent.ui.project.workspace import MOST_FILES

            folder = Path(self._controller.session.state.agents[self._controller.watched].spec.cwd)
            self._files = (await list_files(folder, MOST_FILES)).items if folder.is_dir() else []
        if self.word.startswith(sign) and not self.moved:
            self._match()

    def _match(self) -> None:
        sign, query = self.word[:1], self.word[1:]
        self._suggestions = self._file_suggestions(query) if sign == "@" else []
        if sign == "/":
            self._suggestions = self._command_suggestions(query)
        self._cursor = self._top = 0
        self.display = bool(self._suggestions)
        if self._suggestions:
            self.styles.height = min(len(self._suggestions), _ROWS_SHOWN) + 2
            self.styles.offset = (0, -max(1, self._prompt.size.height) - 1)
            self.refresh()

    def _file_suggestions(self, query: str) -> list[Suggestion]:
        paths = (self._files[index] for index in best_matches(query, self._files, _MOST_MATCHES))
        return [Suggestion(mention_of(path), one_line(path, 200)) for path in paths]

    def _command_suggestions(self, query: str) -> list[Suggestion]:
        """The actions of single panes, which have a dot, wait until one is typed."""
        commands = [each for each in self._commands if "." in query or "." not in each.name]
        names = [each.name for each in commands]
        return [
            Suggestion(
                f"/{each.name}",
                one_line(f"/{each.name} {each.hint}", 40),
                one_line(each.summary, 120),
                complete=each.hint[:1] in ("", "["),
            )
            for each in (commands[index] for index in best_matches(query, names, _MOST_MATCHES))
        ]
