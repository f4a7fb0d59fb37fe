"""Erasing a deleted session from the database's files and the project's data folder."""

import asyncio
import json
import re
import shutil
import sqlite3
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from tui_agent.config.paths import OUTPUT, PASTED_IMAGES, PROMPT_HISTORY
from tui_agent.config.resources import modules_in
from tui_agent.config.writing import write_atomically
from tui_agent.domain.errors import StoreError
from tui_agent.store.database import Database

_ATTACHMENT = re.compile(r"/attachments/([0-9a-f]{16})/")
_PROMPTS = (
    "SELECT trim(json_extract(payload, '$.input.message.text'), char(9, 10, 13, 32)) FROM events "
    "WHERE type = 'InputQueued' AND session_id {} ?1"
)


async def erase_session(database: Database, session_id: str) -> list[str]:
    """Erase a session whose lease the caller holds. Return warnings about anything that remains."""
    folder = database.path.parent
    only_its_own = f"{_PROMPTS.format('=')} EXCEPT {_PROMPTS.format('!=')}"
    prompts = {row[0] for row in await database.fetch(only_its_own, (session_id,))}
    _forget_prompts(folder / PROMPT_HISTORY, prompts)
    for image in (folder / PASTED_IMAGES).glob("*"):
        if any(f"[image {image.stem}]" in text for text in prompts):
            image.unlink(missing_ok=True)
    (folder / "drafts" / session_id).unlink(missing_ok=True)
    (folder / "inventories" / f"{session_id}.json").unlink(missing_ok=True)
    await _remove_attachments(database, session_id)
    await asyncio.to_thread(shutil.rmtree, folder / OUTPUT / session_id, ignore_errors=True)
    await database.transact(lambda connection: _delete_rows(connection, session_id))
    return await erase_deleted_rows(database)


async def erase_deleted_rows(database: Database) -> list[str]:
    """Overwrite what is left of deleted rows, and return a warning if that fails.

    A deleted row lingers in the search indexes, in free pages and in the write-ahead log.
    """
    try:
        for index in ("messages", "memory_words"):
            await database.fetch(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
        await database.fetch("VACUUM")
        busy = (await database.fetch("PRAGMA wal_checkpoint(TRUNCATE)"))[0][0]
        cause = "Another program is reading it." if busy else ""
    except StoreError as error:
        cause = str(error.__cause__)
    later = f"Deleted words may remain in {database.path} until `tui-agent gc` runs."
    return [f"{later} {cause}"] if cause else []


async def _remove_attachments(database: Database, session_id: str) -> None:
    """Remove the files from chats that only this session names. Each has a folder of its own."""
    if not (folder := database.path.parent / "attachments").exists():
        return
    own, shared = set[str](), set[str]()
    naming = "SELECT session_id, payload FROM events WHERE instr(payload, '/attachments/')"
    for owner, payload in await database.fetch(naming):
        (own if owner == session_id else shared).update(_ATTACHMENT.findall(payload))
    for name in own - shared:
        await asyncio.to_thread(shutil.rmtree, folder / name, ignore_errors=True)


def _delete_rows(connection: sqlite3.Connection, session_id: str) -> None:
    projections = modules_in("tui_agent.store.projections")
    for table in ("events", *(table for each in projections for table in each.TABLES)):
        connection.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))


def _forget_prompts(history: Path, prompts: Collection[str]) -> None:
    def is_forgotten(line: bytes) -> bool:
        with suppress(ValueError):
            return str(json.loads(line)).strip() in prompts
        return False

    with suppress(FileNotFoundError):
        rows = history.read_bytes().splitlines(keepends=True)
        if (kept := [row for row in rows if not is_forgotten(row)]) != rows:
            write_atomically(history, b"".join(kept))
