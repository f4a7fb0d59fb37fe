"""Where entries are kept. Facts about the user have a database that all projects share."""

import asyncio
import json
import re
import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import astuple, replace

from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.domain.memory import FACTS, PINNED, Kind, Memory
from tui_agent.domain.text import one_line
from tui_agent.features.memory.terms import fts_query, restates, terms
from tui_agent.store.database import Database
from tui_agent.store.words import index_text

CAPACITY: dict[Kind, int] = {"user": 50, "project": 100, "lesson": 100, "task": 30, "digest": 100}
_USERS_MIGRATIONS = Path(__file__).parent / "migrations"
_RECALLS_COUNTED = 30
_MARKED = re.compile("\x01([^\x02]*)")
_SEARCH = """
    SELECT memories.*, bm25(memory_words, 3, 1) AS score,
        highlight(memory_words, 0, char(1), char(2)) AS in_keywords,
        highlight(memory_words, 1, char(1), char(2)) AS in_text
    FROM memory_words JOIN memories ON number = memory_words.rowid
    WHERE memory_words MATCH ? AND instr(?, kind)
"""


class SaveResult(Data, frozen=True):
    """The result of saving an entry. `full` means that all others of its kind matter more."""

    memory: Memory
    result: Literal["added", "merged", "replaced", "full"]


class MemoryStore:
    """Saves and searches the memory entries of the project and of the user."""

    def __init__(self, project: Database, users_file: Path) -> None:
        self._project, self._users_file = project, users_file
        self._users: Database | None = None
        self._opening = asyncio.Lock()

    async def close(self) -> None:
        async with self._opening:
            if self._users:
                await self._users.close()

    async def listed(self) -> list[Memory]:
        found = map(_memory, await self._fetch("SELECT * FROM memories"))
        kinds = list(CAPACITY)
        return sorted(found, key=lambda m: (kinds.index(m.kind), -m.importance, -m.updated_at))

    async def pinned(self) -> list[Memory]:
        sql = "SELECT * FROM memories WHERE importance >= ? ORDER BY importance DESC, number"
        return list(map(_memory, await self._fetch(sql, PINNED)))

    async def require(self, memory_id: str) -> Memory:
        wanted = one_line(memory_id).strip("[]").lower()
        for row in await self._fetch("SELECT * FROM memories WHERE id = ?", wanted):
            return _memory(row)
        raise Refusal(f"There is no memory with the id {wanted!r}.")

    async def search(
        self, text: str, kinds: Sequence[Kind] = tuple(CAPACITY), *, strict: bool = False
    ) -> list[Memory]:
        """The best first. A `strict` match needs a keyword, or else two words of the text."""
        if not (wanted := terms(text)):
            return []
        rows = await self._fetch(_SEARCH, fts_query(wanted), " ".join(kinds))
        rows.sort(key=lambda row: (row["score"] * (10 + row["importance"]), -row["updated_at"]))
        return [_memory(row) for row in rows if not strict or _is_close(row)]

    async def keep(self, new: Memory, replacing: Sequence[Memory] = ()) -> SaveResult:
        """Save an entry in place of `replacing`, except any that has changed since it was read."""
        database = await self._database_for(new.kind)
        kept = await database.transact(partial(_keep, new, replacing))
        if kept.result != "full":
            await self.forget(*(old for old in replacing if old.kind != new.kind))
        return kept

    async def forget(self, *memories: Memory) -> None:
        await self._change_each(_delete, memories)

    async def count_use(self, memories: Sequence[Memory]) -> None:
        await self._change_each(_count_use, memories)

    async def _change_each(
        self,
        change: Callable[[Sequence[Memory], sqlite3.Connection], None],
        memories: Sequence[Memory],
    ) -> None:
        for kind in {memory.kind for memory in memories}:
            alike = [memory for memory in memories if memory.kind == kind]
            await (await self._database_for(kind)).transact(partial(change, alike))

    async def _fetch(self, sql: str, *values: object) -> list[sqlite3.Row]:
        has_users = self._users or self._users_file.exists()
        shared = [await self._database_for("user")] if has_users else []
        return [row for each in (*shared, self._project) for row in await each.fetch(sql, values)]

    async def _database_for(self, kind: Kind) -> Database:
        if kind != "user":
            return self._project
        # A connection that a cancelled turn left half open would keep the process from ending.
        return self._users or await asyncio.shield(self._open_users())

    async def _open_users(self) -> Database:
        async with self._opening:
            self._users = self._users or await Database.open(self._users_file, _USERS_MIGRATIONS)
            return self._users


