"""Alerts that tell the user when a session needs them."""

import time
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet

from tui_agent.config.sections.interface import InterfaceSettings
from tui_agent.domain.agents import ROOT
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import TurnEnded, TurnStarted
from tui_agent.domain.events.session import InboxItemClosed, InboxItemOpened
from tui_agent.domain.signals import Signal
from tui_agent.domain.text import one_line
from tui_agent.ui.controller import UiController
from tui_agent.ui.textual_private import write_to_terminal

if TYPE_CHECKING:
    from tui_agent.runtime.session import Session

_SECONDS_BETWEEN = 5.0


class Alerts:
    """Rings the bell or sends a desktop notification when a session needs the user.

    `user_present` stays None in a terminal that does not report its focus.
    """

    def __init__(self, controller: UiController, settings: InterfaceSettings) -> None:
        self.user_present: bool | None = None
        self._controller, self._settings = controller, settings
        self._followed: WeakSet[Session] = WeakSet()
        self._quiet_until = 0.0

    def follow(self, session: "Session") -> None:
        if session not in self._followed:
            self._followed.add(session)
            session.subscribe(partial(self._receive_update, session))

    def _receive_update(self, session: "Session", update: Record | Signal) -> None:
        event = update.event if isinstance(update, Record) else None
        if isinstance(event, InboxItemOpened | InboxItemClosed | TurnStarted | TurnEnded):
            self._controller.redraw()
        if isinstance(event, InboxItemOpened):
            if not self.user_present or session is not self._controller.session:
                self._alert(event.item.title)
        elif isinstance(event, TurnEnded) and event.agent_id == ROOT:
            working = any(agent.busy for agent in session.state.agents.values())
            if self.user_present is False and not working and event.outcome != "suspended":
                self._alert(f"Finished: {session.state.title}")

    def _alert(self, text: str) -> None:
        app, kind = self._controller.app, self._settings.alert
        if kind == "off" or time.monotonic() < self._quiet_until:
            return
        self._quiet_until = time.monotonic() + _SECONDS_BETWEEN
        app.bell()
        if kind == "desktop":
            write_to_terminal(app, f"\x1b]9;tui-agent: {one_line(text)}\x07")
