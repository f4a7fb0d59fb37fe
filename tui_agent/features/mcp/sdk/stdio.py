"""The stdio transport over our own `Process`, whose whole group ends with us however we end."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import one_line
from tui_agent.features.mcp.definition import ServerDefinition
from tui_agent.process.process import Process

LARGEST_MESSAGE = 50_000_000
_KEPT_OUTPUT = 4_000


class StdioTransport:
    """The transport to a server that runs as a child process."""

    def __init__(
        self, server: ServerDefinition, root: Path, environment: Mapping[str, str]
    ) -> None:
        self._argv = [server.command, *server.args]
        self._cwd = root / server.cwd
        self._env = {**environment, **server.env, "PWD": str(self._cwd)}
        self._pending = bytearray()
        self._other_output = b""
        self._ending = ""

    def trouble(self) -> str:
        """How the program ended, and the last that it said outside the protocol."""
        words = self._other_output.decode(errors="replace").strip()
        return " ".join(filter(None, [self._ending, words and f"Its last output:\n{words}"]))

    @asynccontextmanager
    async def streams(self, on_end: Callable[[], None]) -> AsyncIterator[Any]:
        self._deliver, incoming = anyio.create_memory_object_stream[SessionMessage](math.inf)
        outgoing, unsent = anyio.create_memory_object_stream[SessionMessage](math.inf)

        async def write() -> None:
            async for each in unsent:
                line = each.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
                with suppress(OSError, ValueError):  # It has ended, as `watch` is about to see.
                    await asyncio.to_thread(process.send, line.encode())

        async def watch() -> None:
            status = await process.exited()
            await process.ended(0.2)
            self._ending = self._ending or f"It exited with status {status}."
            self._deliver.close()
            on_end()

        with self._deliver, incoming, outgoing, unsent:
            process = self._start()
            tasks = [asyncio.create_task(write()), asyncio.create_task(watch())]
            try:
                yield incoming, outgoing
            finally:
                for task in tasks:
                    task.cancel()
                with anyio.CancelScope(shield=True):
                    await process.stop()

    def _start(self) -> Process:
        try:
            return Process(
                self._argv,
                self._cwd,
                self._env,
                self._on_output,
                on_errors=self._keep_other_output,
                stdin=None,
            )
        except OSError as error:
            raise Refusal(f"Cannot start it: {error.filename}: {error.strerror}.") from None
        except ValueError as error:
            raise Refusal(f"Cannot start it: {one_line(str(error))}.") from None

    def _on_output(self, chunk: bytes) -> None:
        self._pending += chunk
        if b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                self._read_line(bytes(line))
        elif len(self._pending) > LARGEST_MESSAGE:
            self._pending.clear()
            self._ending = f"It sent a message of over {LARGEST_MESSAGE:,} bytes."
            self._deliver.close()

    def _read_line(self, line: bytes) -> None:
        try:
            text = line.decode("utf-8-sig", errors="replace")
            message = jsonrpc_message_adapter.validate_json(text, by_name=False)
        except ValueError:  # Many servers print a banner or a log line on the wrong stream.
            self._keep_other_output(line + b"\n")
        else:
            with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                self._deliver.send_nowait(SessionMessage(message))

    def _keep_other_output(self, chunk: bytes) -> None:
        self._other_output += chunk
        if len(self._other_output) > _KEPT_OUTPUT:
            # Whole lines, so that no secret is cut past masking.
            self._other_output = self._other_output[-_KEPT_OUTPUT:].partition(b"\n")[2]
