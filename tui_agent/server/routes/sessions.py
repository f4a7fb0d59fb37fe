"""Listing, finding and starting sessions, and reading their status."""

from contextlib import suppress

from msgspec.structs import astuple

from tui_agent import __version__
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.costs import cost_text
from tui_agent.domain.messages import Usage
from tui_agent.domain.state import SessionState
from tui_agent.runtime.queries import Hit, SessionRow
from tui_agent.server.endpoint import Done, Endpoint, Fields, InSession
from tui_agent.server.sessions import NotFound, ServerSessions


class LiveRow(SessionRow, frozen=True):
    """`waiting` is the size of the inbox. `busy` is known only for the sessions open here."""

    busy: bool = False
    waiting: int = 0


async def sessions(server: ServerSessions, _: Fields) -> list[LiveRow]:
    """The project's sessions, the latest first."""
    waiting = await server.queries.inbox_sizes()

    def live(row: SessionRow) -> LiveRow:
        session = server.runtime.open_sessions.get(row.session_id)
        now = [bool(session and session.busy), waiting.get(row.session_id, 0)]
        return LiveRow(*astuple(row), *now)

    return list(map(live, await server.queries.listed()))


async def new_session(server: ServerSessions, _: Fields) -> Done:
    """Start a session."""
    return Done((await server.start()).id)


async def clear(server: ServerSessions, arguments: InSession) -> Done:
    """Go on in a new, empty session with the same mode and effort. The old one is kept.

    If the old one has a worktree, the new one gets a worktree of its own.
    """
    before = None
    if arguments.session_id:
        before = await server.state(arguments.session_id)
    else:
        with suppress(NotFound):  # The project may have no session yet.
            before = await server.state(None)
    return Done((await server.start(before)).id)


class Searching(Fields, frozen=True):
    q: str


async def search(server: ServerSessions, arguments: Searching) -> list[Hit]:
    """Search the messages of all the project's sessions."""
    async with server.queries.archive() as archive:
        return await archive.search(arguments.q)


class Agent(Fields, frozen=True):
    id: str
    name: str
    busy: bool
    queued: list[str]
    task_id: str


class Standing(Fields, frozen=True):
    session_id: str
    title: str
    model: str
    mode: str
    busy: bool
    outcome: str | None
    queued: list[str]
    agents: list[Agent]
    usage: Usage
    cost_text: str
    seq: int
    badges: dict[str, str]
    warnings: list[str]


class Status(Fields, frozen=True):
    version: str
    project: str
    model: str
    session: Standing | None


async def status(server: ServerSessions, arguments: InSession) -> Status:
    """The server, and the session if there is one yet."""
    runtime, standing = server.runtime, None
    try:
        standing = _session_status(server, await server.state(arguments.session_id))
    except NotFound:
        if arguments.session_id:
            raise
    return Status(__version__, str(runtime.project.root), runtime.default_model, standing)


def _session_status(server: ServerSessions, state: SessionState) -> Standing:
    session, agents = server.runtime.open_sessions.get(state.session_id), state.agents.values()
    return Standing(
        state.session_id,
        state.title,
        state.model,
        state.mode,
        bool(session and session.busy),
        state.root.outcome,
        _queued(state.root),
        [
            Agent(
                each.spec.id,
                each.spec.name,
                bool(session) and each.busy,
                _queued(each),
                each.spec.task_id,
            )
            for each in agents
        ],
        state.usage,
        cost_text(agents),
        state.seq,
        dict(session.badges) if session else {},
        list(session.warnings) if session else [],
    )


def _queued(agent: AgentState) -> list[str]:
    return [each.message.text for each in agent.queue.values() if each.message.source == "user"]


ENDPOINTS = [
    Endpoint("GET", "/sessions", sessions),
    Endpoint("POST", "/sessions", new_session),
    Endpoint("POST", "/clear", clear),
    Endpoint("GET", "/search", search),
    Endpoint("GET", "/status", status),
]
