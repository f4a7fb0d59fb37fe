"""The two HTTP transports."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tui_agent.config.http_client import http_client
from tui_agent.domain.errors import Refusal
from tui_agent.features.mcp.definition import ServerDefinition
from tui_agent.features.mcp.sdk.oauth import authorization

_CONNECT_SECONDS = 10


class HttpTransport:
    """The streamable HTTP or SSE transport to a remote server."""

    def __init__(self, server: ServerDefinition) -> None:
        self._server = server
        self._refusal = ""

    def trouble(self) -> str:
        """The SDK's errors leave out the status, which is most of the diagnosis."""
        return self._refusal

    @asynccontextmanager
    async def streams(self, on_end: Callable[[], None]) -> AsyncIterator[Any]:
        server = self._server
        for name, value in server.headers.items():
            if not (f"{name}{value}".isascii() and f"{name}{value}".isprintable()):
                raise Refusal(f"The header {name!r} holds a character that HTTP does not allow.")
        auth = await authorization(server)

        def client(*_: object, **__: object) -> httpx2.AsyncClient:
            return http_client(
                headers=server.headers,
                auth=auth,
                # `PendingRequest` limits the wait for an answer.
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                event_hooks={"response": [self._observe]},
            )

        if server.transport == "sse":
            async with sse_client(server.url, httpx_client_factory=client) as streams:
                yield streams
        else:
            async with (
                client() as http,
                streamable_http_client(server.url, http_client=http) as streams,
            ):
                yield streams

    async def _observe(self, response: httpx2.Response) -> None:
        # A streamable server may refuse the GET that listens for its events, and that is no fault.
        if response.request.method == "POST" or self._server.transport == "sse":
            status = f"It answered {response.status_code} {response.reason_phrase}."
            self._refusal = status if response.is_error else ""
