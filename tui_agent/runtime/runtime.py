"""The embedded runtime: one project, and the sessions that are open in it."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from typing import Self

from msgspec.structs import replace

from tui_agent.config.paths import Project, starting_folder
from tui_agent.config.sections.models import ModelSettings
from tui_agent.config.settings import Settings
from tui_agent.config.sources import LoadedFiles
from tui_agent.config.trust import Trust
from tui_agent.domain.base import new_id
from tui_agent.features.plugins.loading import installed_plugins, load_plugins
from tui_agent.features.shared import SharedServices
from tui_agent.git.apply_journal import ApplyJournal
from tui_agent.git.repository import Repository
from tui_agent.providers.debug_log import LoggedModels
from tui_agent.providers.models import Models
from tui_agent.runtime.session import Session
from tui_agent.runtime.takeover import request_takeover
from tui_agent.runtime.worktree import in_worktree
from tui_agent.session.options import Options
from tui_agent.session.runtime_context import RuntimeContext
from tui_agent.store.database import Database
from tui_agent.store.leases import LeaseHeld, Leases
from tui_agent.store.log import EventLog
from tui_agent.store.sessions import find_session, has_worktree


class Runtime:
    """Use it with `async with`: an unclosed database would keep the process from ending."""

    context: RuntimeContext
    shared: SharedServices

    def __init__(self, options: Options | None = None) -> None:
        self._options = options or Options()
        self._sessions: dict[str, Session] = {}
        self._opening = asyncio.Lock()
        self.on_open: list[Callable[[Session], None]] = []
        self.surfaces = AsyncExitStack()  # Unwound first, while the sessions are still open.

    async def __aenter__(self) -> Self:
        options = self._options
        project = Project.at(starting_folder(options.cwd))
        # A half-made change may include the settings. The first session tells how it ended.
        await ApplyJournal(project).recover()
        settings = await asyncio.to_thread(Settings.load, project, trusted=options.trust)
        trust, sources = Trust(project, everything=options.trust), LoadedFiles()
        await asyncio.to_thread(installed_plugins)  # Cached. Their set-up stays on this thread.
        plugins = load_plugins(project, sources, trust, options.plugins)
        providers = {**plugins.providers, **options.providers}
        models = (LoggedModels if options.debug else Models)(settings[ModelSettings], providers)
        async with AsyncExitStack() as cleanup:
            database = await Database.open(project.database)
            cleanup.push_async_callback(database.close)
            cleanup.push_async_callback(models.close)
            self.context = RuntimeContext(
                options,
                project,
                trust,
                settings,
                EventLog(database),
                await cleanup.enter_async_context(Leases(database)),
                models,
                Repository(project.root, project.data_dir / "git"),
                cleanup.pop_all(),
                sources,
            )
        self.shared = SharedServices(self.context, plugins)
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self.context.cleanup:
            await self.surfaces.aclose()
            await asyncio.gather(*map(self.close_session, list(self._sessions)))

    @property
    def project(self) -> Project:
        return self.context.project

    @property
    def settings(self) -> Settings:
        return self.context.settings

    @property
    def default_model(self) -> str:
        return self.context.default_model

    @property
    def sandbox_mode(self) -> str:
        return self.context.sandbox_mode

    def context_window(self, model: str) -> int:
        return self.context.models.context_window(model)

    async def warm_up(self, model: str) -> None:
        """Load the model's client, so that the first prompt does not wait for it."""
        await self.context.models.warm_up(model)

    @property
    def open_sessions(self) -> Mapping[str, Session]:
        return self._sessions

    async def new_session(
        self, options: Options | None = None, *, worktree: bool = False
    ) -> Session:
        """`options` replace the runtime's for this session, but for `trust` and `providers`.

        With `worktree`, here or in the options, the session works in a workspace of its own.
        """
        return await self._open(new_id(), options, worktree or (options or self._options).worktree)

    async def resume(
        self, session_id: str | None = None, options: Options | None = None
    ) -> Session:
        """Open the session whose id starts with `session_id`, or the latest.

        One that is open already keeps the options that it has. An idle one is taken over from
        `tui-agent serve`.
        """
        found = await find_session(self.context.log.database, session_id)
        try:
            return await self._open(found, options)
        except LeaseHeld:
            await request_takeover(self.context.project, found)
            return await self._open(found, options)

    async def close_session(self, session_id: str) -> None:
        if session := self._sessions.pop(session_id, None):
            await session._close()

    async def close_if_idle(self, session_id: str) -> None:
        """Close a session, unless that would end anything."""
        async with self._opening:
            if (session := self._sessions.get(session_id)) and session.can_close:
                await self.close_session(session_id)

    async def reload(self) -> None:
        """Close every session, and read the settings and what is trusted afresh."""
        await self.__aexit__()
        await self.__aenter__()

    async def _open(
        self, session_id: str, options: Options | None, worktree: bool = False
    ) -> Session:
        async with self._opening:
            if session_id not in self._sessions:
                context = self.context
                if options:
                    project = context.project._replace(cwd=options.cwd.resolve())
                    context = replace(context, options=options, project=project)
                if worktree or await has_worktree(context.log.database, session_id):
                    context = in_worktree(context, self.shared, session_id)
                session = await Session._open(context, self.shared, session_id)
                self._sessions[session_id] = session
                for tell in self.on_open:
                    tell(session)
            return self._sessions[session_id]
