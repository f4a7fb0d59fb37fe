"""The controller of the running app: it owns the main screen and the services around it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from textual.app import App
from textual.screen import Screen

from tui_agent.config.sections.interface import InterfaceSettings
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.slash import SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.signals import Level, Notice, Signal
from tui_agent.ui import clipboard, editor, handover, own_terminal
from tui_agent.ui.actions import ACTIONS
from tui_agent.ui.alerts import Alerts
from tui_agent.ui.appearance import Appearance
from tui_agent.ui.branch import BranchLabel
from tui_agent.ui.controller import PickerRow
from tui_agent.ui.dispatch import ActionDispatcher
from tui_agent.ui.inbox_focus import InboxAutoFocus
from tui_agent.ui.keymap import Keymap
from tui_agent.ui.launch import Launch
from tui_agent.ui.main_screen import MainScreen
from tui_agent.ui.widgets.status import StatusLine

if TYPE_CHECKING:
    from tui_agent.runtime.runtime import Runtime
    from tui_agent.runtime.session import Session

T = TypeVar("T")

LONGEST_KEY_WAIT = 2.0  # Seconds. Work that takes longer must not lock the keyboard.

_logger = logging.getLogger(__name__)


class AppController:
    """The implementation of `UiController`, where the methods that panes use are described.

    The app, its start-up and the modules in `commands/` use the rest of it too.
    """

    runtime: "Runtime"
    session: "Session"

    def __init__(self, app: App[str], launch: Launch, settings: InterfaceSettings) -> None:
        self.app = app
        self.launch = launch
        self.failure: Exception | None = None  # Why the runtime could not be opened.
        self._before_next_key: Awaitable[object] | None = None
        self._keys_released = asyncio.Event()
        self._unstarted: set[object] = set()
        self.keymap = Keymap()
        self.watched = ROOT
        self.ready = asyncio.Event()
        self.tasks: set[asyncio.Task[None]] = set()
        self.inbox_focus = InboxAutoFocus(self)
        self.alerts = Alerts(self, settings)
        self.appearance = Appearance(self, settings)
        self.branch = BranchLabel(self)
        status = StatusLine(self, launch.banner, self.branch)
        self.main_screen = MainScreen(self, status, self.inbox_focus)
        self.dispatcher = ActionDispatcher(self, self.main_screen)
        self.in_order = asyncio.Lock()
        self._unsubscribe: Callable[[], None] = lambda: None

    # The focus, and what is on screen.

    @property
    def place(self) -> str:
        return self.main_screen.place

    @property
    def typing_in_pane(self) -> bool:
        return self.main_screen.typing_in_pane

    @property
    def prompt_is_free(self) -> bool:
        screen = self.main_screen
        return screen.is_active and screen.place == "prompt" and not screen.prompt.editor.text

    @property
    def can_interrupt(self) -> bool:
        return self.main_screen.prompt.sender.busy

    @property
    def animated(self) -> bool:
        return self.appearance.animated

    @property
    def key_guard_seconds(self) -> float:
        return self.inbox_focus.guard_seconds

    def cycle_focus(self, step: int) -> None:
        self.main_screen.cycle(step)

    def page_transcript(self, *, down: bool) -> None:
        transcript = self.main_screen.panes["transcript"]
        (transcript.move_page_down if down else transcript.move_page_up)()

    def focus(self, place: str, target: str = "") -> None:
        self.main_screen.go(place)
        if target:
            self.main_screen.panes[place].reveal(target)

    def watch(self, agent_id: str) -> None:
        if agent_id != self.watched:
            self.watched = self.session.state.agent(agent_id).spec.id
            for pane in self.main_screen.panes.values():
                pane.agent_changed()
            self.redraw()

    async def switch(self, session: "Session") -> None:
        self.detach()
        self.session, self.watched = session, ROOT
        await self.main_screen.mount_panes()
        self._unsubscribe = session.subscribe(self._receive)
        self.alerts.follow(session)
        self.main_screen.prompt.session_changed()
        for pane in self.main_screen.panes.values():
            with self.reporting():
                await pane.load()
        self.inbox_focus.session_changed()
        self.redraw()

    def detach(self) -> None:
        self._unsubscribe()
        self._unsubscribe = lambda: None

    def draft(self, text: str) -> None:
        self.main_screen.prompt.add(text)
        self.focus("prompt")

    def run(self, name: str, argument: str = "") -> None:
        self.dispatcher.run(ACTIONS[name], argument)

    async def run_in_session(self, line: str) -> SlashReply:
        return await self.main_screen.prompt.sender.run_command(line)

    # Messages and dialogs.

    def say(self, text: str, level: Level = "info") -> None:
        self.main_screen.message.show(text, level)

    def withdraw_message(self, text: str) -> None:
        self.main_screen.message.withdraw(text)

    def clear_messages(self) -> None:
        self.main_screen.message.clear(problems=True)

    async def show(self, screen: Screen[T]) -> T | None:
        answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

        def dismissed(result: T | None) -> None:
            if not answer.done():
                answer.set_result(result)
                # Whoever asked acts on the answer before the next key is taken.
                self._unstarted.add(answer)

        self._before_next_key = self.app.push_screen(screen, dismissed)
        self._keys_released.set()
        try:
            return await answer
        finally:
            self._unstarted.discard(answer)

    @contextmanager
    def holding_keys(self) -> Iterator[None]:
        released = self._keys_released = asyncio.Event()
        asyncio.get_running_loop().call_later(LONGEST_KEY_WAIT, released.set)
        self._before_next_key = asyncio.create_task(released.wait())
        try:
            yield
        finally:
            released.set()

    @asynccontextmanager
    async def changing_session(self) -> AsyncIterator[None]:
        with self.holding_keys():
            async with self.in_order:
                yield

    async def ready_for_key(self) -> None:
        """Wait until the work of earlier keys has begun, and holds back no more keys."""
        while self._unstarted or self._before_next_key:
            awaited, self._before_next_key = self._before_next_key, None
            await (awaited or asyncio.sleep(0))

    async def pick(self, title: str, rows: Sequence[PickerRow[T]], current: int = 0) -> T | None:
        from tui_agent.ui.screens.picker import Picker

        return await self.show(Picker(title, rows, current=current))

    async def ask(
        self, title: str, text: str = "", *, hint: str = "", secret: bool = False
    ) -> str | None:
        from tui_agent.ui.screens.question import InputDialog

        return await self.show(InputDialog(title, text, hint, secret))

    async def read(self, title: str, markdown: str, onward: str = "") -> bool:
        from tui_agent.ui.screens.reader import MarkdownDialog

        return bool(await self.show(MarkdownDialog(title, markdown, onward)))

    # The terminal, the editor and the clipboard.

    def terminal_handed_over(self) -> AbstractContextManager[None]:
        return handover.terminal_handed_over(self.app)

    async def run_in_terminal(self, command: str, agent_id: str) -> None:
        await own_terminal.run_in_terminal(self, command.strip(), agent_id)
        self.branch.refresh()

    @property
    def output_columns(self) -> int:
        margins = 8
        return max(40, self.main_screen.panes["transcript"].size.width - margins)

    async def edit_file(self, path: Path, line: int = 0) -> None:
        await editor.edit_file(self.app, path, line)

    async def edit_text(self, text: str, suffix: str = ".md") -> str:
        return await editor.edit_text(self.app, text, suffix)

    def copy(self, text: str) -> None:
        async def copy_and_tell() -> None:
            self.say(await clipboard.copy(self.app, text))

        self.spawn(copy_and_tell())

    # Work in the background.

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:

        async def run() -> None:
            self._unstarted.discard(work)
            with self.reporting():
                await work
            self.redraw()

        def forget(task: asyncio.Task[None]) -> None:
            self.tasks.discard(task)
            self._unstarted.discard(work)
            work.close()  # In case it was cancelled before it began.

        task = asyncio.create_task(run())
        self.tasks.add(task)
        self._unstarted.add(work)
        task.add_done_callback(forget)
        return task

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.say(str(refusal), "error")
        except Exception as error:
            _logger.exception("The interface failed")
            self.say(f"That failed unexpectedly: {error!r}", "error")

    def redraw(self) -> None:
        self.main_screen.redraw()

    def _receive(self, update: Record | Signal) -> None:
        with self.reporting():
            for pane in self.main_screen.panes.values():
                pane.receive(update)
        if isinstance(update, Record):
            self.inbox_focus.notice(update.event)
            self.branch.notice(update.event)
            self.redraw()
        elif isinstance(update, Notice):
            self.say(update.text, update.level)
