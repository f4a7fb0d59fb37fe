"""One SQLite connection, with migrations and transactions."""

import asyncio
import fcntl
import sqlite3
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any

import aiosqlite

from tui_agent.domain.errors import Refusal

MIGRATIONS = Path(__file__).parent / "migrations"
BUSY_SECONDS = 30


class StoreError(Refusal):
    """The database cannot be read or written."""


class Database:
    def __init__(self, path: Path, connection: aiosqlite.Connection) -> None:
        self.path = path
        self._connection = connection
        self._turn = asyncio.Lock()

    @classmethod
    async def open(cls, path: Path, migrations: Path = MIGRATIONS) -> "Database":
        with explained(path):
            await asyncio.to_thread(_migrate, path, migrations)
            connection = await aiosqlite.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
            connection.row_factory = sqlite3.Row
            await connection.execute("PRAGMA synchronous = NORMAL")
        return cls(path, connection)

    async def close(self) -> None:
        await self._connection.close()

    async def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[sqlite3.Row]:
        async with self._turn:
            with explained(self.path):
                return list(await self._connection.execute_fetchall(sql, parameters))

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[aiosqlite.Connection]:
        async with self._turn:
            with explained(self.path):
                try:
                    await self._connection.execute("BEGIN IMMEDIATE")
                    yield self._connection
                    await self._connection.commit()
                except BaseException:
                    await self._connection.rollback()
                    raise


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        full = "full" in str(error) or "No space" in str(error)
        remedy = "Free some disk space" if full else "Check the file, or move it aside"
        raise StoreError(
            f"Cannot use the database {path}: {error}. {remedy}, then try again. "
            "Nothing was deleted."
        ) from error


def _migrate(path: Path, migrations: Path) -> None:
    """Apply the numbered scripts that the file lacks, all in one transaction."""
    scripts = {int(script.name[:4]): script for script in sorted(migrations.glob("*.sql"))}
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
        if _version(connection) == max(scripts):
            return
        with _alone_in(path.parent):
            found = _version(connection)  # Another process may have migrated while we waited.
            if found > max(scripts):
                raise StoreError(f"{path} was written by a newer tui-agent. Upgrade to open it.")
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("BEGIN IMMEDIATE")
            for number, script in scripts.items():
                if number > found:
                    for statement in _statements(script.read_text(encoding="utf-8")):
                        connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {max(scripts)}")
            connection.commit()


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Two processes that switch a new file to WAL at once can fail without waiting their turn."""
    with (folder / "migration.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the open transaction first."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