def _keep(new: Memory, replacing: Sequence[Memory], connection: sqlite3.Connection) -> SaveResult:
    sql = "SELECT * FROM memories WHERE kind = ? AND ? IN ('', session_id) ORDER BY number"
    # Only its own session's entry can be the same as a task or a digest.
    scope = (new.kind, "" if new.kind in FACTS else new.session_id)
    peers = list(map(_memory, connection.execute(sql, scope)))
    kept, gone = _fitted(new, peers, {(old.id, old.text) for old in replacing})
    if kept.result != "full":
        _delete(gone, connection)
        _insert(kept.memory, connection)
    return kept


def _fitted(
    new: Memory, peers: list[Memory], replacing: set[tuple[str, str]]
) -> tuple[SaveResult, list[Memory]]:
    """What to store, and which entries of its kind make way for it."""
    replaced = [old for old in peers if (old.id, old.text) in replacing or new.kind == "task"]
    twins = [old for old in peers if new.kind in FACTS and restates(new.text, old.text)]
    if gone := [*replaced, *twins]:
        importance = max(old.importance for old in ([new] if replaced else [new, *twins]))
        uses = max(old.uses for old in gone)
        merged = replace(new, id=gone[0].id, importance=importance, uses=uses)
        return SaveResult(merged, "replaced" if replaced else "merged"), gone
    full = len(peers) >= CAPACITY[new.kind] and all(p.importance > new.importance for p in peers)
    return SaveResult(new, "full" if full else "added"), []


def _insert(memory: Memory, connection: sqlite3.Connection) -> None:
    """Past its kind's capacity the least important go, oldest first. A recall is worth a day."""
    row = [json.dumps(value) if isinstance(value, tuple) else value for value in astuple(memory)]
    added = connection.execute(f"INSERT INTO memories VALUES (NULL{', ?' * len(row)})", row)
    connection.execute(
        "INSERT INTO memory_words (rowid, keywords, words) VALUES (?, ?, ?)",
        (added.lastrowid, index_text(" ".join(memory.keywords)), index_text(memory.text)),
    )
    connection.execute(
        """DELETE FROM memories WHERE number IN (
            SELECT number FROM memories WHERE kind = ? AND id != ?
            ORDER BY importance DESC, updated_at + min(uses, ?) * 86400 DESC, number DESC
            LIMIT -1 OFFSET ?)""",
        (memory.kind, memory.id, _RECALLS_COUNTED, CAPACITY[memory.kind] - 1),
    )


def _delete(memories: Sequence[Memory], connection: sqlite3.Connection) -> None:
    keys = [(memory.id, memory.text) for memory in memories]
    connection.executemany("DELETE FROM memories WHERE id = ? AND text = ?", keys)


def _count_use(memories: Sequence[Memory], connection: sqlite3.Connection) -> None:
    ids = [(memory.id,) for memory in memories]
    connection.executemany("UPDATE memories SET uses = uses + 1 WHERE id = ?", ids)


def _memory(row: sqlite3.Row) -> Memory:
    return msgspec.convert({**dict(row), "keywords": json.loads(row["keywords"])}, Memory)


def _is_close(row: sqlite3.Row) -> bool:
    return "\x01" in row["in_keywords"] or len(set(_MARKED.findall(row["in_text"].lower()))) > 1
