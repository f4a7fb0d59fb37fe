import sqlite3

import pytest

from tests.support.history import exchange, opening
from tui_agent.config.resources import modules_in
from tui_agent.domain.errors import StoreError
from tui_agent.domain.events.agent import ReplyReceived
from tui_agent.domain.events.session import ModelChanged
from tui_agent.domain.messages import AssistantMessage, ToolCall
from tui_agent.store.journal import Journal
from tui_agent.store.sessions import list_sessions

TABLES = [table for each in modules_in("tui_agent.store.projections") for table in each.TABLES]


async def projections(log):
    return {
        t: [tuple(row) for row in await log.database.fetch(f"SELECT * FROM {t}")] for t in TABLES
    }


async def test_replaying_the_log_gives_the_same_projections(log):
    await log.append("a", opening("First") + exchange("one"))
    await log.append("b", opening("Second") + exchange("two", cost=None))
    await log.append("a", [ModelChanged("openai/other"), *exchange("three")])
    before = await projections(log)
    await log.database.fetch("UPDATE sessions SET title = 'wrong', prompts = 9")

    assert await log.rebuild() == 16
    assert await projections(log) == before
    rows = [(row.title, row.prompts, row.cost) for row in await list_sessions(log.database)]
    assert rows == [("First", 2, 0.5), ("Second", 1, None)]


async def test_a_loaded_journal_equals_the_live_one_even_with_lone_surrogates(log):
    live, loaded = Journal(log, "a"), Journal(log, "a")
    call = ToolCall("c1", "bash", {"\udcff": ["\ud83d"]})
    await live.record(*opening("caf\udce9"), *exchange("a\ud83d\x00\u2028b"))
    await live.record(ReplyReceived("root", AssistantMessage((call,))))
    await loaded.load()

    assert loaded.state.agents == live.state.agents
    assert loaded.state.title == live.state.title == "caf\ufffd"
    assert loaded.state.root.history[0].text == "a\ufffd\x00\u2028b"


async def test_an_event_is_not_stored_when_its_projection_fails(log):
    await log.append("a", opening("First"))
    with pytest.raises(StoreError) as raised:
        await log.append("a", exchange("lost") + opening("Started twice"))

    assert isinstance(raised.value.__cause__, sqlite3.IntegrityError)
    assert len(await log.read("a")) == 3
    assert await list_sessions(log.database) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("version = 2", "newer tui-agent"),
        ("type = 'NotInventedYet'", "newer tui-agent"),
        ("payload = '{\"title\": '", "SessionRenamed event is damaged"),
    ],
)
async def test_an_unreadable_event_is_named_and_spoils_nothing_else(log, change, message):
    await log.append("a", opening("First") + exchange("one"))
    await log.append("b", opening("Second"))
    await log.database.fetch(f"UPDATE events SET {change} WHERE seq = 3")

    for reading in (log.read("a"), log.rebuild()):
        with pytest.raises(StoreError, match=message):
            await reading
    assert len(await log.read("b")) == 3
    assert [row.title for row in await list_sessions(log.database)] == ["First"]
