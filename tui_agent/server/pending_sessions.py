"""Marker files for the sessions with unfinished HTTP work, which the next server resumes.

The input itself is in the log. The marker distinguishes it from a turn that the user paused by
quitting the terminal, which no server should resume.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tui_agent.domain.commands.session import ResumeWork
from tui_agent.domain.errors import Refusal
from tui_agent.runtime.queries import SessionQueries
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.session import Session


class PendingSessions:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._folder = runtime.project.data_dir / "served"
        self._open = Counter[str]()
        self._watchers: set[asyncio.Task[None]] = set()

    @contextmanager
    def track(self, session: Session) -> Iterator[None]:
        """Wrap whatever may start work. The marker stays until the session is idle again."""
        self._folder.mkdir(exist_ok=True)
        (self._folder / session.id).touch()
        self._open[session.id] += 1
        try:
            yield
        finally:
            watcher = asyncio.create_task(self._clear_when_idle(session))
            self._watchers.add(watcher)
            watcher.add_done_callback(self._watchers.discard)

    async def resume_all(self, say: Callable[[str], None]) -> None:
        for marker in sorted(self._folder.glob("*")):
            if not await SessionQueries(self._runtime).rows_after(marker.name, 0, 1):
                marker.unlink()  # The session has been deleted.
                continue
            try:
                session = await self._runtime.resume(marker.name)
            except Refusal as refusal:
                say(f"Session {marker.name} was not taken up. {refusal}")
                continue
            with self.track(session):
                root = session.state.root
                if session.state.model and (root.wants_turn or root.outcome == "suspended"):
                    await session.send(ResumeWork())
                    say(f"Carrying on with session {session.id}.")

    def close(self) -> None:
        for watcher in self._watchers:
            watcher.cancel()

    async def _clear_when_idle(self, session: Session) -> None:
        await session.idle()
        self._open[session.id] -= 1
        if not self._open[session.id]:
            (self._folder / session.id).unlink(missing_ok=True)
