"""Steps that must not stop halfway."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def uninterrupted(step: Awaitable[T]) -> T:
    """A cancelled caller waits for the step to end, and only then is cancelled."""
    running = asyncio.ensure_future(step)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        while not running.done():
            with suppress(Exception, asyncio.CancelledError):
                await asyncio.shield(running)
        raise
