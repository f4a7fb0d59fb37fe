"""Telling what kind of failure a server reports, whichever way it words it."""

import re

from tui_agent.domain.text import one_line
from tui_agent.providers.contract import FailureKind, ProviderError

_OVERFLOW = re.compile(
    r"maximum context length|prompt (is )?too long|available context size|context_length_exceeded"
    r"|exceeds the context window",
    re.IGNORECASE,
)
_QUOTA = re.compile(r"quota|credit balance|billing|usage limit|monthly|spend limit", re.IGNORECASE)


def classify(status: int | None, body: object, retry_after: float | None = None) -> ProviderError:
    """`status` is None for an error that arrived inside a stream."""
    error = body.get("error") or body if isinstance(body, dict) else body
    message = error.get("message") or error if isinstance(error, dict) else error
    return ProviderError(_kind(status, str(error)), one_line(str(message), 500), retry_after)


def _kind(status: int | None, text: str) -> FailureKind:
    if status == 413 or _OVERFLOW.search(text):
        return "overflow"
    if status in (401, 403):
        return "auth"
    if status == 402 or (status in (400, 429) and _QUOTA.search(text)):
        return "quota"
    if status == 429 or "rate_limit" in text:
        return "throttled"
    if status is None:
        return "invalid" if "invalid_request" in text else "unavailable"
    return "unavailable" if status >= 500 or status in (408, 409) else "invalid"
