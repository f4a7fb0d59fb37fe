"""The queue in which the sandboxes of many agents start."""

import asyncio
import os
from collections.abc import Callable

from tui_agent.process.process import Process

SET_UP_SECONDS = 0.03  # A program that runs for longer than this has left its set-up behind.


class StartQueue:
    """Sets up one sandbox for each core at a time, in the order of asking.

    Set-up only needs the processor. If twenty shared it, each would be as late as the last, and
    their agents would all come back together, turn after turn.
    """

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(os.cpu_count() or 1)

    async def start(self, begin: Callable[[], Process]) -> Process:
        await self._places.acquire()
        try:
            process = begin()
        except BaseException:
            self._places.release()
            raise
        exited = asyncio.ensure_future(process.exited())
        exited.add_done_callback(lambda _: self._places.release())
        asyncio.get_running_loop().call_later(SET_UP_SECONDS, exited.cancel)
        return process
