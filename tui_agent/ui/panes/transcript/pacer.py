"""Deciding when to paint."""

import asyncio
import time
from collections.abc import Callable

FRAME_SECONDS = 1 / 15
_SHORTEST_WAIT = 0.01
_REST_PER_WORK = 4


class Pacer:
    """Many changes make one paint. No timer exists while nothing has changed."""

    def __init__(self, paint: Callable[[], None]) -> None:
        self._paint = paint
        self._timer: asyncio.TimerHandle | None = None
        self._due = self._rested_at = 0.0
        self._stopped = False

    def now(self) -> None:
        """For the user's own keys."""
        self._cancel()
        if not self._stopped:
            started, worked = time.monotonic(), time.thread_time()
            self._paint()
            worked = time.thread_time() - worked
            self._rested_at = started + max(FRAME_SECONDS, worked * _REST_PER_WORK)

    def soon(self, *, urgent: bool = False) -> None:
        """At the next frame. Frames that are costly to lay out come less often."""
        self.after(_SHORTEST_WAIT if urgent else max(0, self._rested_at - time.monotonic()))

    def after(self, seconds: float) -> None:
        due = time.monotonic() + seconds
        if self._timer is None or due < self._due - _SHORTEST_WAIT:
            self._cancel()
            self._due, self._timer = due, asyncio.get_running_loop().call_later(seconds, self.now)

    def stop(self) -> None:
        self._stopped = True
        self._cancel()

    def _cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
