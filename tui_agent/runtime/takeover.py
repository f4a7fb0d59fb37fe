"""Taking over a session that a server holds open but is not using.

The process that wants it creates a file named after the session, and wakes the server. The server
removes the file once it has decided. The session's lease is then free if the server gave it up.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tui_agent.config.paths import Project
from tui_agent.domain.concurrency import in_background
from tui_agent.process.wakeup import listen_for_wakeups, wake_listeners

_TIMEOUT_SECONDS = 5
_REQUEST_SUFFIX = ".wanted"


async def request_takeover(project: Project, session_id: str) -> None:
    """Returns at once when no server runs."""
    if not any(_folder(project).glob("*.bell")):
        return
    request_file = _folder(project) / f"{session_id}{_REQUEST_SUFFIX}"
    try:
        with suppress(OSError):  # Also the timeout.
            request_file.touch()
            if wake_listeners(request_file.parent):
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    while request_file.exists():
                        await asyncio.sleep(0.02)
    finally:
        request_file.unlink(missing_ok=True)


@asynccontextmanager
async def allow_takeover(
    project: Project, release: Callable[[str], Awaitable[None]]
) -> AsyncIterator[None]:
    woken = asyncio.Event()

    async def answer() -> None:
        while await woken.wait():
            woken.clear()
            for request_file in list(_folder(project).glob(f"*{_REQUEST_SUFFIX}")):
                await release(request_file.stem)
                request_file.unlink(missing_ok=True)

    with listen_for_wakeups(_folder(project), woken.set):
        async with in_background(answer()):
            yield


def _folder(project: Project) -> Path:
    return project.data_dir / "wanted"
