"""The parts of features that all the sessions of one runtime share."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

from tui_agent.config.paths import data_dir
from tui_agent.config.sections.checks import CheckSettings
from tui_agent.features.mcp.servers import ServerPool
from tui_agent.features.memory.store import MemoryStore
from tui_agent.features.orchestration.checks.queue import CheckQueue
from tui_agent.features.plugins.api import Additions
from tui_agent.features.schedule.clock import Clock
from tui_agent.git.worktrees import Worktrees
from tui_agent.session.runtime_context import RuntimeContext

if TYPE_CHECKING:
    from tui_agent.features.language_servers import pool
    from tui_agent.features.orchestration.checks.cluster.connection import Cluster


class SharedServices:
    """Those that need closing are made on first use, and closed with the runtime."""

    def __init__(self, runtime: RuntimeContext, plugins: Additions) -> None:
        self._runtime = runtime
        self.plugins = plugins
        self.clock = Clock()
        # A TUI that is also serving starts a second scheduler, which only waits for this.
        self.scheduler_lock = asyncio.Lock()

    @cached_property
    def mcp_servers(self) -> ServerPool:
        servers = ServerPool(self._runtime.project.root)
        self._runtime.cleanup.push_async_callback(servers.close)
        return servers

    @cached_property
    def language_servers(self) -> "pool.ServerPool":
        from tui_agent.features.language_servers import pool

        servers = pool.ServerPool(self._runtime)
        self._runtime.cleanup.push_async_callback(servers.stop_all)
        return servers

    @cached_property
    def memory(self) -> MemoryStore:
        store = MemoryStore(self._runtime.log.database, data_dir() / "memory.db")
        self._runtime.cleanup.push_async_callback(store.close)
        return store

    @cached_property
    def checks(self) -> CheckQueue:
        return CheckQueue(self._runtime.settings[CheckSettings].at_once)

    @cached_property
    def cluster(self) -> "Cluster | None":
        if not (settings := self._runtime.settings[CheckSettings]).cluster:
            return None
        from tui_agent.features.orchestration.checks.cluster.connection import Cluster

        cluster = Cluster(settings)
        self._runtime.cleanup.push_async_callback(cluster.close)
        return cluster

    @cached_property
    def worktrees(self) -> Worktrees:
        worktrees = Worktrees(self._runtime.repository, *self._runtime.project.all_worktrees)
        self._runtime.cleanup.push_async_callback(worktrees.aclose)
        return worktrees
