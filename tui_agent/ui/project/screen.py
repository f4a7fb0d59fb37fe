"""What the viewer, the search and the file tree share: the frame, messages and the way out."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static

from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import one_line
from tui_agent.ui.keymap import canonical
from tui_agent.ui.project.workspace import Workspace, send_to_prompt
from tui_agent.ui.rendering.lines import shorten_start
from tui_agent.ui.screens.dialog import Dialog
from tui_agent.ui.widgets.key_row import hint_line

_OPENERS = ("app.grep", "app.open", "app.tree")


class ProjectScreen(Dialog[None]):
    """A dialog that fills the terminal. These open on top of each other, and Esc goes back."""

    DEFAULT_CSS = """
    ProjectScreen { background: $background; }
    ProjectScreen > .box {
        width: 100%; max-width: 100%; height: 100%; max-height: 100%; padding: 0;
    }
    ProjectScreen #remark { height: auto; max-height: 4; padding: 0 1; color: $text-warning; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "close_all", priority=True)]
    opened_by: ClassVar[str] = ""  # The action whose key would only open this screen again.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._remark = Static(id="remark")
        self._remark.display = False
        self._labels: tuple[str, list[tuple[str, str]]] | None = None
        self._work: dict[str, asyncio.Task[None]] = {}

    async def press(self, event: events.Key) -> bool:
        """What is typed after a key such as `/` must reach the field that the key opens.

        The keys for the search, the file finder and the tree work here too.
        """
        for name in _OPENERS:
            if name != self.opened_by and canonical(event.key) in self.controller.keymap.keys(name):
                self.controller.run(name)
                return True
        return not isinstance(self.focused, Input) and await super().press(event)

    def frame(self, *children: Widget) -> Vertical:
        self._frame = Vertical(*children, self._remark, classes="box")
        return self._frame

    def label(self, title: str, hints: list[tuple[str, str]]) -> None:
        """Set the border's texts. Hints before the last are dropped until the rest fit."""
        room, title = self.app.size.width - 6, one_line(self.workspace.titled(title), 1000)
        while len(hints) > 1 and hint_line(hints).cell_length > room:
            hints = [*hints[:-2], hints[-1]]
        title = shorten_start(title, room)
        if (title, hints) != self._labels:
            self._labels = title, hints
            self._frame.border_title, self._frame.border_subtitle = Content(title), hint_line(hints)

    def remark(self, text: str) -> None:
        """Show a message, or none. The main screen's row of messages is hidden behind this one."""
        if text or self._remark.display:
            self._remark.update(Content(one_line(text, 600)))
            self._remark.display = bool(text)

    def start(self, kind: str, work: Coroutine[Any, Any, object]) -> None:
        """Run work in place of any earlier work of its kind. A refusal becomes a remark."""

        async def run() -> None:
            try:
                await work
            except Refusal as refusal:
                self.remark(str(refusal))

        self.stop(kind)
        self._work[kind] = self.controller.spawn(run())
        self._work[kind].add_done_callback(lambda _: work.close())  # It may never have begun.

    def stop(self, kind: str) -> bool:
        """Return whether such work was still running."""
        task = self._work.pop(kind, None)
        return bool(task and task.cancel())

    def close(self, result: None = None) -> None:
        for kind in list(self._work):
            self.stop(kind)
        super().close()

    def mention(self, path: Path, first: int = 0, last: int = 0) -> None:
        controller = self.controller
        self.action_close_all()
        send_to_prompt(controller, path, first, last)

    def action_close_all(self) -> None:
        for screen in reversed(self.app.screen_stack):
            if not isinstance(screen, ProjectScreen):
                break
            screen.close()
