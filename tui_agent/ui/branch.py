"""The checkout's branch, for the status line.

Git is asked after work that may have changed it, and when another program has touched HEAD or the
index. Noticing that costs two `stat` calls a second, and starts no process.
"""

import asyncio
from contextlib import suppress
from pathlib import Path

from tui_agent.config.checkouts import is_checkout
from tui_agent.domain.agents import ROOT
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.agent import ToolFinished, TurnEnded
from tui_agent.domain.events.own_work import OwnWorkChanged
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.events.rewind import Redone, Rewound
from tui_agent.domain.events.shipping import BranchPushed, WorkCommitted
from tui_agent.domain.events.user_shell import ShellRan
from tui_agent.ui.controller import UiController

_WATCH_SECONDS = 1.0


class BranchLabel:
    """The name of the checkout's branch, as the status line shows it.

    `label` ends in a star when there are uncommitted changes.
    """

    def __init__(self, controller: UiController) -> None:
        self._controller = controller
        self._reading = self._stale = False
        self._watched: list[Path] = []
        self._stamps: list[int] = []
        self._timer: asyncio.TimerHandle | None = None
        self.label = ""

    def notice(self, event: Event) -> None:
        landed = isinstance(event, TaskChanged) and event.task.status in ("merged", "approved")
        landed |= isinstance(event, WorkCommitted | BranchPushed | OwnWorkChanged)
        ended = isinstance(event, TurnEnded) and event.agent_id == self._controller.watched
        first_edit = (
            isinstance(event, ToolFinished)
            and event.agent_id == ROOT
            and event.result.diff
            and not self.label.endswith("*")
        )
        if landed or ended or first_edit or isinstance(event, ShellRan | Rewound | Redone):
            self.refresh()

    def refresh(self) -> None:
        self._stale = True
        if not self._reading:
            self._reading = True
            self._controller.spawn(self._read())

    async def _read(self) -> None:
        from tui_agent.runtime.workspace import (  # Not before the first frame.
            branch_files,
            branch_label,
        )

        runtime = self._controller.runtime
        try:
            while self._stale and is_checkout(runtime.project.root):
                self._stale = False
                self._watched = await branch_files(runtime)
                self._stamps = self._read_stamps()
                self.label = await branch_label(runtime)
        except Refusal:
            pass  # The label is a nicety; whatever needs git will say what is wrong.
        finally:
            self._reading = False
        if self._watched and self._timer is None:
            self._watch()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _watch(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._watch)
        if (stamps := self._read_stamps()) != self._stamps:
            self._stamps = stamps
            self.refresh()

    def _read_stamps(self) -> list[int]:
        stamps = []
        for path in self._watched:
            with suppress(OSError):
                stamps.append(path.stat().st_mtime_ns)
        return stamps
