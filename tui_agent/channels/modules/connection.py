"""One run of a module's program, and the JSON-RPC spoken with it, one message a line."""

import asyncio
import itertools
import json
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from tui_agent.channels.modules.envelope import EVENT_TYPES
from tui_agent.channels.modules.log import ModuleLog
from tui_agent.channels.modules.manifest import Manifest
from tui_agent.channels.modules.sandbox import ModuleSandbox
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.nesting import MAX_DEPTH, is_too_deep
from tui_agent.domain.text import one_line

MAX_LINE_BYTES = 64 * 2**20
MOST_LINES_A_SECOND = 2000
MOST_UNHANDLED = 2000
_FAILED = -32000
_logger = logging.getLogger(__name__)

# Given the module, the method (`event` or `sessions`) and its params.
Handler = Callable[[Manifest, str, Json], Awaitable[Any]]


class ModuleConnection:
    """A running module. Messages are handled in order, so an answer confirms all earlier ones."""

    def __init__(self, module: Manifest, sandbox: ModuleSandbox, handle: Handler) -> None:
        self.fault = ""
        self._module, self._handle = module, handle
        self._log = ModuleLog(module.name)
        self._ids = itertools.count(1)
        self._calls: dict[int, asyncio.Future[Json]] = {}
        self._line, self._skipping = bytearray(), False
        self._second, self._lines = 0, 0
        self._unhandled: asyncio.Queue[tuple[Json, int] | None] = asyncio.Queue()
        self._unhandled_bytes = 0
        try:
            self._process = sandbox.start(module, self._read, self._log.write)
        except (OSError, ValueError) as error:
            raise Refusal(f"it cannot be run: {error}") from None
        self._handling = asyncio.create_task(self._handle_all())
        self._watching = asyncio.create_task(self._watch())

    async def call(self, method: str, seconds: float, params: Json | None = None) -> Any:
        if self.fault:
            raise Refusal(self.fault)
        number = next(self._ids)
        answered = self._calls[number] = asyncio.Future[Json]()
        self._send(
            {"id": number, "method": method} | ({} if params is None else {"params": params})
        )
        try:
            async with asyncio.timeout(seconds):
                response = await answered
        except TimeoutError:
            raise Refusal(f"it did not answer {method} within {seconds:g} s") from None
        finally:
            del self._calls[number]
        if (error := response.get("error")) is not None:
            raise Refusal(
                one_line(str(error.get("message") if type(error) is dict else error), 999)
            )
        if "result" not in response:
            raise Refusal(f"its answer to {method} has no result")
        return response["result"]

    def notify(self, params: Json) -> None:
        self._send({"method": "event", "params": params})

    async def wait_closed(self) -> None:
        """Wait until the program is gone and all that it said is handled."""
        await asyncio.wait([self._watching, self._handling])

    async def stop(self, *, graceful: bool) -> None:
        try:
            if graceful and not self.fault:
                with suppress(Refusal):
                    await self.call("shutdown", 1)
                await self._process.ended(1)
            await self._process.stop()
        finally:
            self._fail("it was stopped")
        await self.wait_closed()

    async def _watch(self) -> None:
        process = self._process
        exited = asyncio.create_task(process.exited())
        closed = asyncio.create_task(process.output_closed())
        await asyncio.wait([exited, closed], return_when=asyncio.FIRST_COMPLETED)
        # The output closes before the exit is known. A timer has until its next run to exit.
        await asyncio.wait([exited], timeout=None if self._module.timetable else 1)
        if exited.done():
            await process.ended(1)  # Its last lines may still be in the pipe.
        self._read(b"\n")
        how = (
            f"it exited with status {exited.result()}" if exited.done() else "it closed its output"
        )
        self._fail(how + self._log.last_output())
        await asyncio.wait([exited, closed])
        self._unhandled.put_nowait(None)

    def _fail(self, fault: str) -> None:
        self.fault = self.fault or fault
        self._process.kill()
        for answered in self._calls.values():
            if not answered.done():
                answered.set_result({"error": self.fault})

    def _send(self, message: Json) -> None:
        if self._process.backlog > MAX_LINE_BYTES:
            self._fail("it does not read its input")
        self._process.feed(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")

    def _read(self, chunk: bytes) -> None:
        for number, piece in enumerate(chunk.split(b"\n")):
            if number:
                line, self._line, self._skipping = self._line, bytearray(), False
                self._take(line)
            if self.fault:
                return
            if not self._skipping:
                self._line += piece
            if len(self._line) > MAX_LINE_BYTES:
                self._log.note(f"A line of over {MAX_LINE_BYTES:,} bytes was dropped.")
                self._line, self._skipping = bytearray(), True

    def _take(self, line: bytearray) -> None:
        second = int(time.monotonic())
        self._second, self._lines = second, self._lines + 1 if second == self._second else 1
        behind = (
            self._unhandled.qsize() > MOST_UNHANDLED or self._unhandled_bytes > MAX_LINE_BYTES * 2
        )
        if behind or self._lines > MOST_LINES_A_SECOND:
            self._fail("it floods its output")
        if self.fault or not line or line.isspace():
            return
        try:
            message = _message(line)
        except (ValueError, RecursionError) as error:
            shown = one_line(line[:200].decode(errors="replace"))
            self._fail(f"it broke the protocol ({one_line(str(error))}) with: {shown}")
            return
        if "method" in message:
            self._unhandled_bytes += len(line)
            self._unhandled.put_nowait((message, len(line)))
        elif (answered := self._calls.get(message.get("id", 0))) and not answered.done():
            answered.set_result(message)
        else:
            self._log.note("An answer to no open request was ignored.")

    async def _handle_all(self) -> None:
        while taken := await self._unhandled.get():
            message, size = taken
            try:
                outcome = {"result": await self._serve(message)}
            except Exception as error:
                if not isinstance(error, Refusal):
                    _logger.exception("A message of the module %s failed", self._module.name)
                self._log.note(one_line(str(error), 300))
                outcome = {"error": {"code": _FAILED, "message": str(error)}}
            self._unhandled_bytes -= size
            if "id" in message:
                self._send({"id": message["id"]} | outcome)

    async def _serve(self, message: Json) -> Any:
        method, params = message["method"], message.get("params")
        if method != ("sessions" if "id" in message else "event"):
            raise Refusal(f"Unsupported method {one_line(method)!r}.")
        return await self._handle(self._module, method, params if type(params) is dict else {})


def _message(line: bytearray) -> Json:
    message = json.loads(line.decode("utf-8-sig", "replace"), parse_constant=str)
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise ValueError("no JSON-RPC 2.0 object")
    if is_too_deep(message):
        raise ValueError(f"a message nests at most {MAX_DEPTH} deep")
    if type(message.get("id")) not in (str, int, float, type(None)):
        raise ValueError("an id is a string or a number")
    if not isinstance(message.get("method", ""), str):
        raise ValueError("a method is a string")
    if message.get("method") == "event" and "id" not in message:
        params = message.get("params")
        if not isinstance(params, dict) or params.get("type") not in EVENT_TYPES:
            raise ValueError("an event of no known type")
    return message
