"""Real module processes that a test speaks through."""

import asyncio
import contextlib
import itertools
import json
import sys
from pathlib import Path

from tests.support.sessions import PATIENCE
from tui_agent.channels.modules.manifest import modules_dir


def write_module(name, source, **manifest):
    """`source` is Python. The file is left without its executable bit, as `write_file` would."""
    folder = modules_dir() / name
    folder.mkdir(parents=True, exist_ok=True)
    fields = {"name": name, "exec": "main", "mode": "daemon", "replyable": True} | manifest
    (folder / "module.json").write_text(json.dumps(fields))
    (folder / "main").write_text(f"#!{sys.executable} -S\n{source}")
    return folder


async def puppet(name, tools=(), **manifest):
    """Install a module. Once it is hosted, the result speaks for it."""
    folder = write_module(name, Path(__file__).with_name("puppet.py").read_text(), **manifest)
    peer = Puppet(tools)
    with contextlib.chdir(folder):  # The whole path may be too long for a socket.
        peer.server = await asyncio.start_unix_server(peer.serve, "puppet.sock", limit=2**24)
    return peer


class Puppet:
    """`results` maps a tool's name to the function that answers it. Any other call hangs."""

    def __init__(self, tools):
        self.tools, self.results = list(tools), {}
        self.heard, self.starts, self.exits = [], 0, 0
        self._taken = set()
        self._ids = itertools.count(1)
        self._changed = asyncio.Event()
        self._writer = None

    async def serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while line := await reader.readline():
                self.heard.append(message := json.loads(line))
                self._answer(message, writer)
                self._changed.set()
        if self._writer is writer:
            self._writer = None
        self.exits += 1
        self._changed.set()

    def _answer(self, message, writer):
        def result(value):
            writer.write(_line({"id": message["id"], "result": value}))

        method = message.get("method", "")
        if method == "initialize":
            result({"tools": self.tools})
            self._writer, self.starts = writer, self.starts + 1
        elif method == "shutdown":
            result("ok")
            writer.close()
        elif answer := self.results.get(method.removeprefix("tool/")):
            result(answer(message["params"]))

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (value := condition()):
                self._changed.clear()
                await self._changed.wait()
        return value

    async def write(self, data):
        (await self.until(lambda: self._writer)).write(data)

    async def emit(self, type="event.v1", **params):
        await self.write(_line({"method": "event", "params": {"type": type} | params}))

    async def say(self, text):
        await self.emit(kind="message.received", text=text)

    async def sessions(self, operation, **params):
        """The result of a `sessions` request, or its error."""
        number, params = f"r{next(self._ids)}", {"type": f"sessions.{operation}.v1"} | params
        await self.write(_line({"id": number, "method": "sessions", "params": params}))
        (answer,) = await self.until(lambda: [m for m in self.heard if m.get("id") == number])
        return answer.get("result", answer.get("error"))

    def events(self, type):
        sent = [message["params"] for message in self.heard if message.get("method") == "event"]
        return [params for params in sent if params["type"] == type]

    async def next(self, type):
        def unseen():
            return [each for each in self.events(type) if id(each) not in self._taken]

        params = (await self.until(unseen))[0]
        self._taken.add(id(params))
        return params

    async def reply(self):
        while (text := (await self.next("message.send.v1"))["text"]).startswith("Waiting for a"):
            pass
        return text


def _line(message):
    return json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n"
