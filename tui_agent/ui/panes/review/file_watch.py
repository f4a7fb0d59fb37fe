"""Noticing that the files under an open diff have changed, whoever changed them."""

import time
from collections.abc import Callable

from textual.timer import Timer

from tui_agent.domain.errors import Refusal
from tui_agent.runtime.review_checkout import CheckoutReview
from tui_agent.ui.pane import Pane

_SECONDS_BETWEEN_CHECKS = 2
_IDLE_PER_BUSY = 10  # In a large project, the checks take at most a tenth of the time.


class FileWatch:
    """Checks now and then, for as long as `watched` gives a review, and reports a change."""

    def __init__(
        self, pane: Pane, watched: Callable[[], CheckoutReview | None], changed: Callable[[], None]
    ) -> None:
        self._pane, self._watched, self._changed = pane, watched, changed
        self._timer: Timer | None = None
        self._checking = self._due = False

    def check_later(self, seconds: float = 0) -> None:
        if self._timer:
            self._timer.stop()
        # A pane that has closed would never stop its timer.
        if self._watched() and self._pane.is_running:
            self._timer = self._pane.set_timer(max(seconds, _SECONDS_BETWEEN_CHECKS), self.check)

    def check(self) -> None:
        self._due = True
        if self._watched() and not self._checking:
            self._checking = True
            self._pane.controller.spawn(self._check())

    async def _check(self) -> None:
        began = time.monotonic()
        try:
            while self._due and (review := self._watched()):
                self._due, began = False, time.monotonic()
                if await review.is_outdated():
                    self._changed()
        except Refusal:  # Reading the diff again tells the user why.
            self._changed()
        finally:
            self._checking = False
            self.check_later((time.monotonic() - began) * _IDLE_PER_BUSY)
