"""The prompt."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from tui_agent.domain.commands.session import Interrupt, Prompt
from tui_agent.domain.text import printable
from tui_agent.ui.actions import action
from tui_agent.ui.slash import run_slash
from tui_agent.ui.widgets.editor import Editor

if TYPE_CHECKING:
    from tui_agent.ui.frame import Frame


class PromptBox(Horizontal):
    def __init__(self, frame: "Frame") -> None:
        super().__init__()
        self._frame = frame
        self.editor = Editor()

    def compose(self) -> ComposeResult:
        yield Static("›", id="sign")
        yield self.editor

    @property
    def text(self) -> str:
        return self.editor.text

    def type(self, text: str) -> None:
        self.editor.type(text)

    def paste(self, text: str) -> None:
        self.type(printable(text.replace("\r\n", "\n").replace("\r", "\n")))

    def add(self, text: str) -> None:
        self.editor.set(f"{self.text} {text}" if self.text else text)

    def discard(self) -> None:
        self.editor.set("")

    def session_changed(self) -> None:
        self.draw()

    def draw(self) -> None:
        self.display = self._frame.desk.place == "prompt" or bool(self.text)
        self.editor.placeholder = "Ask anything · / commands · @ files · ! shell · ctrl+j new line"

    @action("prompt.send", "Send, or steer the running agent", "enter")
    async def submit(self) -> None:
        frame, text = self._frame, self.text
        if not text.strip():
            return
        self.editor.set("")
        try:
            if text.startswith("/"):
                await run_slash(frame, text)
            else:
                await frame.session.send(Prompt(text, frame.watched))
        except Exception:
            self.editor.set(text + self.text)
            raise

    @action("prompt.new_line", "Start a new line", "ctrl+j", "shift+enter")
    def new_line(self) -> None:
        self.type("\n")

    @action("prompt.interrupt", "Interrupt the agent on screen", "escape")
    async def interrupt(self) -> None:
        if unsent := await self._frame.session.send(Interrupt(self._frame.watched)):
            self.add("\n".join(unsent))

    @action("prompt.next_pane", "Go to the next pane", "tab", when=lambda box: not box.text)
    def next_pane(self) -> None:
        self._frame.desk.cycle(1)
