"""Steps that must not stop halfway."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def uninterrupted(step: Awaitable[T]) -> T:
    """Run a step to its end even if the caller is cancelled, and only then pass the
    cancellation on.
    """
    running = asyncio.ensure_future(step)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        while not running.done():
            with suppress(Exception, asyncio.CancelledError):
                await asyncio.shield(running)
        if not running.cancelled():
            running.exception()  # Or newer Pythons log it as an error that nobody has seen.
        raise


async def in_thread(work: Callable[[], T]) -> T:
    """Wait for `work` to end, even if a closing event loop cancels every task."""
    return await uninterrupted(asyncio.get_running_loop().run_in_executor(None, work))
