"""From a command to its one handler."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from tui_agent.domain.commands import Command

C = TypeVar("C", bound=Command[Any])
R = TypeVar("R")


class Router:
    def __init__(self) -> None:
        self._handlers: dict[type, Callable[[Any], Awaitable[Any]]] = {}

    def on(self, kind: type[C], handler: Callable[[C], Awaitable[Any]]) -> None:
        self._handlers[kind] = handler

    async def send(self, command: Command[R]) -> R:
        return cast(R, await self._handlers[type(command)](command))
