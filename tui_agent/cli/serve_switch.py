"""`/serve`, for both interactive surfaces. It imports the server only once it is used."""

import asyncio
import importlib
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from tui_agent.domain.errors import Refusal

if TYPE_CHECKING:
    from tui_agent.runtime.runtime import Runtime


class ServeSwitch:
    def __init__(self) -> None:
        self._running = AsyncExitStack()
        self._invitation = ""
        self._turn = asyncio.Lock()

    async def command(self, runtime: "Runtime", say: Callable[[str], None], argument: str) -> str:
        if argument == "stop":
            await self._stop()
            return "Nothing is served now."
        await asyncio.to_thread(importlib.import_module, "tui_agent.cli.serving")
        from tui_agent.cli.serving import invitation, serving
        from tui_agent.config.servers import parse_port

        port = parse_port(argument) if argument else None
        async with self._turn:
            if self._invitation and argument:
                raise Refusal("The server is running. To change its port, first /serve stop")
            if not self._invitation:
                address = await self._running.enter_async_context(serving(runtime, say, port))
                self._invitation = invitation(address)
                runtime.surfaces.push_async_callback(self._stop)
            return self._invitation

    async def _stop(self) -> None:
        async with self._turn:
            self._invitation = ""
            await self._running.aclose()
