"""The project's event log. An event and its projection rows commit together."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import Any

from tui_agent.config.resources import modules_in
from tui_agent.domain.events import AgentEvent, Event, Record
from tui_agent.store import codec
from tui_agent.store.database import Database
from tui_agent.store.leases import Lease

_PROJECTIONS = "tui_agent.store.projections"
_COLUMNS = "seq, at, type, version, payload"
_SELECT = f"SELECT {_COLUMNS} FROM events"
_INSERT = "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)"


class EventLog:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def append(
        self, session_id: str, events: Sequence[Event], lease: Lease | None = None
    ) -> list[Record]:
        def write(connection: sqlite3.Connection) -> list[Record]:
            records, now = [], time.time()
            if lease:
                lease.renew_or_raise(connection)
            for event, payload in map(codec.encode, events):
                agent_id = event.agent_id if isinstance(event, AgentEvent) else None
                row = (session_id, agent_id, type(event).__name__, event.version, now, payload)
                records.append(Record(connection.execute(_INSERT, row).lastrowid or 0, now, event))
                _project(connection, session_id, records[-1])
            return records

        return await self.database.transact(write)

    async def read(
        self, session_id: str, *, agent_id: str | None = None, after: int = 0
    ) -> list[Record]:
        only_agent, values = (" AND agent_id = ?", [agent_id]) if agent_id else ("", [])
        rows = await self.database.fetch(
            f"{_SELECT} WHERE session_id = ? AND seq > ?{only_agent} ORDER BY seq",
            [session_id, after, *values],
        )
        return list(map(_record, rows))

    async def page(self, session_id: str, agent_id: str, before: int, size: int) -> list[Record]:
        """An agent's last `size` records below the seq `before`, oldest first."""
        rows = await self.database.fetch(
            f"{_SELECT} WHERE session_id = ? AND agent_id = ? AND seq < ?"
            " ORDER BY seq DESC LIMIT ?",
            [session_id, agent_id, before, size],
        )
        return list(map(_record, rows))[::-1]

    async def rebuild(self) -> int:
        """Drop the projections and replay the log. Returns the number of events."""
        return await self.database.transact(_replay)


def _replay(connection: sqlite3.Connection) -> int:
    for projection in modules_in(_PROJECTIONS):
        for table in projection.TABLES:
            connection.execute(f"DELETE FROM {table}")
    replayed = 0
    for session_id, *row in connection.execute(
        f"SELECT session_id, {_COLUMNS} FROM events ORDER BY seq"
    ):
        _project(connection, session_id, _record(row))
        replayed += 1
    return replayed


def _record(row: Iterable[Any]) -> Record:
    seq, at, name, version, payload = row
    return Record(seq, at, codec.decode(name, version, payload))


def _project(connection: sqlite3.Connection, session_id: str, record: Record) -> None:
    for projection in modules_in(_PROJECTIONS):
        for sql, parameters in projection.project(session_id, record):
            connection.execute(sql, parameters)
