import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.history import exchange, opening
from tui_agent.config.paths import Project
from tui_agent.domain.errors import StoreError
from tui_agent.store.database import MIGRATIONS, Database


@pytest.fixture
def migrations_with(tmp_path):
    def add(script):
        folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
        (folder / "0099_later.sql").write_text(script)
        return folder

    return add


async def test_a_migration_applies_on_top_of_stored_sessions(log, migrations_with):
    await log.append("a", opening("Kept") + exchange("one"))
    later = migrations_with("CREATE TABLE titles AS SELECT title FROM sessions; -- no newline")

    migrated = await Database.open(log.database.path, later)
    titles = await migrated.fetch("SELECT title FROM titles")
    await migrated.close()

    assert [row["title"] for row in titles] == ["Kept"]
    with pytest.raises(StoreError, match="newer tui-agent"):
        await Database.open(log.database.path)


async def test_a_failed_migration_leaves_the_file_as_it_was(log, migrations_with):
    await log.append("a", opening("Kept"))
    with pytest.raises(StoreError, match="Nothing was deleted"):
        await Database.open(log.database.path, migrations_with("DROP TABLE events;\nNONSENSE;\n"))

    assert len(await log.read("a")) == 3


async def test_many_openers_of_a_new_file_all_succeed(tmp_path):
    for attempt in range(5):
        opening_it = (Database.open(tmp_path / f"{attempt}.db") for _ in range(6))
        opened = await asyncio.gather(*opening_it, return_exceptions=True)
        await asyncio.gather(*(each.close() for each in opened if isinstance(each, Database)))
        assert [each for each in opened if not isinstance(each, Database)] == []


async def test_only_a_full_disk_is_answered_with_freeing_space(log, tmp_path):
    (tmp_path / "full-stack").touch()
    with pytest.raises(StoreError, match="Check the file"):
        await Database.open(tmp_path / "full-stack" / "sessions.db")

    await log.database.fetch("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match="Free some disk space"):
        await log.append("a", opening("x" * 100_000))


def test_a_damaged_file_is_named_and_left_alone(cli, repo):
    path = Project.at(repo).database
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"not a database" * 100)

    ran = cli("sessions", "list")

    assert (ran.status, str(path) in ran.err, "move it aside" in ran.err) == (1, True, True)
    assert path.read_bytes() == b"not a database" * 100


def test_a_newer_file_is_refused_and_left_alone(cli, repo):
    path = Project.at(repo).database
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 9999")
    before = path.read_bytes()

    assert "newer tui-agent" in cli("sessions", "list").err
    assert path.read_bytes() == before
