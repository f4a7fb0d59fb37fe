"""Steps that must not stop halfway, or be seen halfway."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


async def uninterrupted(step: Awaitable[T]) -> T:
    """A cancelled caller waits for the step to end, and only then is cancelled."""
    running = asyncio.ensure_future(step)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        with suppress(Exception):
            await running
        raise


@asynccontextmanager
async def folder_lock(folder: Path, kind: int) -> AsyncIterator[None]:
    """Locking the folder itself holds for other processes too, and leaves nothing in it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            # A thread of its own: waiters must not use up the pool that the holder needs.
            pool = ThreadPoolExecutor(1)
            waiting = asyncio.wrap_future(pool.submit(fcntl.flock, descriptor, kind))
            pool.shutdown(wait=False)
            await uninterrupted(waiting)
        except OSError:
            pass  # Some network file systems cannot lock a folder.
        yield
    finally:
        os.close(descriptor)
