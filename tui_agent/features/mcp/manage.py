"""The `mcp_manage` tool."""

from types import MappingProxyType
from typing import Literal

from msgspec import field
from msgspec.structs import replace

from tui_agent.domain.access import Consent, FetchUrl, Need, RunCommand
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import ToolSpec
from tui_agent.domain.text import counted, one_line
from tui_agent.features.mcp.content import output_of
from tui_agent.features.mcp.definition import read_definition
from tui_agent.features.mcp.discovery import DiscoveredServer
from tui_agent.features.mcp.elicitation import ElicitationForm
from tui_agent.features.mcp.names import prefix_of
from tui_agent.features.mcp.pending_request import PendingRequest
from tui_agent.features.mcp.server import McpServer
from tui_agent.features.mcp.servers import ServerPool
from tui_agent.features.mcp.tool_selection import ToolSelector
from tui_agent.features.mcp.tools import keep_out_of_checkout
from tui_agent.tools.contract import EVERY_AGENT, ROOT_ONLY, Action, Context, Output, Tool
from tui_agent.tools.inbox import Inbox


class ManageArguments(Data, frozen=True):
    action: Literal["list", "find", "read", "add", "remove"]
    name: str = ""
    query: str = ""
    url: str = ""
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)


class McpManage(Tool[ManageArguments]):
    """The tool with which the model lists, searches and changes the MCP servers."""

    name, arguments = "mcp_manage", ManageArguments
    aliases = MappingProxyType({"server": "name", "uri": "url"})

    def __init__(self, servers: ServerPool, selector: ToolSelector, inbox: Inbox) -> None:
        self._servers, self._selector, self._inbox = servers, selector, inbox
        self._bare: ToolSpec = self.spec
        self.refresh()

    def refresh(self) -> None:
        """The description gives the servers' status, and changes only when the tools do."""
        briefing = self._selector.briefing()
        self.spec = replace(
            self._bare, description=f"{self._bare.description}\n\n{briefing}".strip()
        )
        self.audience = EVERY_AGENT if briefing else ROOT_ONLY

    async def prepare(self, arguments: ManageArguments, context: Context) -> Action:
        match arguments.action:
            case "list":
                return Action(lambda: self._list(arguments.name))
            case "find":
                return Action(lambda: self._find(arguments))
            case "read":
                server = self._servers.named(arguments.name)
                return Action(lambda: self._read(server, arguments.url or arguments.query, context))
            case _ if context.agent.kind != "root":
                raise Refusal("Only the root agent adds and removes servers.")
            case "add":
                return self._adding(arguments)
            case "remove":
                server = self._servers.named(arguments.name)
                needs = (Consent("it disconnects an MCP server"),)
                return Action(lambda: self._remove(server), needs, f"disconnect {server.name}")

    async def _list(self, name: str) -> Output:
        if name:
            return _described(self._servers.named(name))
        lines = [f"{server.name}: {server.summary}" for server in self._servers]
        return Output("\n".join(lines) or "No server is configured.", counted(len(lines), "server"))

    async def _find(self, arguments: ManageArguments) -> Output:
        one = self._servers.get(arguments.name)
        query = arguments.query or ("" if one else arguments.name)
        tools = self._selector.search(query, [one] if one else self._servers)
        if not tools:
            raise Refusal("No tool matches that query. Use list with a server's name to see all.")
        self._selector.fetch(tool.spec.name for tool in tools)
        lines = [f"{tool.spec.name}: {one_line(tool.spec.description, 200)}" for tool in tools]
        return Output("\n".join(["You can now call:", *lines]), counted(len(tools), "tool"))

    async def _read(self, server: McpServer, uri: str, context: Context) -> Output:
        if not uri:
            raise Refusal("Give the resource's address as url. list with a name shows them.")
        if self._selector.is_denied(f"{prefix_of(server.name)}__resources"):
            raise Refusal(f"Denied: a rule forbids reading the resources of {server.name}.")
        keep_out_of_checkout(server, uri, context)
        caller = PendingRequest(ElicitationForm(self._inbox, server.name, context.agent.id))
        result = await server.serving(context.scope.workspace).request(
            lambda connection: connection.read_resource(uri, caller)
        )
        return await output_of(result["contents"])

    def _adding(self, given: ManageArguments) -> Action:
        if known := self._servers.get(given.name):
            if given.command or given.url:
                self._servers.require_free(given.name)
            needs: tuple[Need, ...] = (Consent("it connects an MCP server"),)
            return Action(lambda: self._connect(known), needs, f"connect {known.name}")
        entry = {
            "command": given.command,
            "args": [*given.args],
            "env": given.env,
            "url": given.url,
        }
        new = read_definition(given.name, entry)
        # A server runs outside the sandbox, so the rules for commands and addresses apply too.
        reach = FetchUrl(new.url) if new.url else RunCommand(new.target, escalate=True)
        return Action(
            lambda: self._connect(self._servers.add(DiscoveredServer(new), start=False)),
            (Consent("it adds an MCP server"), reach),
            f"add the MCP server {new.name}",
            new.in_full,
        )

    async def _connect(self, server: McpServer) -> Output:
        server.start()
        await server.settled()
        if server.status == "connected":
            return _described(server)
        refusal = Refusal(f"{server.name} did not connect. {server.problem}")
        if server.status == "failed" and not server.found.file:
            await self._servers.remove(server)  # Its name is free for a corrected attempt.
        raise refusal

    async def _remove(self, server: McpServer) -> Output:
        await (server.stop() if server.found.file else self._servers.remove(server))
        return Output(f"{server.name} is disconnected for this run.", "disconnected")


def _described(server: McpServer) -> Output:
    return Output(server.description, one_line(server.summary))
