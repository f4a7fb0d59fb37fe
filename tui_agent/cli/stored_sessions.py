"""Opening this project's log for a subcommand, without starting any agent."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tui_agent.config.paths import Project, starting_folder
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.state import SessionState
from tui_agent.git.repository import Repository
from tui_agent.store.database import Database
from tui_agent.store.journal import Journal
from tui_agent.store.log import EventLog
from tui_agent.store.sessions import find_session, known_sessions

T = TypeVar("T")


def with_log(use: Callable[[EventLog], Awaitable[T]]) -> T:
    async def run() -> T:
        database = await Database.open(Project.at(starting_folder()).database)
        try:
            return await use(EventLog(database))
        finally:
            await database.close()

    return asyncio.run(run())


def repository_of(project: Project) -> Repository:
    return Repository(project.root, project.data_dir / "git")


async def find_with_saved_work(log: EventLog, repository: Repository, prefix: str | None) -> str:
    """Like `find_session`. The whole id also finds work that outlived a session in 0.1.0."""
    try:
        return await find_session(log.database, prefix)
    except ConfigError:
        if (
            prefix
            and prefix in await known_sessions(log.database)
            and await (await repository.store()).refs(prefix)
        ):
            return prefix
        raise


async def stored_state(log: EventLog, session_id: str | None) -> SessionState:
    journal = Journal(log, await find_session(log.database, session_id))
    await journal.load()
    return journal.state
