"""A plugin's plain functions, as a tool and as a provider."""

import asyncio
import inspect
import json
import re
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, get_type_hints

import msgspec

from tui_agent.domain.access import Consent, Scope
from tui_agent.domain.base import Data, Json, as_plain_json, new_id
from tui_agent.domain.errors import ConfigError, Refusal
from tui_agent.domain.messages import (
    AssistantMessage,
    Message,
    Part,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from tui_agent.domain.text import encodable
from tui_agent.features.plugins.thread_folder import run_in_folder
from tui_agent.providers.contract import OnDelta, ProviderError, Reply, Request
from tui_agent.tools.arguments import schema_of
from tui_agent.tools.contract import Action, Context, Output, Tool

# Agents share one process, and so one current directory. Each call has to be told its own.
calling_scope: ContextVar[Scope] = ContextVar("calling_scope")


def awaitable(function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """Whatever it raises, even `SystemExit`, comes out as a refusal that names it."""

    async def call(*arguments: Any, **named: Any) -> Any:
        try:
            if inspect.iscoroutinefunction(function):
                return await function(*arguments, **named)
            if (scope := calling_scope.get(None)) and scope.isolated:
                return await run_in_folder(scope.cwd, partial(function, *arguments, **named))
            return await asyncio.to_thread(function, *arguments, **named)
        except Refusal:
            raise
        except (Exception, SystemExit) as error:
            raise Refusal(f"The plugin's {function.__name__} failed: {error!r}") from error

    return call


class FunctionTool(Tool[Any]):
    def __init__(self, function: Callable[..., Any], read_only: bool) -> None:
        self.name, self.parallel = function.__name__, read_only
        if not re.fullmatch(r"[A-Za-z]\w{0,63}", self.name, re.ASCII):
            raise ConfigError(f"A tool cannot be called {self.name}.")
        types = get_type_hints(function)
        fields: list[Any] = [
            (name, types.get(name, str), *(() if each.default is each.empty else (each.default,)))
            for name, each in inspect.signature(function).parameters.items()
        ]
        self.arguments = msgspec.defstruct(self.name, fields, kw_only=True)
        self.spec = ToolSpec(self.name, inspect.getdoc(function) or "", schema_of(self.arguments))
        self._call = awaitable(function)
        self._needs = () if read_only else (Consent("it is a plugin's tool"),)

    async def prepare(self, arguments: Any, context: Context) -> Action:
        async def run() -> Output:
            token = calling_scope.set(context.scope)
            try:
                result = await self._call(**msgspec.structs.asdict(arguments))
            finally:
                calling_scope.reset(token)
            text = result if isinstance(result, str) else json.dumps(result, default=str)
            return Output("" if result is None else encodable(text))

        preview = msgspec.json.format(msgspec.json.encode(arguments)).decode()
        return Action(run, self._needs, f"use {self.name}", preview)


class _Call(Data, frozen=True):
    name: str
    input: Json = msgspec.field(default_factory=dict)
    id: str = msgspec.field(default_factory=lambda: f"call_{new_id()}")


class _Reply(Data, frozen=True, forbid_unknown_fields=True):
    text: str = ""
    calls: tuple[_Call, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0


class FunctionProvider:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._call = awaitable(function)

    async def warm_up(self) -> None:
        """The plugin has been imported already."""

    async def close(self) -> None:
        """It holds no connection of ours."""

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        asked = {
            "model": request.model_id,
            "system": request.system,
            "messages": [_plain(message) for message in request.messages],
            "tools": request.tools,
        }
        try:
            said = await self._call(as_plain_json(asked))
            reply = msgspec.convert({"text": said} if isinstance(said, str) else said, _Reply)
        except (Refusal, msgspec.ValidationError) as error:
            raise ProviderError("invalid", f"{request.model} gave no reply. {error}") from error
        parts: list[Part] = [Text(reply.text)] if reply.text else []
        parts += [ToolCall(call.id, call.name, call.input) for call in reply.calls]
        on_delta("text", reply.text)
        on_delta("pulse", "".join(str(call.input) for call in reply.calls))
        usage = Usage(reply.input_tokens, reply.output_tokens)
        return Reply(tuple(parts), usage, "tool_use" if reply.calls else "end_turn")


def _plain(message: Message) -> Json:
    if isinstance(message, AssistantMessage):
        calls = [_Call(call.name, call.input, call.id) for call in message.calls]
        return {"role": "assistant", "text": message.text, "calls": calls}
    plain = {"text": message.text, **({"media": message.media} if message.media else {})}
    if isinstance(message, ToolResult):
        return {"role": "tool", **plain, "call_id": message.call_id}
    return {"role": "user", **plain}
