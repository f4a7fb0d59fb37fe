"""The servers of one process, which its sessions and their children share."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from tui_agent.domain.errors import Refusal
from tui_agent.features.mcp.discovery import DiscoveredServer
from tui_agent.features.mcp.names import prefix_of
from tui_agent.features.mcp.server import McpServer


class ServerPool:
    """All the MCP servers of this process."""

    def __init__(self, root: Path) -> None:
        self.listeners: list[Callable[[], None]] = []
        self.loaded = False
        self._root = root
        # By prefix: `a.b` and `a_b` cannot both be served.
        self._servers: dict[str, McpServer] = {}

    def __iter__(self) -> Iterator[McpServer]:
        return iter([server for _, server in sorted(self._servers.items())])

    def get(self, name: str) -> McpServer | None:
        return self._servers.get(prefix_of(name))

    def named(self, name: str) -> McpServer:
        if server := self.get(name):
            return server
        known = ", ".join(each.name for each in self) or "none"
        raise Refusal(f"There is no MCP server named {name!r}. The servers are: {known}.")

    async def load(
        self, configured: Mapping[str, DiscoveredServer], disabled: Collection[str]
    ) -> None:
        """Bring the servers into line with the files. One that has not changed keeps running."""
        self.loaded = True
        for server in self:
            if server.found.file and configured.get(server.name) != server.found:
                await self.remove(server)
        for name, found in reversed([*configured.items()]):
            if not self.get(name):
                self.add(found, start=found.definition.enabled and name not in disabled)

    def add(self, found: DiscoveredServer, *, start: bool = True) -> McpServer:
        name = found.definition.name
        self.require_free(name)
        server = McpServer(found, self._root, self._root, self._changed)
        self._servers[prefix_of(name)] = server
        if start and not found.withheld:
            server.start()
        return server

    def require_free(self, name: str) -> None:
        if taken := self.get(name):
            raise Refusal(f"There is a server named {taken.name} already.")

    async def remove(self, server: McpServer) -> None:
        self._servers.pop(prefix_of(server.name), None)
        await server.stop()

    async def settled(self, seconds: float | None = None) -> None:
        """Wait until no server is still connecting, or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for server in self:
                    await server.settled()

    async def release(self, workspace: Path) -> None:
        await asyncio.gather(*(server.release(workspace) for server in self))

    async def close(self) -> None:
        await asyncio.gather(*(server.stop() for server in self))

    def _changed(self) -> None:
        for listener in self.listeners:
            listener()
