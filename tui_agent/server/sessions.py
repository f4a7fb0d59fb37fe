"""Finds and opens sessions for the endpoints, and passes on the events of all open sessions."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from tui_agent.domain.errors import ConfigError, Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.signals import Signal
from tui_agent.domain.state import SessionState
from tui_agent.runtime.queries import SessionQueries
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.session import Session
from tui_agent.runtime.stored_sessions import start_after
from tui_agent.server.holds import ReportHolds
from tui_agent.server.live_output import LiveOutput
from tui_agent.server.pending_sessions import PendingSessions

Listener = Callable[[Session, Record | Signal], None]


class NotFound(Refusal):
    """What the request names does not exist."""


class ServerSessions:
    """The server's sessions. `current` is the one that a request means when it names none."""

    def __init__(self, runtime: Runtime, most_open: int | None = None) -> None:
        self.runtime = runtime
        self.queries = SessionQueries(runtime)
        self.pending_sessions = PendingSessions(runtime)
        self.listeners: set[Listener] = set()
        self.holds = ReportHolds()
        self.live: dict[str, LiveOutput] = {}  # By the id of an open session.
        self.marking = asyncio.Lock()  # A mark reads the saved draft, and saves a changed one.
        self.current = ""
        self._most_open = most_open
        self._used: list[str] = []  # The ids that requests have opened, the latest last.
        self._unsubscribe: dict[str, Callable[[], None]] = {}
        runtime.on_open.append(self._subscribe)
        for session in runtime.open_sessions.values():
            self._subscribe(session)
            self.current = session.id

    def close(self) -> None:
        self.runtime.on_open.remove(self._subscribe)
        self.pending_sessions.close()
        for unsubscribe in self._unsubscribe.values():
            unsubscribe()

    async def find(self, prefix: str | None) -> str:
        try:
            return await self.queries.find(prefix or self.current or None)
        except ConfigError as error:
            raise NotFound(str(error)) from None

    async def open(self, prefix: str | None) -> Session:
        return await self._mark_used(await self.runtime.resume(await self.find(prefix)))

    @asynccontextmanager
    async def open_for_work(self, prefix: str | None) -> AsyncIterator[Session]:
        """Open a session for a command that may start agents, so that a restart resumes them."""
        session = await self.open(prefix)
        with self.pending_sessions.track(session):
            yield session

    async def start(self, after: SessionState | None = None) -> Session:
        """Start a session, which with `after` takes the place of that one."""
        starting = start_after(self.runtime, after) if after else self.runtime.new_session()
        session = await self._mark_used(await starting)
        self.current = session.id
        return session

    async def any_session(self) -> Session:
        """A session for queries whose answer is the same in all. An empty one is never listed."""
        sessions = list(self.runtime.open_sessions.values())
        return sessions[-1] if sessions else await self.runtime.new_session()

    async def state(self, prefix: str | None) -> SessionState:
        """Read a session's state without opening it, which would resume its children."""
        return await self.queries.state(await self.find(prefix))

    async def _mark_used(self, session: Session) -> Session:
        """Each `/chat` may start a session, so a long-lived server has to close the old ones."""
        if self._most_open:
            still_open = self.runtime.open_sessions
            others = [each for each in self._used if each in still_open and each != session.id]
            self._used = [*others, session.id]
            for old in self._used[: -self._most_open]:
                if (idle := still_open.get(old)) and not idle.state.inbox:
                    await self.runtime.close_if_idle(old)
        return session

    def _subscribe(self, session: Session) -> None:
        for closed in self._unsubscribe.keys() - self.runtime.open_sessions.keys():
            del self._unsubscribe[closed], self.live[closed]
        self.live[session.id] = LiveOutput()
        self._unsubscribe[session.id] = session.subscribe(partial(self._broadcast, session))

    def _broadcast(self, session: Session, update: Record | Signal) -> None:
        if live := self.live.get(session.id):
            live.hear(update)
        for listener in self.listeners:
            listener(session, update)
