"""A model server on loopback that is as strict about history as the hosted ones."""

import json
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.protocols import PROTOCOLS, server_sent_event
from tests.support.script import Fail, Say, Seen, in_order

KEY = "dummy-key"


class ModelServer(ThreadingHTTPServer):
    """`script` maps a `Seen` request to a `Say`, a `Fail` or plain text."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = in_order()
        self.requests = []
        self.refused = []
        self.held = []

    def reply(self, *replies):
        self.script = in_order(*replies)

    @property
    def environment(self):
        return {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for say in self.held:
            say.release.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client may hang up at any moment: tests interrupt and kill it on purpose."""


def check_pairing(history):
    open_calls = set()
    for entry in history:
        if entry.role == "tool":
            if entry.call_ids[0] not in open_calls:
                raise ValueError(f"the result for {entry.call_ids[0]} has no call before it")
            open_calls -= set(entry.call_ids)
        elif open_calls:
            break
        else:
            open_calls = set(entry.call_ids)
    if open_calls:
        raise ValueError(f"these calls have no result right after them: {sorted(open_calls)}")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        received, route = time.monotonic(), self.path.partition("?")[0]
        if len(raw) < int(self.headers["content-length"]):
            raise ConnectionError("The client hung up while it was sending.")
        if route not in PROTOCOLS:
            return self._fail(Fail(404, "no such route"))
        if self.headers["authorization"] != f"Bearer {KEY}":
            return self._fail(Fail(401, "invalid api key"))
        protocol, read, stream = PROTOCOLS[route]
        try:
            body = json.loads(raw)
            seen = Seen(protocol, body, dict(self.headers), len(raw), *read(body), received)
            self.server.requests.append(seen)
            check_pairing(seen.history)
            reply = self.server.script(seen)
        except Exception as error:
            self.server.refused.append(traceback.format_exc())
            reply = Fail(400, str(error))
        if isinstance(reply, Fail):
            return self._fail(reply)
        say = Say(reply) if isinstance(reply, str) else reply
        return self._stream(say, say.frames or stream(say, say.input_tokens or len(raw) // 4))

    def _fail(self, failure):
        body = json.dumps({"error": {"message": failure.message}}).encode()
        self._start(failure.status, "application/json", failure.headers, len(body))
        self.wfile.write(body)

    def _stream(self, say, frames):
        self._start(200, "text/event-stream", {"transfer-encoding": "chunked"})
        for sent, frame in enumerate(frames):
            if sent == say.stop_after:
                break
            if sent == say.hold_after:
                self.server.held.append(say)
                say.begun.set()
                say.release.wait()
            data = server_sent_event(frame)
            self.wfile.write(f"{len(data):x}\r\n{data}\r\n".encode())
        self.wfile.write(b"0\r\n\r\n")

    def _start(self, status, content_type, headers, length=None):
        self.send_response(status)
        self.send_header("content-type", content_type)
        if length is not None:
            self.send_header("content-length", str(length))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
