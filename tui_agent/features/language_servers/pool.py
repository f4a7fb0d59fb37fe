"""The language servers of a runtime: few at a time, started on demand and stopped when idle."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from tui_agent.config.sections.language_servers import LanguageServerSettings
from tui_agent.features.language_servers.catalogue import Catalogue, Installed, ServerKey
from tui_agent.features.language_servers.disk_state import DiskState, read_disk_state
from tui_agent.features.language_servers.errors import RequestRefused, ServerFailed
from tui_agent.features.language_servers.launching import Launcher
from tui_agent.features.language_servers.server import LanguageServer, load_client
from tui_agent.features.language_servers.trust import REQUEST
from tui_agent.process.sandbox import find_sandbox
from tui_agent.session.runtime_context import RuntimeContext

MAX_ALIVE = 3
MAX_FAILURES = 3


class ServerPool:
    def __init__(self, runtime: RuntimeContext) -> None:
        self.settings = runtime.settings[LanguageServerSettings]
        self.catalogue = Catalogue(self.settings)
        self.problems: dict[str, str] = {}  # How each server last failed, until it works again.
        self.on_give_up: list[Callable[[str], None]] = []
        self._runtime = runtime
        self._launcher = Launcher(runtime.project.root, runtime.sandbox_settings)
        self._alive: dict[ServerKey, LanguageServer] = {}  # The one used longest ago comes first.
        self._in_use: set[ServerKey] = set()
        self._released = asyncio.Event()
        self._idle_timers: dict[ServerKey, asyncio.TimerHandle] = {}
        self._failures = Counter[str]()
        self._starting: dict[ServerKey, asyncio.Task[DiskState]] = {}

    @property
    def trusted(self) -> bool:
        return self._runtime.trust.allows(REQUEST)

    @property
    def running(self) -> list[LanguageServer]:
        return [server for server in self._alive.values() if not server.ended]

    def has_given_up(self, name: str) -> bool:
        return self._failures[name] >= MAX_FAILURES

    def installed_for(self, workspace: Path, name: str) -> Installed | None:
        if not self.catalogue.kinds_for(name):
            return None
        return self.catalogue.find(workspace, name, self._search_path(workspace))

    async def usable_for(self, workspace: Path, names: Iterable[str]) -> dict[str, Installed]:
        """The server that may be started for each of these files, where there is one."""

        def find() -> dict[str, Installed]:
            if not self.trusted or isinstance(find_sandbox(), str):
                return {}
            path = self._search_path(workspace)
            found = ((name, self.catalogue.find(workspace, name, path)) for name in sources)
            return {n: each for n, each in found if each and not self.has_given_up(each.kind.name)}

        sources = [name for name in names if self.catalogue.kinds_for(name)]
        return await asyncio.to_thread(find) if sources else {}

    async def any_usable(self, workspace: Path, names: Iterable[str] = ()) -> bool:
        """Whether there is a server for one of these files, or for the project's main languages."""
        samples = await asyncio.to_thread(list[str], self.catalogue.sample_files(workspace))
        return bool(await self.usable_for(workspace, [*names, *samples]))

    async def warm_up(self, workspace: Path) -> None:
        if await self.any_usable(workspace):
            await load_client()

    async def read_disk(self, workspace: Path) -> DiskState:
        return await asyncio.to_thread(read_disk_state, workspace, self.catalogue.extensions)

    async def disk_known_to(self, installed: Installed, workspace: Path) -> DiskState:
        """What a server last heard of the files. It is started, even if the caller gives up."""

        async def start() -> DiskState:
            async with self.use(installed, workspace, await self.read_disk(workspace)) as server:
                return server.disk

        key = installed.key
        if server := self._alive.get(key):
            return server.disk
        if not (task := self._starting.get(key)):
            self._starting[key] = task = asyncio.create_task(start())
            task.add_done_callback(lambda _: self._starting.pop(key))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([task])
        if task.cancelled():
            raise ServerFailed("It was stopped.")
        return task.result()

    @asynccontextmanager
    async def use(
        self, installed: Installed, workspace: Path, disk: DiskState
    ) -> AsyncIterator[LanguageServer]:
        """Have a server to oneself, which knows the files as they are in `disk`."""
        name, key = installed.kind.name, installed.key
        while key in self._in_use or len(self._in_use) >= MAX_ALIVE:
            self._released.clear()
            await self._released.wait()
        server = self._take(installed, workspace, disk)
        self._in_use.add(key)
        try:
            try:
                await server.catch_up(disk)
                yield server
            except (LookupError, TypeError, AttributeError, ValueError) as error:
                raise ServerFailed(f"Its answer is not as the protocol says: {error!r}.") from None
        except ServerFailed as failure:
            if self._alive.get(key) is server:  # Otherwise we stopped it ourselves.
                self._failed(key, failure)
            raise
        else:
            self.problems.pop(name, None)
            del self._failures[name]
        finally:
            self._in_use.remove(key)
            self._released.set()
            if key in self._alive:
                loop = asyncio.get_running_loop()
                self._idle_timers[key] = loop.call_later(self.settings.idle, self._stop, key)

    async def stop_all(self) -> None:
        """Stop every server, and give those that failed another chance."""
        connections = [server.connection for server in self._alive.values() if server.connection]
        for task in self._starting.values():
            task.cancel()
        for key in list(self._alive):
            self._stop(key)
        self._failures.clear()
        self.problems.clear()
        await asyncio.gather(*(connection.exited() for connection in connections))

    def _search_path(self, workspace: Path) -> str:
        return self._launcher.environment(workspace).get("PATH", os.defpath)

    def _take(self, installed: Installed, workspace: Path, disk: DiskState) -> LanguageServer:
        key = installed.key
        self._cancel_idle_timer(key)
        server = self._alive.get(key)
        # Servers do not notice that packages were installed or removed.
        if server and (
            server.ended or (server.installed, server.disk.packages) != (installed, disk.packages)
        ):
            self._stop(key)
        if key not in self._alive:
            sandbox = find_sandbox()
            if isinstance(sandbox, str) or self.has_given_up(key[0]):
                raise ServerFailed("It is not started.")
            if len(self._alive) >= MAX_ALIVE:
                self._stop(next(other for other in self._alive if other not in self._in_use))
            spawn = partial(self._launcher.spawn, sandbox, installed, workspace)
            self._alive[key] = LanguageServer(installed, workspace, disk, spawn)
        self._alive[key] = self._alive.pop(key)
        return self._alive[key]

    def _failed(self, key: ServerKey, failure: ServerFailed) -> None:
        name = key[0]
        self.problems[name] = str(failure)
        if isinstance(failure, RequestRefused):
            return
        self._stop(key)
        self._failures[name] += 1
        for tell in self.on_give_up if self._failures[name] == MAX_FAILURES else ():
            tell(f"The language server {name} is off until /lsp restart. {failure}")

    def _stop(self, key: ServerKey) -> None:
        self._cancel_idle_timer(key)
        self._alive.pop(key).stop()

    def _cancel_idle_timer(self, key: ServerKey) -> None:
        if timer := self._idle_timers.pop(key, None):
            timer.cancel()
