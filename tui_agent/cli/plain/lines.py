"""Standard input as lines, without holding up the event loop."""

import asyncio
import os
import sys
import threading
from contextlib import suppress

from tui_agent.cli.stdin import MAX_BYTES
from tui_agent.domain.errors import ConfigError


class Lines:
    def __init__(self) -> None:
        self.typed = sys.stdin.isatty()
        self._reader = asyncio.StreamReader(MAX_BYTES)
        self._loop = asyncio.get_running_loop()
        # A thread, since the loop cannot watch a plain file and would make a terminal non-blocking.
        threading.Thread(target=self._pump, args=(sys.stdin.fileno(),), daemon=True).start()

    async def next(self) -> str | None:
        """None at the end. A line that ends in a backslash goes on in the next."""
        parts: list[str] = []
        while raw := await self._line():
            line = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
            parts.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                break
        return "\n".join(parts) if parts else None

    async def _line(self) -> bytes:
        try:
            return await self._reader.readline()
        except ValueError:
            raise ConfigError(f"A line is limited to {MAX_BYTES:,} bytes.") from None

    def _pump(self, descriptor: int) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError):
                while chunk := os.read(descriptor, 65536):
                    self._loop.call_soon_threadsafe(self._reader.feed_data, chunk)
            self._loop.call_soon_threadsafe(self._reader.feed_eof)
