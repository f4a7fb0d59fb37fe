"""Finding a project's sessions."""

import msgspec

from tui_agent.domain.base import Data
from tui_agent.domain.errors import ConfigError
from tui_agent.store.database import Database
from tui_agent.store.leases import session_lease


class SessionRow(Data, frozen=True):
    session_id: str
    title: str
    model: str
    cwd: str
    created_at: float
    updated_at: float
    prompts: int
    cost: float | None
    print_run: bool = False  # `--print` began it, and the user has not gone on with it.
    worktree: bool = False  # It works in a worktree of its own.


_IS_PRINT_RUN = """
    CASE WHEN (
        SELECT json_extract(payload, '$.print_run') FROM events
        WHERE events.session_id = sessions.session_id ORDER BY seq LIMIT 1
    ) THEN NOT EXISTS (
        SELECT 1 FROM events WHERE events.session_id = sessions.session_id
        AND agent_id IS NULL AND type = 'SessionAttended'
    ) END
"""
_HAS_WORKTREE = """(
    SELECT json_extract(payload, '$.spec.session_worktree') FROM events
    WHERE events.session_id = sessions.session_id AND type = 'AgentCreated' ORDER BY seq LIMIT 1
)"""
_HAS_PLAN = "SELECT 1 FROM events WHERE session_id = ? AND type = 'PlanRevised' LIMIT 1"


async def list_sessions(database: Database) -> list[SessionRow]:
    """List the sessions, the latest first, leaving out those that hold nothing to come back to.

    That is a prompt, a plan, a critique, work in its own workspace, or a change from Review that
    the user may want to undo.
    """
    rows = await database.fetch(
        f"SELECT *, {_IS_PRINT_RUN} AS print_run, {_HAS_WORKTREE} AS worktree "
        "FROM sessions WHERE prompts > 0 OR EXISTS ("
        "SELECT 1 FROM events WHERE events.session_id = sessions.session_id "
        "AND type IN ('CheckoutEditEnded', 'CritiqueFinished', 'OwnWorkChanged', 'PlanRevised')) "
        "ORDER BY updated_at DESC"
    )
    fields = (
        dict(row, print_run=bool(row["print_run"]), worktree=bool(row["worktree"])) for row in rows
    )
    return [msgspec.convert(each, SessionRow) for each in fields]


async def find_session(database: Database, prefix: str | None) -> str:
    """The id that starts with `prefix`, or for None that of the latest session with a prompt.

    A plan counts as a prompt. A session that only holds a review counts if there is no other.
    """
    if prefix is None:
        if sessions := await list_sessions(database):
            for row in sessions:
                if row.prompts or await database.fetch(_HAS_PLAN, (row.session_id,)):
                    return row.session_id
            return sessions[0].session_id
        raise ConfigError("This project has no session yet. Start one with `tui-agent`.")
    rows = await database.fetch(
        "SELECT session_id FROM sessions WHERE substr(session_id, 1, ?) = ?", (len(prefix), prefix)
    )
    if len(rows) != 1:
        problem = "Several sessions start with" if rows else "This project has no session"
        raise ConfigError(f"{problem} {prefix!r}. `tui-agent sessions list` shows the ids.")
    return str(rows[0]["session_id"])


async def has_worktree(database: Database, session_id: str) -> bool:
    rows = await database.fetch(
        f"SELECT 1 FROM sessions WHERE session_id = ? AND {_HAS_WORKTREE}", (session_id,)
    )
    return bool(rows)


async def known_sessions(database: Database) -> set[str]:
    """The ids of all sessions that this project ever had, including deleted ones.

    A deleted session still has its row in the table of leases.
    """
    prefix = session_lease("")
    rows = await database.fetch(
        "SELECT session_id FROM sessions "
        "UNION SELECT substr(name, ?) FROM leases WHERE name LIKE ?",
        (len(prefix) + 1, f"{prefix}%"),
    )
    return {row[0] for row in rows}
