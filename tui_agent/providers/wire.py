"""What the three wire formats have in common."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from tui_agent.domain.base import Data, Json, new_id
from tui_agent.domain.messages import Media, Part, ToolCall, Usage
from tui_agent.domain.web_sources import Source
from tui_agent.providers.contract import (
    HostedSearch,
    OnDelta,
    ProviderError,
    Reply,
    Request,
    StopReason,
)


class StreamError(Exception):
    """Raised by a decoder for an error inside the stream, which the transport then explains."""

    def __init__(self, body: Json) -> None:
        self.body = body


class Decoder(Protocol):
    def feed(self, event: Json) -> None: ...

    def finish(self) -> Reply: ...


class WireFormat(Data, frozen=True):
    sdk: Literal["anthropic", "openai"]
    path: str
    encode: Callable[[Request], Json]
    decoder: Callable[[OnDelta], Decoder]
    headers: Callable[[Request], dict[str, str]] = lambda _: {}  # Those that the body needs.


class CallDraft(Struct):
    """A tool call whose arguments are still arriving."""

    id: str
    name: str
    fragments: list[str] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return "".join(self.fragments[-2:]).rstrip().endswith("}") and not self.finish().defect

    def finish(self) -> ToolCall:
        """Return the finished call.

        Broken arguments are stored as an empty object, since servers refuse them in history.
        """
        call_id, raw = self.id or f"call_{new_id()}", "".join(self.fragments).strip()
        try:
            arguments = json.loads(raw or "{}", strict=False)
        except (ValueError, RecursionError) as error:
            return ToolCall(call_id, self.name, {}, f"The arguments are not valid JSON: {error}.")
        if not isinstance(arguments, dict):
            return ToolCall(call_id, self.name, {}, "The arguments must be a JSON object.")
        return ToolCall(call_id, self.name, arguments)


def make_reply(
    parts: Iterable[Part],
    usage: Usage,
    hint: StopReason,
    explanation: str = "",
    search: HostedSearch | None = None,
) -> Reply:
    """Build a reply from its parts.

    The calls that arrived decide whether tools run; the server's reason is only a hint.
    """
    kept = tuple(_with_distinct_ids(parts))
    if hint in ("end_turn", "tool_use"):
        hint = "tool_use" if any(isinstance(part, ToolCall) for part in kept) else "end_turn"
    return Reply(kept, usage, hint, explanation, search=search or HostedSearch())


def read_source(page: Json, excerpt_field: str = "") -> Source:
    """A search result or a citation. Every protocol calls its fields `url` and `title`."""
    return Source(*(str(page.get(name) or "") for name in ("url", "title", excerpt_field)))


def _with_distinct_ids(parts: Iterable[Part]) -> Iterator[Part]:
    taken: set[str] = set()
    for part in parts:
        if isinstance(part, ToolCall):
            part = replace(part, id=f"call_{new_id()}") if part.id in taken else part
            taken.add(part.id)
        yield part


def ended_early_error() -> ProviderError:
    return ProviderError("disconnected", "The reply stream ended before the reply did.")


def failed_reply_error(reason: str) -> ProviderError:
    return ProviderError(
        "unavailable", f"The server gave up on the reply, for the reason {reason!r}."
    )


def short_call_id(call_id: str) -> str:
    """An id of nine letters and digits, which the strictest servers insist on."""
    if re.fullmatch(r"[A-Za-z0-9]{9}", call_id):
        return call_id
    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:9]


def data_url(media: Media) -> str:
    return f"data:{media.media_type};base64,{media.data}"


def openai_usage(prompt: int, output: int, details: Json | None) -> Usage:
    """Convert OpenAI's token counts to a `Usage`.

    Both OpenAI protocols count cached tokens inside the prompt's total.
    """
    read = (details or {}).get("cached_tokens") or 0
    written = (details or {}).get("cache_write_tokens") or 0
    return Usage(max(0, prompt - read - written), output, read, written)
