"""Driving the interface by keys and reading its screen, without sleeping."""

import asyncio
import re
from contextlib import asynccontextmanager

from textual import events
from textual._compositor import Compositor
from textual._context import active_app, visible_screen_stack
from textual.keys import REPLACED_KEYS, _character_to_key, key_to_character

from tests.support.sessions import PATIENCE
from tui_agent.cli.serve_switch import ServeSwitch
from tui_agent.session.options import Options
from tui_agent.ui.app import AgentApp
from tui_agent.ui.launch import Launch

WIDE, NARROW = (160, 45), (80, 24)
_MOST_ROUNDS = 8  # A stream would never let the screen come to rest.

# What differs from run to run: spinners, durations, clock times and the context's size.
_UNSTEADY = re.compile(r"[\u2801-\u28ff]|\b\d+(?:\.\d+)? ?m?s\b|\b\d+:\d\d\b|(?<=context )\d+%")


_render_update = Compositor.render_update


def _render_if_wanted(compositor, full=False, **options):
    """Frames that nobody looks at would take a quarter of a test's time. `Ui.text` draws one."""
    if full or getattr(active_app.get(), "every_frame", True):
        return _render_update(compositor, full, **options)
    compositor._dirty_regions.clear()
    return None


Compositor.render_update = _render_if_wanted


class WatchedApp(AgentApp):
    def __init__(self, launch, every_frame=True):
        super().__init__(launch)
        self.every_frame = every_frame
        self.painted = asyncio.Event()

    def post_display_hook(self):
        self.painted.set()


class Ui:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.controller = app, pilot, app.controller

    @property
    def session(self):
        return self.controller.session

    @property
    def place(self):
        """`prompt`, or the name of the pane that has the focus."""
        return self.controller.main_screen.place

    @property
    def draft(self):
        return self.controller.main_screen.prompt.text

    def pane(self, name):
        return self.controller.main_screen.panes[name]

    @property
    def text(self):
        """The top screen as text. Around a dialog, the panes show through."""
        visible_screen_stack.set(self.app._background_screens)
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips)

    @property
    def steady_text(self):
        """For `assert ui.steady_text == snapshot`. Update with `pytest --snapshot-update`."""
        masked = _UNSTEADY.sub(lambda found: "~" * len(found[0]), self.text)
        return re.sub(r"[ ~]*~[ ~]*", lambda found: "~".center(len(found[0])), masked)

    async def press(self, *keys):
        """Each key is handled before the next. Work that it starts may still be running."""
        for key in keys:
            self.app.post_message(_key_event(key))
            await self.settle()

    async def type(self, text):
        """All at once, as a fast typist would."""
        for character in text:
            self.app.post_message(_key_event(character))
        await self.settle()

    async def submit(self, text):
        await self.type(text)
        await self.press("enter")

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.settle()

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.settle()

    async def settle(self):
        """Let every widget empty its queue, lay out and paint, until that causes no more work."""
        for _ in range(_MOST_ROUNDS):
            if not self.app.is_running or self.app._exit:
                return
            await self.pilot._wait_for_screen()
            screen = self.app.screen
            nodes = (self.app, *screen.walk_children(with_self=True))
            drawn = not (screen._layout_required or screen._dirty_widgets or screen._callbacks)
            if drawn and not any(node.message_queue_size for node in nodes):
                return
            screen._on_timer_update()

    async def until(self, condition):
        """Return `condition()` once it is true, checking at each paint and each session update."""
        unsubscribe = self.session.subscribe(lambda _: self.app.painted.set())
        try:
            return await self._until_painted(condition)
        finally:
            unsubscribe()

    async def _until_painted(self, condition):
        painted = self.app.painted
        try:
            async with asyncio.timeout(PATIENCE):
                while not (value := condition()):
                    await painted.wait()
                    painted.clear()
            return value
        except TimeoutError:
            raise AssertionError(f"Waited in vain. The screen:\n{self.text}") from None

    async def sees(self, *texts):
        await self._until_painted(lambda: all(map(self.text.__contains__, texts)))

    async def loses(self, text):
        await self._until_painted(lambda: text not in self.text)

    async def idle(self):
        """Wait for the work that keys started and for the agents. Not while a dialog is open."""
        async with asyncio.timeout(PATIENCE):
            while self.controller.tasks:
                await asyncio.wait(self.controller.tasks)
            await self.session.idle()
        await self.settle()


def _key_event(key):
    if len(key) == 1:
        return events.Key(key if key.isalnum() else _character_to_key(key), key)
    return events.Key(key, None if "+" in key else key_to_character(REPLACED_KEYS.get(key, key)))


def new_app(*, prompt="", resume=None, banner="", every_frame=False, **options):
    """`options` are the fields of `Options`. Requests take the focus with no pause or guard."""
    launch = Launch(Options(**{"attended": True} | options), prompt, resume, banner, ServeSwitch())
    app = WatchedApp(launch, every_frame)
    app.controller.inbox_focus.quiet_seconds = app.controller.inbox_focus.guard_seconds = 0
    app.controller.dispatcher.overshoot_seconds = 0
    return app


@asynccontextmanager
async def running(size=WIDE, **launch):
    app = new_app(**launch)
    async with app.run_test(size=size) as pilot:
        ready = asyncio.create_task(app.controller.ready.wait())
        await asyncio.wait([ready, app._task], return_when=asyncio.FIRST_COMPLETED)
        ready.cancel()
        if app.failure:
            raise app.failure
        ui = Ui(app, pilot)
        await ui.settle()
        yield ui
