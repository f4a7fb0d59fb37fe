"""The `web_fetch` tool."""

import asyncio
import ipaddress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from tui_agent import __version__
from tui_agent.domain.access import FetchUrl
from tui_agent.domain.base import Data
from tui_agent.domain.encodings import text_of
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import printable
from tui_agent.files.reading import media_of
from tui_agent.tools.contract import Action, CallOrigin, Context, Output, Tool
from tui_agent.tools.gate import Gate

if TYPE_CHECKING:
    from httpx2 import Response

MAX_BYTES = 5_000_000
PAGE_CHARACTERS = 30_000
MAX_REDIRECTS = 5
SECONDS = 30
_HEADERS = {
    "User-Agent": f"tui-agent/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "identity",  # A small compressed body can unpack past any limit.
}


@dataclass(frozen=True)
class _Redirect(CallOrigin):
    followed: int  # How many redirects have led here.


class FetchArguments(Data, frozen=True):
    url: str
    offset: int = 0


class WebFetch(Tool[FetchArguments]):
    name, arguments, parallel = "web_fetch", FetchArguments, True

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def prepare(self, arguments: FetchArguments, context: Context) -> Action:
        url = await asyncio.to_thread(checked_url, arguments.url)  # It imports the HTTP client.

        async def run() -> Output:
            address = url
            followed = context.origin.followed if isinstance(context.origin, _Redirect) else 0
            for used in range(followed + 1, MAX_REDIRECTS + 2):
                response, body = await fetch(address)
                if not response.has_redirect_location:
                    return await asyncio.to_thread(_page, response, body, max(0, arguments.offset))
                address = checked_url(response.headers["location"], base=address)
                if urlsplit(address).hostname != urlsplit(url).hostname and used <= MAX_REDIRECTS:
                    return await self._ask_again(address, arguments.offset, used, context)
            raise Refusal(f"{url} redirects more than {MAX_REDIRECTS} times.")

        return Action(run, (FetchUrl(url),), f"fetch from {urlsplit(url).hostname}", url)

    async def _ask_again(self, url: str, offset: int, used: int, context: Context) -> Output:
        """A redirect to another host is a new call, which the rules and the user judge afresh."""
        arguments, origin = {"url": url, "offset": offset}, _Redirect(used)
        return await self._gate.perform(context.agent, context.scope, self.name, arguments, origin)


def checked_url(written: str, base: str = "") -> str:
    """Validate an address and spell it as the client does, so that the rules judge the host
    that will be contacted.
    """
    from httpx2 import URL, InvalidURL

    try:
        written = urljoin(base, written.strip())
        url = URL(written if base or "://" in written else f"https://{written}")
        fits = url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536
    except (InvalidURL, ValueError) as error:
        raise Refusal(f"{written!r} is no web address: {error}.") from None
    if not fits or url.userinfo:
        raise Refusal(f"{written!r} must be an http or https address, without a user or password.")
    return str(url)


async def fetch(url: str) -> tuple["Response", bytes]:
    """Fetch an address, and stop reading the body a little past `MAX_BYTES`."""
    import httpx2

    from tui_agent.config.http_client import http_client

    body = bytearray()
    try:
        client = await asyncio.to_thread(http_client, headers=_HEADERS, timeout=None)
        async with asyncio.timeout(SECONDS), client, client.stream("GET", url) as response:
            _refuse_link_local(response)
            if not response.has_redirect_location:
                async for piece in response.aiter_bytes():
                    body += piece
                    if len(body) > MAX_BYTES:
                        break
    except TimeoutError:
        raise Refusal(f"{url} did not finish within {SECONDS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = str(error) or type(error).__name__
        raise Refusal(f"{url} could not be fetched: {cause}") from None
    return response, bytes(body)


def _refuse_link_local(response: "Response") -> None:
    """Refuse an answer from a link-local address, where cloud machines serve their credentials."""
    peer = response.extensions["network_stream"].get_extra_info("server_addr")
    address = ipaddress.ip_address(peer[0]) if peer else None
    if address and (getattr(address, "ipv4_mapped", None) or address).is_link_local:
        raise Refusal(f"{response.url.host} is a link-local address, which is never read.")


def _page(response: "Response", body: bytes, offset: int) -> Output:
    from tui_agent.domain.web_pages import page_text

    url, status = str(response.url), f"{response.status_code} {response.reason_phrase}".strip()
    heading, summary, cut = (
        f"{url} ({status})",
        f"{status}, {len(body):,} bytes",
        len(body) > MAX_BYTES,
    )
    if media := media_of(response.url.path.rpartition("/")[2] or "download", body, len(body)):
        if cut:
            raise Refusal(f"{url} is over {MAX_BYTES:,} bytes. Download it with a command.")
        return Output(f"{heading} is attached.", summary, media=(media,))
    kind = response.headers.get("content-type", "").lower()
    if (text := _decoded(body, response.charset_encoding)) is None:
        raise Refusal(f"{url} is binary ({kind or 'of no stated type'}), and cannot be shown.")
    if "html" in kind or (not kind and text.lstrip().startswith("<")):
        text = page_text(text, url)
    end, notes = offset + PAGE_CHARACTERS, []
    if end < len(text):
        notes.append(f"[{len(text):,} characters in all; go on with offset={end}]")
    if cut:
        notes.append(f"[only the first {MAX_BYTES:,} bytes were read]")
    lines = [heading, "", printable(text[offset:end]), *notes]
    return Output("\n".join(lines), summary, failed=response.is_error)


def _decoded(body: bytes, charset: str | None) -> str | None:
    try:
        return body.decode(charset) if charset else text_of(body)
    except (LookupError, ValueError):
        return text_of(body)
