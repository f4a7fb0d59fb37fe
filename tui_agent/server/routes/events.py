"""The event stream. Each client reads the log at its own pace, so a slow one holds nobody up."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from typing import Annotated

import msgspec

from tui_agent.domain.base import Json
from tui_agent.domain.events import Record
from tui_agent.domain.signals import Signal
from tui_agent.runtime.session import Session
from tui_agent.server.endpoint import Endpoint, InSession
from tui_agent.server.sessions import ServerSessions

Seq = Annotated[int, msgspec.Meta(ge=0, le=2**62)]

HEARTBEAT_SECONDS = 15
_PAGE = 200
_SIGNALS_KEPT = 2000


class Following(InSession, frozen=True):
    after: Seq | None = None


async def events(server: ServerSessions, arguments: Following) -> AsyncGenerator[bytes]:
    """Follow one session, or without `sessionId` all of them.

    A stored event has its `seq` as its id, and the stream resumes from `Last-Event-ID` or `after`.
    Live signals, such as `Delta`, have no id and are not sent again.
    """
    session_id = await server.find(arguments.session_id) if arguments.session_id else None
    latest = await server.queries.last_seq()
    after = latest if arguments.after is None else min(arguments.after, latest)
    return _EventStream(server, session_id, after).frames()


class _EventStream:
    def __init__(self, server: ServerSessions, session_id: str | None, after: int) -> None:
        self._server, self._session_id, self._sent = server, session_id, after
        self._behind = True
        self._updated = asyncio.Event()
        # Each with the seq that it follows, so that it is sent in its place among the events.
        self._signals: deque[tuple[int, str, Signal]] = deque(maxlen=_SIGNALS_KEPT)

    async def frames(self) -> AsyncGenerator[bytes]:
        self._server.listeners.add(self._on_update)
        try:
            yield b"retry: 1000\n" + _frame("connected", self._session_id, {}, self._sent)
            while True:
                self._updated.clear()
                if chunk := b"".join(self._in_order(await self._next_rows())):
                    yield chunk
                if not (self._behind or await self._wait_for_update()):
                    self._behind = True  # Another process may have written meanwhile.
                    yield b":\n\n"
        finally:
            self._server.listeners.discard(self._on_update)

    async def _wait_for_update(self) -> bool:
        try:
            async with asyncio.timeout(HEARTBEAT_SECONDS):
                return await self._updated.wait()
        except TimeoutError:
            return False

    async def _next_rows(self) -> list[sqlite3.Row]:
        if not self._behind:
            return []
        self._behind = False
        rows = await self._server.queries.rows_after(self._session_id, self._sent, _PAGE)
        self._behind |= len(rows) == _PAGE
        return rows

    def _in_order(self, rows: list[sqlite3.Row]) -> Iterator[bytes]:
        yield from self._due_signals()
        for row in rows:
            self._sent, event = row["seq"], msgspec.Raw(row["payload"])
            facts = {"seq": row["seq"], "at": row["at"], "version": row["version"], "event": event}
            yield _frame(row["type"], row["session_id"], facts, row["seq"])
            yield from self._due_signals()

    def _due_signals(self) -> Iterator[bytes]:
        while self._signals and self._signals[0][0] <= self._sent:
            _, session_id, signal = self._signals.popleft()
            try:
                yield _frame(type(signal).__name__, session_id, {"event": signal})
            except UnicodeEncodeError:  # Half of a surrogate pair. The stored reply has it whole.
                continue

    def _on_update(self, session: Session, update: Record | Signal) -> None:
        if self._session_id in (None, session.id):
            if isinstance(update, Signal):
                self._signals.append((session.state.seq, session.id, update))
            self._behind |= session.state.seq > self._sent
            self._updated.set()


def _frame(name: str, session_id: str | None, facts: Json, seq: int | None = None) -> bytes:
    data = msgspec.json.encode({"type": name, "sessionId": session_id} | facts)
    identity = "" if seq is None else f"id: {seq}\n"
    return f"{identity}event: {name}\ndata: ".encode() + data + b"\n\n"


ENDPOINTS = [Endpoint("GET", "/events", events, "text/event-stream", {"Last-Event-ID": "after"})]
