"""Serving a runtime that is open."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from tui_agent.config.resources import modules_in
from tui_agent.domain.errors import Refusal
from tui_agent.runtime.runtime import Runtime


@asynccontextmanager
async def serving(runtime: Runtime, say: Callable[[str], None]) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for service in modules_in("tui_agent.cli.services"):
            try:
                await stack.enter_async_context(service.running(runtime, say))
            except Refusal as refusal:
                say(str(refusal))
        yield
