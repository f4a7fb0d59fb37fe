"""A loopback stand-in for the iLink bot API. Its cursor is an index into `messages`."""

import asyncio
import contextlib
import json
from urllib.parse import urlsplit

from tests.support.sessions import PATIENCE

OWNER = "owner@im.wechat"


class ILinkServer:
    """`trouble` maps a call's name to the (status, body) answers that it gets first."""

    def __init__(self):
        self.messages, self.sent, self.calls = [], [], []
        self.trouble = {}
        self.token = "dummy-bot-token"
        self._read = 0
        self._changed = asyncio.Event()
        self._serving = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving)

    def write(self, text, peer=OWNER, **fields):
        number = len(self.messages) + 1
        message = {"message_id": number, "from_user_id": peer, "context_token": f"c{number}"}
        items = [{"type": 1, "text_item": {"text": text}}]
        self.messages.append(message | {"item_list": items} | fields)
        self._wake()

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (value := condition()):
                await self._changed.wait()
        return value

    async def reply(self):
        await self.until(lambda: len(self.sent) > self._read)
        self._read += 1
        return self.sent[self._read - 1]["item_list"][0]["text_item"]["text"]

    @property
    def cursors(self):
        return [body["get_updates_buf"] for name, _, body in self.calls if name == "getupdates"]

    def _wake(self):
        self._changed.set()
        self._changed = asyncio.Event()

    async def _serve(self, reader, writer):
        self._serving.add(asyncio.current_task())
        endings = (asyncio.CancelledError, ConnectionError, asyncio.IncompleteReadError)
        with contextlib.closing(writer), contextlib.suppress(*endings):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {key.lower(): value for key, value in (each.split(": ") for each in lines)}
            body = json.loads(
                await reader.readexactly(int(headers.get("content-length", 0))) or "0"
            )
            name = urlsplit(first.split()[1]).path.removeprefix("/ilink/bot/")
            self.calls.append((name, headers, body))
            self._wake()
            status, answer = await self._answer(name, headers, body)
            writer.write(f"HTTP/1.1 {status} -\r\nConnection: close\r\n\r\n".encode())
            writer.write(json.dumps(answer).encode())

    async def _answer(self, name, headers, body):
        if self.trouble.get(name):
            return self.trouble[name].pop(0)
        if name == "get_bot_qrcode":
            return 200, {"qrcode": "q", "qrcode_img_content": f"{self.url}/scan"}
        if name == "get_qrcode_status":
            bot = {"bot_token": self.token, "ilink_bot_id": "bot", "ilink_user_id": OWNER}
            return 200, {"status": "confirmed", "baseurl": self.url} | bot
        if headers["authorization"] != f"Bearer {self.token}":
            return 200, {"errcode": -14}
        if name == "sendmessage":
            self.sent.append(body["msg"])
            self._wake()
            return 200, {}
        start = int(body["get_updates_buf"] or 0)
        messages = await self.until(lambda: self.messages[start:])
        return 200, {"ret": 0, "msgs": messages, "get_updates_buf": str(len(self.messages))}
