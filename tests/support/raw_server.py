"""A loopback server that answers with given bytes, and one request to it through a provider."""

import os
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from tests.support.protocols import PROTOCOLS, server_sent_event
from tests.support.script import Say
from tui_agent.config.sections.models import ProviderSettings
from tui_agent.domain.messages import UserMessage
from tui_agent.providers.contract import ProviderError, Reply, Request
from tui_agent.providers.endpoints import find_endpoint, open_provider


@dataclass
class Answer:
    body: bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Sent:
    path: str
    headers: dict[str, str]
    body: bytes


@dataclass
class Outcome:
    """`text` is the reply's, or else the message of the error, whose `kind` is then set."""

    text: str
    reply: Reply | None = None
    kind: str = ""
    retry_after: float | None = None
    pinged: bool = False


def events(frames):
    return "".join(map(server_sent_event, frames)).encode()


def good_answer(protocol, say=None):
    stream = next(stream for name, _, stream in PROTOCOLS.values() if name == protocol)
    return Answer(events(stream(say or Say("Hi."), 5)))


async def outcome(name="mine", **settings):
    """Send one request through a built-in provider, or through one with these settings."""
    own = {name: ProviderSettings(**{"api_key_env": "MY_KEY"} | settings)} if settings else {}
    with patch.dict(os.environ, MY_KEY="dummy-key"):
        provider = open_provider(find_endpoint(name, own))
    deltas, request = [], Request(f"{name}/model", "Be brief ✓", [UserMessage("Hello")])
    try:
        reply = await provider.complete(request, lambda *delta: deltas.append(delta))
    except ProviderError as error:
        return Outcome(str(error), kind=error.kind, retry_after=error.retry_after)
    finally:
        await provider.close()
    text = "".join(text for kind, text in deltas if kind == "text")
    return Outcome(text, reply, pinged=("ping", "") in deltas)


class RawServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.answer = Answer(b"")
        self.answers_by_path = {}
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        self.server.requests.append(Sent(self.path, headers, body))
        answer = self.server.answers_by_path.get(self.path, self.server.answer)
        self.send_response(answer.status)
        for name, value in ({"content-type": "text/event-stream"} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def do_GET(self):
        self.do_POST()
