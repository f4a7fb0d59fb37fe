"""An agent's process, as a stream of JSON-RPC messages in each direction."""

import asyncio

import msgspec

from tui_agent.domain.base import Json, new_id
from tui_agent.domain.redaction import redacted, secrets_in
from tui_agent.domain.text import code_span, one_line, printable
from tui_agent.features.orchestration.external.boundary import Launch
from tui_agent.features.orchestration.external.messages import MAX_MESSAGE_BYTES, decode_message
from tui_agent.process.orphans import end_orphans
from tui_agent.process.process import Process

MAX_STRAY_LINES = 50  # In a row. A few are harmless, such as a wrapper script's banner.
EXIT_SECONDS = 2  # The output closes before the exit is known, and the status says more.
_KEPT_ERROR_BYTES = 4000
_SHOWN_ERROR_CHARACTERS = 600
_MARK_VARIABLE = "TUI_AGENT_CHILD"


class Program:
    """A running agent. It is the `Transport` of an ACP connection.

    `fault` completes a sentence about the agent, once it has broken the protocol or exited.
    """

    def __init__(self, launch: Launch) -> None:
        self.fault = ""
        self._launch, self._mark = launch, new_id()
        self._messages: asyncio.Queue[Json | None] = asyncio.Queue()
        self._line, self._errors = bytearray(), b""
        self._stray_lines, self._last_stray_line = 0, ""
        self._process = Process(
            launch.argv,
            launch.cwd,
            launch.env | {_MARK_VARIABLE: self._mark},
            self._read,
            on_errors=self._read_errors,
            stdin=None,
            own_pid_namespace=launch.own_pid_namespace,
        )
        self._watching = asyncio.create_task(self._watch())

    async def send(self, message: Json) -> None:
        self._process.feed(msgspec.json.encode(message) + b"\n")

    async def receive(self) -> Json | None:
        return await self._messages.get()

    async def close(self) -> None:
        """Stop the agent and all that it started. Some agents outlive the end of their input."""
        self._watching.cancel()
        await self._process.stop()
        if not self._launch.own_pid_namespace:  # A command may have left the process group.
            await end_orphans(self._mark, _MARK_VARIABLE)

    def without_secrets(self, text: str) -> str:
        return redacted(printable(text), secrets_in(self._launch.env))

    @property
    def last_output(self) -> str:
        """The end of what it printed outside the protocol, to follow an error message."""
        text = f"{self._errors.decode(errors='replace')}\n{self._last_stray_line}"
        text = self.without_secrets(text).strip()[-_SHOWN_ERROR_CHARACTERS:]
        quoted = code_span(one_line(text, _SHOWN_ERROR_CHARACTERS))  # The inbox shows Markdown.
        return f" Its last output: {quoted}" if text else ""

    async def _watch(self) -> None:
        exited = asyncio.create_task(self._process.exited())
        closed = asyncio.create_task(self._process.output_closed())
        try:
            await asyncio.wait([exited, closed], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([exited], timeout=EXIT_SECONDS)
            if not exited.done():
                self._end("closed its output without exiting")
                return
            await self._process.ended(0.2)  # Its last output may still be in the pipes.
            self._end(f"exited with status {exited.result()}")
        finally:
            exited.cancel()
            closed.cancel()

    def _end(self, fault: str) -> None:
        if not self.fault:
            self.fault = fault
            self._messages.put_nowait(None)

    def _read_errors(self, chunk: bytes) -> None:
        self._errors = (self._errors + chunk)[-_KEPT_ERROR_BYTES:]

    def _read(self, chunk: bytes) -> None:
        if self.fault:
            return
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            line, self._line = self._line + piece, bytearray()
            if line.strip():
                self._take(line)
        self._line += rest
        if len(self._line) > MAX_MESSAGE_BYTES:
            self._end(f"sent a message of more than {MAX_MESSAGE_BYTES // 10**6} MB")

    def _take(self, line: bytearray) -> None:
        message = decode_message(line)
        if message and message.get("jsonrpc") == "2.0":
            if not isinstance(error := message.get("error", {}), dict):
                message["error"] = {"message": str(error)}
            self._stray_lines, self._last_stray_line = 0, ""
            self._messages.put_nowait(message)
            return
        self._stray_lines += 1
        self._last_stray_line = line[-_KEPT_ERROR_BYTES:].decode(errors="replace")
        if self._stray_lines > MAX_STRAY_LINES:
            self._end("does not speak the Agent Client Protocol")
