import pytest

from tui_agent.store.database import Database
from tui_agent.store.log import EventLog


@pytest.fixture
async def log(tmp_path):
    database = await Database.open(tmp_path / "sessions.db")
    yield EventLog(database)
    await database.close()
