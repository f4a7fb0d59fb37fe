"""The protocol's messages on two byte streams, one a line."""

import asyncio
import json
from contextlib import suppress

from acp import RequestError

from tui_agent.domain.base import Json

MAX_LINE_BYTES = 128 * 2**20


class LineTransport:
    """Answers any line that it cannot read with an error, and reads on.

    The library's own transport stops reading at JSON that is nested too deeply for Python, and at
    a number with too many digits.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def send(self, message: Json) -> None:
        self._writer.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
        await self._writer.drain()

    async def receive(self) -> Json | None:
        """The next message, or None once the editor has closed its end."""
        while True:
            try:
                if not (line := await self._reader.readline()):
                    return None
                if line.isspace():
                    continue
                message = json.loads(line)
            except (ValueError, RecursionError) as problem:
                await self._refuse(RequestError.parse_error({"details": str(problem)}))
                continue
            if isinstance(message, dict) and message:
                return message
            await self._refuse(RequestError.invalid_request())

    async def close(self) -> None:
        """The streams are closed by whoever opened them."""

    async def _refuse(self, error: RequestError) -> None:
        with suppress(ConnectionError):
            await self.send({"jsonrpc": "2.0", "id": None, "error": error.to_error_obj()})
