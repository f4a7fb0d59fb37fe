import asyncio
import socket
import struct
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.script import call
from tests.support.sessions import answer
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.web_pages import page_text
from tui_agent.tools import web

PAGE = """<title>Café</title><script>hidden()</script><nav><a href=/>Home</a></nav>
<h2>Use</h2><p>See   <a href="/api">the <code>API</code></a> &amp; more.
<ul><li>one<li>two</ul><pre><code>if a:
    b()</code></pre>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, pieces = self.server.pages.get(self.path, (404, {}, [b"No such page"]))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for piece in pieces:
                self.wfile.write(piece)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(pages, host="127.0.0.1"):
            try:
                server = stack.enter_context(ThreadingHTTPServer((host, 0), Handler))
            except OSError:
                pytest.skip(f"this system has no loopback address {host}")
            server.pages, server.asked = pages, []
            server.url = f"http://{host}:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return server

        yield start


def moved(location):
    return 302, {"Location": location}, []


def fetch(url, **more):
    return call("web_fetch", url=url, **more)


async def test_a_page_comes_back_as_text_and_a_failure_says_why(use, serve):
    html = {"Content-Type": "text/html; charset=iso-8859-1"}
    site = serve(
        {
            "/": moved("/docs"),
            "/docs": (200, html, [PAGE.encode("latin-1")]),
            "/loop": moved("/loop"),
            "/local": moved("file:///nothing"),
            "/zip": (200, {}, [b"PK\3\4\0\0\1"]),
        }
    )
    paths = ("/", "/absent", "/loop", "/local", "/zip")

    page, *failures = await use(*(fetch(site.url + p) for p in paths), permission_mode="bypass")

    assert page.text == (
        f"{site.url}/docs (200 OK)\n\nCafé\n\n## Use\n\nSee [the `API`]({site.url}/api) & more.\n\n"
        "- one\n- two\n\n```\nif a:\n    b()\n```"
    )
    for result, words in zip(failures, ["404", "more than 5", "http or", "binary"], strict=True):
        assert result.status == "error" and words in result.text


async def test_an_endless_body_is_cut_and_paged(use, serve):
    site = serve({"/": (200, {}, iter(lambda: b"0123456789" * 10_000, None))})

    [result] = await use(fetch(site.url, offset=3), permission_mode="bypass")

    assert "\n3456789" in result.text and len(result.text) < 31_000
    assert "offset=30003" in result.text and "only the first 5,000,000 bytes" in result.text


async def test_a_server_that_stalls_is_given_up(use, serve, monkeypatch):
    monkeypatch.setattr(web, "SECONDS", 0.05)
    finished = threading.Event()
    site = serve({"/": (200, {}, iter(finished.wait, True))})

    [result] = await use(fetch(site.url), permission_mode="bypass")
    finished.set()

    assert "did not finish" in result.text


async def test_a_reset_connection_is_given_a_cause(use):
    async def reset(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        no_linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
        writer.close()

    async with await asyncio.start_server(reset, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        [result] = await use(fetch(url), permission_mode="bypass")

    assert result.text.partition("could not be fetched: ")[2]


async def test_each_domain_is_asked_for_and_a_redirect_is_judged_again(open_session, model, serve):
    other = serve({}, "127.0.0.2")
    site = serve({"/a": (200, {}, [b"first"]), "/b": moved(f"{other.url}/c")})
    model.reply(fetch(f"{site.url}/a"), fetch(f"{site.url}/b"), "Done.")
    session = await open_session()
    await session.send(Prompt("Go"))

    assert (await answer(session, "always")).detail == f"{site.url}/a"
    assert (await answer(session, "deny")).detail == f"{other.url}/c"
    await session.idle()

    assert (site.asked, other.asked) == (["/a", "/b"], [])
    assert "declined" in model.requests[-1].news


def test_a_power_keeps_its_meaning_and_unclosed_items_stay_a_flat_list():
    text = page_text("<p>2<sup>10</sup> a_b</p><ul>" + "<li>x" * 2000 + "</ul>", "http://a")

    assert text == "2<sup>10</sup> a_b\n" + "\n- x" * 2000
