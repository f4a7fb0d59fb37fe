"""An editor that writes the protocol's JSON by hand, so that tests see what is on the wire."""

import asyncio
import itertools
import json
import socket
from contextlib import asynccontextmanager

from tui_agent.acp.agent import EditorAgent
from tui_agent.runtime.runtime import Runtime
from tui_agent.session.options import Options


class Failed(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Editor:
    """`choose` maps a permission request to an option's id, or to None to leave it open."""

    def __init__(self, reader, writer):
        self.messages, self.asked = [], []
        self.choose = lambda request: request["options"][0]["optionId"]
        self._reader, self._writer, self._ids = reader, writer, itertools.count()
        self._changed = asyncio.Condition()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0"} | message).encode())

    def write(self, line):
        self._writer.write(line + b"\n")

    async def listen(self):
        while line := await self._reader.readline():
            self.messages.append(message := json.loads(line))
            if message.get("method") == "session/request_permission":
                self.asked.append(message["params"])
                if option := self.choose(message["params"]):
                    outcome = {"outcome": "selected", "optionId": option}
                    self.send(id=message["id"], result={"outcome": outcome})
            async with self._changed:
                self._changed.notify_all()

    async def until(self, condition):
        async with self._changed:
            return await self._changed.wait_for(condition)

    async def request(self, method, **params):
        number = f"request-{next(self._ids)}"
        self.send(id=number, method=method, params=params)
        [answer] = await self.until(lambda: [m for m in self.messages if m.get("id") == number])
        if "error" in answer:
            raise Failed(answer["error"])
        return answer["result"]

    async def new_session(self, folder, servers=()):
        opened = await self.request("session/new", cwd=str(folder), mcpServers=list(servers))
        return opened["sessionId"]

    async def prompt(self, session, *blocks):
        """Forgets earlier messages, so that `updates` and `text` are those of this turn."""
        self.messages.clear()
        blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        answer = await self.request("session/prompt", sessionId=session, prompt=blocks)
        return answer["stopReason"]

    def updates(self, kind):
        sent = (m["params"]["update"] for m in self.messages if m.get("method") == "session/update")
        return [update for update in sent if update["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"].get("text", "") for update in self.updates(kind))

    @property
    def cards(self):
        """The tool calls as they now stand."""
        cards = {card["toolCallId"]: dict(card) for card in self.updates("tool_call")}
        for update in self.updates("tool_call_update"):
            cards.setdefault(update["toolCallId"], {}).update(update)
        return list(cards.values())


@asynccontextmanager
async def connected(**options):
    def new_runtime(cwd, folders, servers):
        given = {"cwd": cwd, "add_dir": folders, "mcp_config": servers, "attended": True}
        return Runtime(Options(**given | options))

    ours, theirs = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
    editor = Editor(*ours)
    serving = asyncio.create_task(EditorAgent(new_runtime).serve(*theirs))
    listening = asyncio.create_task(editor.listen())
    try:
        await editor.request("initialize", protocolVersion=1)
        yield editor
    finally:
        ours[1].close()
        await serving
        await listening
        theirs[1].close()
