"""Finding and reading messages without opening their sessions."""

import sqlite3
from collections.abc import Sequence

from tui_agent.domain.base import Data
from tui_agent.domain.text import one_line
from tui_agent.store.database import Database
from tui_agent.store.words import SearchQuery, original_text

_ROLES = {"InputTaken": "user", "ReplyReceived": "assistant", "ToolFinished": "tool"}
_BEFORE, _LENGTH = 24, 200
_COLUMNS = """
    messages.words, events.seq, events.at, events.agent_id, events.type, events.session_id,
    CASE events.type WHEN 'InputTaken' THEN json_extract(events.payload, '$.message.source') END
    AS source
"""


class Hit(Data, frozen=True):
    """A message that a search found.

    `seq` is the message's event. `role` is user, runtime, assistant or tool.
    """

    session_id: str
    title: str
    cwd: str
    agent_id: str
    seq: int
    at: float
    role: str
    snippet: str


async def search_messages(database: Database, query: SearchQuery, limit: int) -> list[Hit]:
    """Find messages, the latest first. Punctuation must match too, unless no message has it."""
    if not query.terms:
        return []
    rows = await _find_matches(database, query.exact_match, query.literals, limit)
    if not rows and query.match and query.literals:
        rows = await _find_matches(database, query.match, [], limit)
    return [
        Hit(
            **{name: row[name] for name in ("session_id", "title", "cwd", "agent_id", "seq", "at")},
            role=_role(row),
            snippet=one_line(query.excerpt(original_text(row["words"]), _BEFORE, _LENGTH), _LENGTH),
        )
        for row in rows
    ]


async def read_messages(
    database: Database, session_id: str, agent_id: str, *, up_to: int, count: int
) -> list[tuple[str, str]]:
    """The role and text of an agent's last few messages, in order."""
    rows = await database.fetch(
        f"""SELECT {_COLUMNS} FROM events CROSS JOIN messages ON messages.rowid = events.seq
        WHERE events.session_id = ? AND agent_id = ? AND seq <= ? ORDER BY seq DESC LIMIT ?""",
        (session_id, agent_id, up_to, count),
    )
    return [(_role(row), original_text(row["words"])) for row in reversed(rows)]


async def _find_matches(
    database: Database, match: str, literals: Sequence[str], limit: int
) -> list[sqlite3.Row]:
    conditions = ["messages MATCH ?"] * bool(match) + ["words LIKE ? ESCAPE '\\'"] * len(literals)
    return await database.fetch(
        f"""SELECT {_COLUMNS}, title, cwd FROM messages
        CROSS JOIN events ON events.seq = messages.rowid
        CROSS JOIN sessions ON sessions.session_id = events.session_id
        WHERE {" AND ".join(conditions)} ORDER BY messages.rowid DESC LIMIT ?""",
        (*filter(None, [match]), *literals, limit),
    )


def _role(row: sqlite3.Row) -> str:
    return str(row["source"] or _ROLES[row["type"]])
