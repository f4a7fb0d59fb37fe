"""The interface through which panes, dialogs and widgets use the app around them.

They import this module, and never the app, so the imports of `ui/` run one way.
"""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from textual import events
from textual.app import App
from textual.screen import Screen

from tui_agent.domain.commands.slash import SlashReply
from tui_agent.domain.signals import Level
from tui_agent.ui.actions import UiAction
from tui_agent.ui.keymap import Keymap

if TYPE_CHECKING:
    from tui_agent.runtime.runtime import Runtime
    from tui_agent.runtime.session import Session

T = TypeVar("T")

NARROW_BELOW = 110  # With fewer columns than this, one pane is shown at a time.


@dataclass(frozen=True)
class PickerRow(Generic[T]):
    """One of the choices that `UiController.pick` offers."""

    value: T
    label: str
    detail: str = ""
    group: str = ""  # A heading above the rows that share it, while nothing is typed.
    cut_label: bool = False  # The detail matters more than the end of a long label.


class KeyDispatcher(Protocol):
    """The part of `ActionDispatcher` that panes and the prompt use."""

    repeated: bool

    @property
    def overshot(self) -> bool: ...

    def forget(self) -> None: ...

    def offered(self, *scopes: str) -> list[UiAction]: ...

    def press(self, event: events.Key) -> bool: ...

    def run_command(self, action: UiAction, argument: str = "") -> None: ...


class UiController(Protocol):
    """What a part of the interface can ask of the app. `AppController` implements it.

    `runtime` and `session` exist once `ready` is set, which is before any action runs.
    """

    app: App[str]
    runtime: "Runtime"
    session: "Session"
    ready: asyncio.Event
    keymap: Keymap
    watched: str  # The id of the agent whose transcript is shown.
    in_order: asyncio.Lock  # Held by work that must not overtake an earlier key's.

    @property
    def dispatcher(self) -> KeyDispatcher: ...

    @property
    def place(self) -> str:
        """What has the focus: `prompt` or a pane's name."""

    @property
    def typing_in_pane(self) -> bool:
        """Whether a pane's own text field has the focus."""

    @property
    def prompt_is_free(self) -> bool:
        """Whether the prompt has the focus and is empty, with no dialog over it."""

    @property
    def can_interrupt(self) -> bool:
        """Whether the watched agent, or a command that the user typed, is running."""

    @property
    def animated(self) -> bool: ...

    @property
    def key_guard_seconds(self) -> float:
        """How long a new question ignores keys, which were meant for what was there before."""

    def focus(self, place: str, target: str = "") -> None:
        """Go to `prompt` or a pane, and have the pane reveal a task, item or record."""

    def cycle_focus(self, step: int) -> None: ...

    def page_transcript(self, *, down: bool) -> None: ...

    def watch(self, agent_id: str) -> None:
        """Show this agent's transcript, and let the prompt address it."""

    async def switch(self, session: "Session") -> None:
        """Put a session on screen. The one that was there keeps running."""

    def draft(self, text: str) -> None:
        """Put text into the prompt, after whatever is there."""

    def run(self, name: str, argument: str = "") -> None:
        """Run a named action."""

    async def run_in_session(self, line: str) -> SlashReply:
        """Run one of the session's slash commands, so that the user can interrupt it."""

    def say(self, text: str, level: Level = "info") -> None:
        """Show a message above the prompt. Text is shown as it is, never as markup."""

    def withdraw_message(self, text: str) -> None: ...

    def clear_messages(self) -> None: ...

    async def show(self, screen: Screen[T]) -> T | None:
        """Open a screen, and return what it is dismissed with."""

    def holding_keys(self) -> AbstractContextManager[None]:
        """Hold back the keys that are typed until the block ends, or a dialog is open."""

    def changing_session(self) -> AbstractAsyncContextManager[None]:
        """Keep what is typed during the block for the session that it puts on screen."""

    async def pick(self, title: str, rows: Sequence[PickerRow[T]], current: int = 0) -> T | None:
        """Ask the user to choose a row. None means that they backed out."""

    async def ask(
        self, title: str, text: str = "", *, hint: str = "", secret: bool = False
    ) -> str | None:
        """Ask the user for some text. None means that they backed out."""

    async def read(self, title: str, markdown: str, onward: str = "") -> bool:
        """Show a page. `onward` names a next step; the result says whether the user took it."""

    def terminal_handed_over(self) -> AbstractContextManager[None]:
        """Leave the terminal to the programs that are started inside the block."""

    async def run_in_terminal(self, command: str, agent_id: str) -> None:
        """Hand the terminal to a command, or else to a shell, in the agent's folder."""

    @property
    def output_columns(self) -> int:
        """How wide a command's output can be in the transcript."""

    async def edit_file(self, path: Path, line: int = 0) -> None: ...

    async def edit_text(self, text: str, suffix: str = ".md") -> str: ...

    def copy(self, text: str) -> None: ...

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run work without holding up the keys. A failure becomes a message."""

    def reporting(self) -> AbstractContextManager[None]:
        """Turn an exception into a message, so that it cannot stop the running agents."""

    def redraw(self) -> None:
        """Bring titles, keys and the status line up to date, soon and once."""


class HasController(Protocol):
    """The app, as a dialog sees it."""

    @property
    def controller(self) -> UiController: ...
