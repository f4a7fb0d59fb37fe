"""Bringing a SQLite file up to date, and explaining why one cannot be used."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tui_agent.domain.errors import StoreError as StoreError

BUSY_SECONDS = 30
LOCK_FILE = "migration.lock"


@contextmanager
def translate_db_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        full = "disk is full" in str(error) or "No space" in str(error)
        remedy = "Free some disk space" if full else "Check the file, or move it aside"
        if "database is locked" in str(error):
            remedy = "Another program is writing to it: if that one is suspended, resume it"
        raise StoreError(
            f"Cannot use the database {path}: {error}. {remedy}, then try again. "
            "Nothing was deleted."
        ) from error


def migrate(path: Path, migrations: Path) -> None:
    """Apply the numbered scripts that the file lacks, all in one transaction."""
    scripts = {int(script.name[:4]): script for script in sorted(migrations.glob("*.sql"))}
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
        if _version(connection) == max(scripts):
            return
        with _lock_folder(path.parent):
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
def _lock_folder(folder: Path) -> Iterator[None]:
    """Hold an exclusive lock on the database's folder.

    Two processes that switch a new file to WAL at once can fail without waiting their turn.
    """
    with (folder / LOCK_FILE).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _statements(script: str) -> Iterator[str]:
    """Split a script into statements, since `executescript` would commit the open transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement  # The last one may lack its semicolon, or end in a comment without a newline.
