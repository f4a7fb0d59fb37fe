"""What the direct transport and the SDKs' share: addresses, headers, and the wording of errors."""

import asyncio
import ipaddress
import json
import os
import re
import ssl
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

import msgspec

from tui_agent.config.addresses import with_scheme
from tui_agent.config.sections.models import ProviderSettings
from tui_agent.config.slow_imports import import_heavy
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.text import encodable, printable
from tui_agent.providers.contract import OnDelta, ProviderError, Reply, Request
from tui_agent.providers.wire import Decoder, StreamError, WireFormat

CONNECT_SECONDS = 10  # The caller watches the rest of the time.
HOSTED = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_SHORTEST_SECRET = 8  # Masking a placeholder such as "x" would garble the message.
_ACCOUNT_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")  # Before and since OpenSSL 3.2.
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class ProviderEndpoint:
    """Where and how to reach a provider.

    `key_source` tells the user where to correct a key that the server refuses.
    """

    format: WireFormat
    base_url: str | None
    key_source: str
    key: str = field(repr=False)
    settings: ProviderSettings = field(default_factory=ProviderSettings, repr=False, kw_only=True)


class HttpProvider(ABC):
    """A provider that is reached over HTTP. A subclass sends the request and reads the events."""

    def __init__(self, endpoint: ProviderEndpoint) -> None:
        if not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise ConfigError(
                f"{endpoint.key_source} holds a character that no key has. Copy it anew."
            )
        self._endpoint = endpoint
        sdk = endpoint.format.sdk
        usual = usual_address(sdk)
        self._base_url, self._query = _split_address(endpoint.base_url or usual, endpoint.format)
        # The environment's headers are meant for one server, and may hold its secrets.
        is_usual = self._base_url == _split_address(usual, endpoint.format)[0]
        self._headers = environment_headers(sdk) if is_usual else {}
        if "api-version" in self._query and endpoint.key:
            self._headers["api-key"] = endpoint.key  # Azure's older addresses read no other.
        self._headers |= {name.lower(): value for name, value in endpoint.settings.headers.items()}
        _check_headers(self._headers)
        self._http: Any = None
        self._origins: set[tuple[str, bytes]] = set()  # The only ones that requests may go to.
        self._loaded = False
        self._loading = asyncio.Lock()

    @property
    def local(self) -> bool:
        host = urlsplit(self._base_url).hostname or ""
        try:
            return not ipaddress.ip_address(host).is_global
        except ValueError:
            return "." not in host or host.endswith((".local", ".internal", ".lan"))

    async def warm_up(self) -> None:
        async with self._loading:
            if not self._loaded:
                await asyncio.to_thread(self._load)
                self._loaded = True

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        await self.warm_up()
        wire = self._endpoint.format
        decoder = wire.decoder(on_delta)
        try:
            body, headers = wire.encode(request), self._request_headers(request)
            await self._stream(self._path(request), body, headers, decoder, on_delta)
            return decoder.finish()
        except StreamError as error:
            raise self._server_error(None, error.body) from None
        except _UNREADABLE as error:
            reason = self._masked(repr(error))
            problem = f"{self._address} sent a reply that cannot be read ({reason})."
            raise ProviderError("invalid", f"{problem} Check the provider's protocol.") from error

    async def list_models(self) -> list[str]:
        """The server's model ids, or none if it gives no list."""
        await self.warm_up()
        anthropic = self._endpoint.format.sdk == "anthropic"
        path, query = ("/v1/models", {"limit": "1000"}) if anthropic else ("/models", {})
        try:
            listing = await self._get(path, query)
            return list(dict.fromkeys(str(model["id"]) for model in listing["data"]))
        except ProviderError as failure:
            if failure.kind in ("auth", "disconnected"):
                raise
        except _UNREADABLE:
            pass
        return []

    async def close(self) -> None:
        if self._http is not None:
            await self._http.aclose()

    @abstractmethod
    def _load(self) -> None:
        """Import the libraries and make the client. This runs in a worker thread."""

    @abstractmethod
    async def _stream(
        self, path: str, body: Json, headers: dict[str, str], decoder: Decoder, on_delta: OnDelta
    ) -> None:
        """Post the body, feed the answer's events to the decoder, and report its pings."""

    @abstractmethod
    async def _get(self, path: str, query: dict[str, str]) -> Any:
        """Fetch a JSON document."""

    def _open_http(self) -> None:
        for name in ("httpx2", "httpcore2"):
            import_heavy(name)  # httpx2 would import httpcore2 later, with collections running.
        import httpx2

        from tui_agent.config.http_client import RoutingTransport

        self._routes = RoutingTransport()
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        self._http = httpx2.AsyncClient(
            transport=self._routes,
            trust_env=False,
            timeout=timeout,
            follow_redirects=True,
            event_hooks={"request": [self._require_own_origin]},
        )

    def _check_route(self) -> None:
        """Check the address, its proxy and the certificates, without contacting anyone."""
        import httpx2

        try:
            url = httpx2.URL(self._base_url)
            self._routes.pool_for(url)
        except httpx2.InvalidURL as error:
            raise ConfigError(f"{self._address!r} or its proxy is no URL: {error}") from None
        self._origins = {(url.scheme, url.netloc)}
        if url.port is None:  # A server may move its clients from port 80 to HTTPS.
            self._origins.add(("https", url.netloc))

    async def _require_own_origin(self, request: Any) -> None:
        """Refuse a redirect to another server, which would get the conversation and the keys.

        httpx2 would remove only `Authorization` from the request.
        """
        scheme, netloc = request.url.scheme, request.url.netloc
        if (scheme, netloc) not in self._origins:
            raise ProviderError(
                "invalid",
                f"{self._address} redirects to {scheme}://{netloc.decode()}, so the request was "
                "stopped. If you trust that server with your key, make it the provider's address.",
            )

    @property
    def _address(self) -> str:
        """The server's address without any password, since error messages are stored."""
        return without_password(self._base_url) + "/"

    def _path(self, request: Request) -> str:
        path = self._endpoint.format.path
        older_azure = "api-version" in self._query and self._base_url.endswith("/openai")
        if older_azure and path == "/chat/completions":
            return f"/deployments/{quote(request.model_id, safe='')}{path}"
        return path

    def _request_headers(self, request: Request) -> dict[str, str]:
        """The headers that this request's body needs, added to the user's of the same name."""
        needed = self._endpoint.format.headers(request)
        return {
            name: ",".join(filter(None, (self._headers.get(name), value)))
            for name, value in needed.items()
        }

    def _require_events(self, headers: Mapping[str, str]) -> None:
        """Raise an error unless the response is a stream of events.

        A web page or a plain JSON answer would read as an empty stream, and be asked again.
        """
        content_type = headers.get("content-type", "")
        if content_type.startswith(("text/html", "application/json")):
            raise ProviderError(
                "invalid",
                f"{self._address} sent {content_type} where a stream of events was expected. "
                "Check the provider's address and protocol.",
            )

    def _connection_error(self, error: BaseException) -> ProviderError:
        if isinstance(error, ProviderError):  # An SDK wraps the refusal of a redirect.
            return error.with_message(str(error))
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            return ProviderError(
                "invalid",
                f"The certificate of {self._address} was refused: {cause.verify_message}. "
                "If a private authority signed it, set SSL_CERT_FILE to that authority's file.",
            )
        if getattr(cause, "reason", "") in _NOT_TLS:
            return ProviderError(
                "invalid",
                f"{self._address}, or its proxy, does not speak HTTPS: {error}. "
                "If it is a plain server, start its address with http://.",
            )
        reason = self._masked(str(error)).rstrip(".") or type(error).__name__
        return ProviderError(
            "disconnected",
            f"Cannot reach {self._address}: {reason}. "
            "Check that the server is running and that its address is right.",
        )

    def _status_error(self, status: int, headers: Mapping[str, str], body: bytes) -> ProviderError:
        from tui_agent.providers.failures import requested_wait

        said = parse_error_body(body) or f"Error code: {status}"
        return self._server_error(status, said, requested_wait(headers))

    def _server_error(
        self, status: int | None, body: object, seconds: float | None = None
    ) -> ProviderError:
        """Explain what the server said. `status` is None for an error inside a stream."""
        from tui_agent.providers.failures import classify  # Its patterns are slow to compile.

        failure = classify(status, body, seconds, mask=self._masked)
        said = str(failure).rstrip(".")
        if failure.kind == "auth":
            text = f"{self._address} refused the key: {said}. Check {self._endpoint.key_source}."
        else:
            text = f"{self._address} answered {status or 'with an error'}: {said}."
        if status == 404:
            text += " Check the model's name, and the provider's address and protocol."
        return failure.with_message(text)

    def _masked(self, text: str) -> str:
        """Hide the key and the headers' values. Cut a text only after this, or a part survives."""
        text = printable(text)
        for secret in sorted((self._endpoint.key, *self._headers.values()), key=len, reverse=True):
            text = text.replace(secret, "***") if len(secret) >= _SHORTEST_SECRET else text
        return text


