"""One server: its state, and a connection that is made again when it is needed."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tui_agent.config.slow_imports import import_heavy
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.features.mcp.catalogue import ServerCatalogue
from tui_agent.features.mcp.discovery import DiscoveredServer
from tui_agent.features.mcp.errors import Disconnected, NeedsLogin, SessionExpired
from tui_agent.features.mcp.variables import VariableExpander
from tui_agent.features.mcp.workspace_paths import move_to_workspace, names_a_folder

if TYPE_CHECKING:
    from tui_agent.features.mcp.sdk.connection import McpConnection

ServerStatus = Literal["pending", "connected", "failed", "needs-auth", "disabled", "untrusted"]


class McpServer:
    """One MCP server's status and connection.

    With a `workspace` other than the `root`, it is a child's own copy of the server.
    """

    def __init__(
        self, found: DiscoveredServer, root: Path, workspace: Path, on_change: Callable[[], None]
    ) -> None:
        self.found, self.definition, self.name = found, found.definition, found.definition.name
        self.root = root
        self.status: ServerStatus = "untrusted" if found.withheld else "disabled"
        self.problem = ""
        # It outlasts a lost connection, so that the prompt's prefix stays as it is.
        self.catalogue = ServerCatalogue()
        self._workspace, self._on_change = workspace, on_change
        self._connection: McpConnection | None = None
        self._task: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._settled.set()
        self._copies: dict[Path, McpServer] = {}

    @property
    def summary(self) -> str:
        if self.status != "connected":
            return f"{self.status}. {self.problem}" if self.problem else self.status
        return ", ".join(["connected", *self.catalogue.counts()])

    @property
    def description(self) -> str:
        return "\n".join([f"{self.name}: {self.summary}", *self.catalogue.lines()])

    def start(self) -> None:
        """Connect in the background, in place of any earlier connection."""
        self._require_trust()
        earlier = self._cancel()
        self._task = asyncio.create_task(self._run(earlier), context=contextvars.Context())
        self._set_status("pending")

    async def settled(self) -> None:
        while self.status == "pending":
            await self._settled.wait()

    async def stop(self) -> None:
        self.catalogue = ServerCatalogue()
        self._set_status("untrusted" if self.found.withheld else "disabled")
        copies = [self.release(workspace) for workspace in self._copies]
        if task := self._cancel():
            await asyncio.gather(asyncio.wait([task]), *copies)

    def serving(self, workspace: Path) -> "McpServer":
        """This server, or if it is bound to the checkout, that workspace's own copy of it."""
        if workspace == self.root or self.status == "disabled" or not self._is_bound(workspace):
            return self
        if workspace not in self._copies:
            self._copies[workspace] = McpServer(self.found, self.root, workspace, lambda: None)
            self._copies[workspace].start()
        return self._copies[workspace]

    async def release(self, workspace: Path) -> None:
        if copy := self._copies.pop(workspace, None):
            await copy.stop()

    async def request(self, send: Callable[["McpConnection"], Awaitable[Json]]) -> Json:
        """A request is sent again only when the server is known not to have acted on it."""
        try:
            with suppress(SessionExpired):
                return await self._attempt(send)
            return await self._attempt(send)
        except Refusal as refusal:
            unknown = "\nWhether the request took effect is unknown."
            caution = unknown if isinstance(refusal, Disconnected) else ""
            raise Refusal(f"The MCP server {self.name} failed. {refusal}{caution}") from None

    async def log_in(self, open_url: Callable[[str], Awaitable[object]]) -> None:
        self._require_trust()
        await (await self._new_connection()).log_in(open_url)
        self.start()

    async def log_out(self) -> None:
        self._require_trust()
        await (await self._new_connection()).log_out()
        self.start()

    async def _attempt(self, send: Callable[["McpConnection"], Awaitable[Json]]) -> Json:
        if self.status in ("failed", "needs-auth"):
            self.start()
        await self.settled()
        if self.status != "connected" or (connection := self._connection) is None:
            raise Refusal(self.problem or f"It is {self.status}.")
        try:
            return await send(connection)
        except (Disconnected, NeedsLogin) as refusal:
            if connection is self._connection and self.status == "connected":
                self._cancel()
                self._fail(refusal)
            raise

    async def _run(self, earlier: asyncio.Task[None] | None) -> None:
        try:
            if earlier:
                await asyncio.wait([earlier])
            self._connection = await self._new_connection()
            await self._connection.run(self._connected)
        except Exception as error:
            if asyncio.current_task() is self._task and self.status in ("pending", "connected"):
                self._fail(error)
        finally:
            if earlier:  # Whoever waits for this task waits for every program before it.
                await asyncio.wait([earlier])

    async def _new_connection(self) -> "McpConnection":
        variables = VariableExpander(self.root, self.found.variables)
        server = variables.expanded(self.definition)
        await asyncio.to_thread(import_heavy, f"{__package__}.sdk.connection")
        from tui_agent.features.mcp.sdk.connection import McpConnection

        rootless = server.url or names_a_folder(server, self.root)
        if self._workspace != self.root:
            server = move_to_workspace(server, self.root, self._workspace)
        return McpConnection(server, variables, self.root, None if rootless else self._workspace)

    def _require_trust(self) -> None:
        if self.found.withheld:
            raise Refusal(f"{self.name} is the repository's, and this folder is not trusted yet.")

    def _is_bound(self, workspace: Path) -> bool:
        if self.definition.url or self.definition.per_workspace is not None:
            return not self.definition.url and bool(self.definition.per_workspace)
        server = VariableExpander(self.root, self.found.variables).expanded(self.definition)
        asked = self._connection is not None and self._connection.asked_for_roots
        return asked or move_to_workspace(server, self.root, workspace) != server

    def _cancel(self) -> asyncio.Task[None] | None:
        if self._task and not self._task.cancelling():  # A second would cut its clean-up short.
            self._task.cancel()
        return self._task

    def _connected(self, catalogue: ServerCatalogue) -> None:
        self.catalogue = catalogue
        self._set_status("connected")

    def _fail(self, error: Exception) -> None:
        status: ServerStatus = "needs-auth" if isinstance(error, NeedsLogin) else "failed"
        self._set_status(status, str(error) if isinstance(error, Refusal) else repr(error))

    def _set_status(self, status: ServerStatus, problem: str = "") -> None:
        self.status, self.problem = status, problem
        if status == "pending":
            self._settled.clear()
        else:
            self._settled.set()
        self._on_change()
