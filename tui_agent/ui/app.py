"""The Textual application, which starts the runtime and passes input to the controller."""

import asyncio
import os
import signal
from collections import deque
from pathlib import Path

from textual import events
from textual.widgets import Input, TextArea

from tui_agent.config.paths import Project
from tui_agent.config.sections.interface import InterfaceSettings
from tui_agent.config.settings import Settings
from tui_agent.config.slow_imports import collect_less_often
from tui_agent.domain.text import printable
from tui_agent.ui.app_controller import AppController
from tui_agent.ui.keymap import canonical
from tui_agent.ui.launch import Launch
from tui_agent.ui.main_screen import MainScreen
from tui_agent.ui.screens.dialog import Dialog
from tui_agent.ui.startup import host_runtime
from tui_agent.ui.textual_private import AppBase, TerminalDriver, name_alt_keys


class AgentApp(AppBase, inherit_bindings=False):
    """The full-screen application. Its result is `demo` if the user chose to see the demo."""

    CSS_PATH = Path(__file__).with_name("app.tcss")
    TITLE = "tui-agent"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, launch: Launch) -> None:
        collect_less_often()
        if not os.environ.get("NO_COLOR"):
            os.environ.pop("NO_COLOR", None)  # An empty one is unset by convention; not to Textual.
        super().__init__(TerminalDriver, ansi_color=True if "NO_COLOR" in os.environ else None)
        settings = Settings.load(Project.at(launch.options.cwd), trusted=launch.options.trust)
        self.launch = launch
        self.controller = AppController(self, launch, settings[InterfaceSettings])
        self.unsent = ""
        self._early: deque[events.Key | events.Paste] = deque()
        self._hosting: asyncio.Task[None] | None = None
        name_alt_keys()
        self.animation_level = "none"
        self.controller.appearance.start_theme()
        self.stylesheet.set_variables(self.get_css_variables())

    @property
    def failure(self) -> Exception | None:
        """Why the runtime could not be opened, if that is what ended the app."""
        return self.controller.failure

    def get_default_screen(self) -> MainScreen:
        return self.controller.main_screen

    def on_ready(self) -> None:
        # Another program has had the terminal, so the whole screen is drawn again.
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh(layout=True))
        self.theme_changed_signal.subscribe(self, self._restyle)
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        self._hosting = asyncio.create_task(self._host())
        self.controller.spawn(self._replay_early_input())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.AppFocus | events.AppBlur):
            # Textual would restyle every widget, and take the focus from the one that has it.
            self.controller.alerts.user_present = isinstance(event, events.AppFocus)
            if self.controller.ready.is_set() and self.controller.alerts.user_present:
                self.controller.branch.refresh()
        elif not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif not self.controller.ready.is_set() and getattr(event, "key", "") == "ctrl+c":
            self.exit(return_code=130)
        elif self._early or not (self.controller.ready.is_set() or self._is_typing(event)):
            self._early.append(event)
        else:
            await self._take(event)

    async def before_shutdown(self) -> None:
        """The runtime closes first, while the panes that listen to it still exist."""
        self.controller.branch.stop()
        if self._hosting:
            self._hosting.cancel()
            await asyncio.wait([self._hosting])

    def _restyle(self, _: object) -> None:
        for pane in self.controller.main_screen.panes.values():
            pane.restyle()

    async def _host(self) -> None:
        try:
            await host_runtime(self.controller, self.launch)
        except Exception as error:
            self.controller.failure = error
            self.unsent = self.controller.main_screen.prompt.text or self.launch.prompt
            self.exit()

    def _is_typing(self, event: events.Key | events.Paste) -> bool:
        return isinstance(event, events.Paste) or event.is_printable or event.key == "backspace"

    async def _replay_early_input(self) -> None:
        """Typing shows at once. Any other key waits for the session, as does all that follows."""
        await self.controller.ready.wait()
        while self._early:
            await self._take(self._early[0])
            self._early.popleft()

    def _for_dialog(self, event: events.Key | events.Paste) -> events.Key | events.Paste:
        if isinstance(event, events.Paste):
            return event
        key, typing = canonical(event.key), isinstance(self.focused, Input | TextArea)
        meant = self.controller.keymap.in_dialog(key, typing=typing)
        if meant != key:
            return events.Key(meant, None)
        # A text field would take the letter of Alt+T as typed.
        return events.Key(event.key, None) if "alt+" in key else event

    async def _take(self, event: events.Key | events.Paste) -> None:
        controller, main_screen = self.controller, self.controller.main_screen
        await controller.ready_for_key()
        controller.inbox_focus.key_pressed(event.key if isinstance(event, events.Key) else "")
        if isinstance(event, events.Paste):
            event.text = printable(event.text.replace("\r\n", "\n").replace("\r", "\n"))
        if self.screen is not main_screen:
            controller.dispatcher.forget()
            event, screen = self._for_dialog(event), self.screen
            if not (
                isinstance(event, events.Key)
                and isinstance(screen, Dialog)
                and await screen.press(event)
            ):
                await super().on_event(event)
        elif isinstance(event, events.Paste) and main_screen.typing_in_pane:
            await super().on_event(event)
        elif isinstance(event, events.Paste):
            controller.focus("prompt")
            main_screen.prompt.paste(event.text)
        else:
            main_screen.message.clear(
                problems=main_screen.place != "prompt" or event.key in ("enter", "escape")
            )
            if not controller.dispatcher.press(event):
                await super().on_event(event)
            elif (
                main_screen.place == "prompt"
                and self._is_typing(event)
                and not self.message_queue_size
            ):
                main_screen.echo()
        await asyncio.sleep(0)  # Keys that arrive together must not hold up the agents.