def usual_address(sdk: str) -> str:
    """The server of a protocol's maker, or the one that the environment puts in its place."""
    return with_scheme(os.environ.get(f"{sdk.upper()}_BASE_URL", "").strip()) or HOSTED[sdk]


def environment_headers(sdk: str) -> dict[str, str]:
    """The headers that an SDK takes from the environment, with their names in lower case."""
    accounts = _ACCOUNT_HEADERS if sdk == "openai" else {}
    headers = {name: os.environ[key] for name, key in accounts.items() if key in os.environ}
    for line in os.environ.get(f"{sdk.upper()}_CUSTOM_HEADERS", "").split("\n"):
        name, colon, value = line.partition(":")
        if colon:
            headers[name.strip().lower()] = value.strip()
    return headers


def without_password(address: str) -> str:
    return re.sub(r"(?<=//)[^/]*@", "", address, count=1)


def encode_body(body: Json) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:  # Stored text is clean, but a tool's description may not be.
        return encodable(json.dumps(body, ensure_ascii=False)).encode()


def parse_error_body(body: bytes) -> object:
    text = body.decode(errors="replace").strip()
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _split_address(address: str, wire: WireFormat) -> tuple[str, dict[str, str]]:
    """Split an address into the base of the protocol's paths, and the query for each request."""
    base, _, query = address.strip().partition("#")[0].partition("?")
    base = base.rstrip("/").removesuffix(wire.path)
    if wire.sdk == "anthropic":  # This protocol's paths bring their own /v1.
        base = base.removesuffix("/v1")
    return base, dict(parse_qsl(query, keep_blank_values=True))


def _check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not (re.fullmatch(r"[-!#$%&'*+.^_`|~0-9a-z]+", name) and re.fullmatch(r"[ -~]*", value)):
            raise ConfigError(f"The header {name!r} holds a character that HTTP does not allow.")
        if value != value.strip():
            raise ConfigError(f"The value of the header {name!r} starts or ends with a space.")
