"""Which agent's transcript is shown, and when it is painted."""

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from textual.app import ComposeResult

from tui_agent.domain.agents import ROOT, AgentSpec
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import InputQueued
from tui_agent.domain.signals import OwnCommandStarted, Signal
from tui_agent.domain.text import fenced
from tui_agent.ui.controller import UiController
from tui_agent.ui.pane import Pane
from tui_agent.ui.panes.transcript.activity import SPINNER_SECONDS, ActivityBlock
from tui_agent.ui.panes.transcript.blocks import FoldedNoteBlock, RenderOptions
from tui_agent.ui.panes.transcript.feed import TimelineFeed
from tui_agent.ui.panes.transcript.paint_throttle import PaintThrottle
from tui_agent.ui.panes.transcript.reading_place import ReadingPlace
from tui_agent.ui.panes.transcript.search import TranscriptSearch
from tui_agent.ui.panes.transcript.timeline import Timeline
from tui_agent.ui.panes.transcript.view import MARGINS, TranscriptView
from tui_agent.ui.panes.transcript.window import ScrollPosition, TranscriptWindow
from tui_agent.ui.rendering.markdown import render_markdown
from tui_agent.ui.rendering.palette import palette_of

if TYPE_CHECKING:
    from tui_agent.runtime.session import Session

_USUAL_LANGUAGES = ("sh", "python", "typescript", "json")


class TranscriptDisplay(Pane):
    """The base of the Transcript pane, which loads the watched agent's transcript and paints it."""

    empty_text = "The conversation appears here."

    def __init__(self, controller: UiController) -> None:
        super().__init__(controller)
        self._feeds: dict[Session, TimelineFeed] = {}
        self._windows: WeakKeyDictionary[Timeline, TranscriptWindow] = WeakKeyDictionary()
        self._timeline = Timeline(0)
        self._activity = ActivityBlock()
        self._shows_model_notes = False
        self._place = ReadingPlace()
        self._search: TranscriptSearch | None = None
        self._reading: asyncio.Task[None] | None = None
        self._throttle = PaintThrottle(self._draw)
        self._view = TranscriptView(self._new_window(), self._throttle.now, controller.copy)

    def compose(self) -> ComposeResult:
        yield self._view

    def on_mount(self) -> None:
        """Load the parser and the highlighter now, or they would hold up the first reply."""
        sample = "\n".join(fenced("x", language) for language in _USUAL_LANGUAGES)
        self.controller.spawn(asyncio.to_thread(render_markdown, sample, 80, self.palette))

    def on_unmount(self) -> None:
        self._throttle.stop()

    @property
    def is_empty(self) -> bool:
        return not self._window.blocks

    @property
    def caption(self) -> str:
        return "" if self.controller.watched == ROOT else self._watched_spec.name

    async def load(self) -> None:
        self._show_watched()
        await self._feeds[self.session].read_earlier(self.controller.watched)
        self._throttle.now()

    def agent_changed(self) -> None:
        self._show_watched()
        self._throttle.now()

    def receive(self, update: Record | Signal) -> None:
        watched = self.controller.watched
        if isinstance(update, Signal):
            if getattr(update, "agent_id", "") == watched:
                if isinstance(update, OwnCommandStarted):
                    self._window.follow()
                self._throttle.soon()
            return
        event = update.event
        ours = getattr(event, "agent_id", "") == watched
        typed = isinstance(event, InputQueued) and event.input.message.source == "user"
        if ours and typed and self.controller.place == "prompt":
            self._window.follow()
        self._throttle.soon(urgent=ours)

    def restyle(self) -> None:
        self._throttle.now()

    def reveal(self, target: str) -> None:
        self._with_all_history(lambda: self._reveal(int(target)))

    def toggle_model_notes(self) -> bool:
        """Show or hide the text that is meant for the model. True if it now shows."""
        self._shows_model_notes = not self._shows_model_notes
        self._throttle.now()
        return self._shows_model_notes

    @property
    def _window(self) -> TranscriptWindow:
        return self._view.window

    @property
    def _watched_spec(self) -> AgentSpec:
        return self.session.state.agents[self.controller.watched].spec

    def _new_window(self) -> TranscriptWindow:
        return TranscriptWindow(RenderOptions(80, palette_of(self.controller.app)))

    def _show_watched(self) -> None:
        still_open = self.controller.runtime.open_sessions.values()
        self._feeds = {each: feed for each, feed in self._feeds.items() if each in still_open}
        if self.session not in self._feeds:
            self._feeds[self.session] = TimelineFeed(self.session)
        feed, watched = self._feeds[self.session], self.controller.watched
        self._timeline, self._search = feed.timelines[watched], None
        if self._timeline not in self._windows:
            self._windows[self._timeline] = self._new_window()
        self._view.window = self._windows[self._timeline]
        if self._reading:
            self._reading.cancel()
        self._reading = self.controller.spawn(self._read_history(feed, watched))

    async def _read_history(self, feed: TimelineFeed, agent_id: str) -> None:
        while await feed.read_earlier(agent_id):
            self._throttle.soon()
        self._throttle.now()

    def _with_all_history(self, act: Callable[[], None]) -> None:
        """Act at once, or when the log is read, unless another transcript is shown by then."""
        timeline, reading = self._timeline, self._reading

        def act_and_paint() -> None:
            if timeline is self._timeline:
                self._throttle.now()
                act()
                self._throttle.now()

        if reading is None or reading.done():
            act_and_paint()
        else:
            reading.add_done_callback(lambda task: None if task.cancelled() else act_and_paint())

    def _reveal(self, seq: int) -> None:
        if block := self._timeline.block_for(seq):
            if block.for_model and not self._shows_model_notes:
                self.toggle_model_notes()
            window = self._window
            index = window.blocks.index(block)
            if block.seq != seq or isinstance(block, FoldedNoteBlock):
                window.set_unfolded(index, True)  # What was looked for is folded away.
            window.reveal(ScrollPosition(index, window.first_line(index)))

    def _draw(self) -> float | None:
        if self.session not in self._feeds:
            return None
        state, view, activity = self.session.state, self._view, self._activity
        now = time.time() if self.controller.animated else None
        activity.update(state, state.agents[self.controller.watched], self._timeline, now)
        was_empty = self.is_empty
        blocks = [b for b in self._timeline.blocks if self._shows_model_notes or not b.for_model]
        self._window.show(blocks + [activity] * (not activity.empty))
        if was_empty != self.is_empty:
            self.changed()
        palette = palette_of(self.controller.app)
        view.undone = self._timeline.undone
        view.marked = self._search.query if self._search else ""
        view.footer = self._search.line(palette) if self._search else []
        with self.controller.reporting():
            self._place.keep(self._window, view.size.width - MARGINS)
            view.draw(palette)
        return SPINNER_SECONDS if activity.animating and view.size.area else None
