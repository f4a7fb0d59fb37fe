"""One conversation with one server, in plain data."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, types
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from tui_agent import __version__
from tui_agent.config.standalone import is_standalone
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import clip, printable
from tui_agent.features.mcp.catalogue import ServerCatalogue, read_tools
from tui_agent.features.mcp.definition import ServerDefinition
from tui_agent.features.mcp.errors import Disconnected, NeedsLogin, SessionExpired
from tui_agent.features.mcp.pending_request import PendingRequest
from tui_agent.features.mcp.sdk import oauth
from tui_agent.features.mcp.sdk.remote import HttpTransport
from tui_agent.features.mcp.sdk.stdio import StdioTransport
from tui_agent.features.mcp.variables import VariableExpander

MOST_PAGES = 100
_LIST_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)
_caller: ContextVar[PendingRequest | None] = ContextVar("caller", default=None)

# The SDK's records would reach the screen, and they quote expanded addresses.
# A program that embeds us decides for itself where they go.
if is_standalone():
    for _name in ("mcp", "client"):
        logging.getLogger(_name).addHandler(logging.NullHandler())
        logging.getLogger(_name).propagate = False


class McpConnection:
    """A connection to one server.

    `server` has its variables expanded. `workspace` is offered as its root, if given.
    """

    def __init__(
        self,
        server: ServerDefinition,
        variables: VariableExpander,
        root: Path,
        workspace: Path | None,
    ) -> None:
        self.asked_for_roots = False
        self._server, self._variables, self._workspace = server, variables, workspace
        self._transport = (
            HttpTransport(server)
            if server.url
            else StdioTransport(server, root, variables.environment)
        )
        self._callers: list[PendingRequest] = []
        self._changed = asyncio.Event()
        self._ended = False

    async def run(self, on_catalogue: Callable[[ServerCatalogue], None]) -> None:
        """Runs until it is cancelled or raises `Refusal`. The SDK wants a task of its own."""
        seconds = self._server.startup_timeout
        try:
            async with asyncio.timeout(seconds) as start, self._new_client() as self._client:
                catalogue = await self._catalogue()
                start.reschedule(None)
                on_catalogue(catalogue)
                await self._follow_changes(on_catalogue)
            raise Disconnected(self._transport.trouble())
        except Exception as error:
            raise self._explained(error, seconds) from None

    async def call_tool(self, name: str, arguments: Json, caller: PendingRequest) -> Json:
        return await self._request(
            lambda: self._client.call_tool(name, arguments, progress_callback=caller.progress),
            caller,
        )

    async def read_resource(self, uri: str, caller: PendingRequest) -> Json:
        return await self._request(lambda: self._client.read_resource(uri), caller)

    async def get_prompt(
        self, name: str, arguments: dict[str, str], caller: PendingRequest
    ) -> Json:
        return await self._request(lambda: self._client.get_prompt(name, arguments), caller)

    async def log_in(self, open_url: oauth.OpenUrl) -> None:
        """Like `log_out`, it works without `run`."""
        with self._explaining_errors():
            await oauth.log_in(self._server, open_url)

    async def log_out(self) -> None:
        with self._explaining_errors():
            await oauth.log_out(self._server)

    def _new_client(self) -> Client:
        return Client(
            self._transport.streams(self._end),
            mode="legacy" if self._server.transport == "sse" else "auto",
            client_info=types.Implementation(name="tui-agent", version=__version__),
            elicitation_callback=self._elicit,
            list_roots_callback=self._roots if self._workspace else None,
            message_handler=self._on_message,
            middleware=[self._keep_tools_as_sent],
            validate_tool_results=False,
        )

    async def _request(self, send: Callable[[], Awaitable[Any]], caller: PendingRequest) -> Json:
        self._callers.append(caller)
        token = _caller.set(caller)
        try:
            with self._explaining_errors():
                async with caller.waiting(self._server.timeout):
                    result = _plain(await send())
        finally:
            _caller.reset(token)
            self._callers.remove(caller)
        return dict(_masked(result, self._variables.without_credentials))

    async def _catalogue(self) -> ServerCatalogue:
        client, has = self._client, self._client.server_capabilities
        self._tools: list[Any] = []
        prompts, resources = list[Json](), list[Json]()
        if has.tools:
            await _pages(client.list_tools, "tools")
        # Plenty of servers announce these and then fail to list them. Their tools still work.
        if has.prompts:
            with suppress(MCPError, ValueError):
                prompts = await _pages(client.list_prompts, "prompts")
        if has.resources:
            with suppress(MCPError, ValueError):
                resources = await _pages(client.list_resources, "resources")
                resources += await _pages(client.list_resource_templates, "resourceTemplates")
        tools, unusable = await asyncio.to_thread(read_tools, self._server, self._tools)
        return ServerCatalogue(
            tools, unusable, prompts, resources, printable(client.instructions or "")
        )

    async def _keep_tools_as_sent(self, message: Any, call_next: Any) -> Any:
        """The SDK refuses a whole list for one odd tool, so it sees only the ordinary ones."""
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        self._tools += result["tools"]
        return result | {"tools": [tool for each in result["tools"] if (tool := _ordinary(each))]}

    async def _follow_changes(self, on_catalogue: Callable[[ServerCatalogue], None]) -> None:
        listening = asyncio.create_task(self._listen())
        try:
            while await self._changed.wait() and not self._ended:
                self._changed.clear()
                with suppress(MCPError, TimeoutError, ValueError):  # The old lists still serve.
                    async with asyncio.timeout(self._server.startup_timeout):
                        on_catalogue(await self._catalogue())
                await asyncio.sleep(0.2)  # Some servers announce a change whenever they are asked.
        finally:
            listening.cancel()

    async def _listen(self) -> None:
        """Servers of the stateless protocol tell only subscribers. The others refuse this."""
        with suppress(Exception):
            async with self._client.listen(
                tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
            ) as changes:
                async for _ in changes:
                    self._changed.set()

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, _LIST_CHANGES):
            self._changed.set()

    def _end(self) -> None:
        self._ended = True
        self._changed.set()

    async def _elicit(self, context: Any, params: Any) -> types.ElicitResult:
        # Before the stateless protocol, a question does not say which request it belongs to.
        caller = _caller.get() or (self._callers[-1] if self._callers else PendingRequest())
        return types.ElicitResult(**await caller.ask(_plain(params)))

    async def _roots(self, context: Any) -> types.ListRootsResult:
        self.asked_for_roots = True
        roots = [{"uri": each.as_uri(), "name": each.name} for each in [self._workspace] if each]
        return types.ListRootsResult.model_validate({"roots": roots})

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self._explained(error, self._server.timeout) from None

    def _explained(self, error: BaseException, seconds: float) -> Refusal:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        kind, said, trouble = Refusal, str(error) or repr(error), self._transport.trouble()
        match error:
            case Refusal():
                kind = type(error)
            case AuthorizationRequiredError():
                kind, said = NeedsLogin, f"It needs a login: /mcp login {self._server.name}"
            case TimeoutError():
                said = f"It did not answer within {seconds:g} s. {trouble}"
            case SessionNotFoundError():
                kind, said = SessionExpired, trouble or said
            case ConnectionClosedError():
                kind, said = Disconnected, trouble or "The connection was lost."
            case MCPError(code=types.URL_ELICITATION_REQUIRED):
                said += f" The user must first open: {json.dumps(error.error.data)}"
            case httpx2.TransportError():
                kind, said = Disconnected, f"Cannot reach it: {said}"
            case httpx2.HTTPStatusError() if moved := error.response.next_request:
                target = moved.url.copy_with(userinfo=b"", query=None, fragment=None)
                said = f"It redirects to {target}. If you trust that server, make it the `url`."
            case httpx2.HTTPStatusError():
                said = trouble
            case _ if self._server.url:
                said = f"{trouble} {said}"
        return kind(clip(printable(self._variables.masked(said)).strip(), 2_000))


async def _pages(fetch: Callable[..., Awaitable[Any]], key: str) -> list[Json]:
    entries, cursor = [], None
    for _ in range(MOST_PAGES):
        page = _plain(await fetch(cursor=cursor))
        entries += page[key]
        if not (cursor := page.get("nextCursor")):
            break
    return entries


def _ordinary(tool: Any) -> Json | None:
    with suppress(ValueError, TypeError, KeyError):
        schema = tool["inputSchema"]
        if schema["type"] == "object" and isinstance(tool["name"], str):
            fields = dict(schema.get("properties") or {})
            tables = {name: form for name, form in fields.items() if isinstance(form, dict)}
            return {"name": tool["name"], "inputSchema": {"type": "object", "properties": tables}}
    return None


def _plain(model: Any) -> Json:
    return dict(model.model_dump(by_alias=True, mode="json", exclude_none=True))


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _masked(inner, mask) for key, inner in value.items()}
    if isinstance(value, list):
        return [_masked(inner, mask) for inner in value]
    return mask(value) if isinstance(value, str) else value
