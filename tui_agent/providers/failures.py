"""Classifying the errors that model servers report, in all their different wordings."""

import re
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime

from tui_agent.config.model_services import REMEDIES
from tui_agent.domain.text import one_line
from tui_agent.providers.contract import FailureKind, ProviderError
from tui_agent.providers.plain_schemas import REFUSED_SCHEMA

# A server that asks for a longer wait than this has run out of quota, whatever it calls that.
LONGEST_WAIT_SECONDS = 600

_LEAST_USEFUL_OUTPUT = 4096

_OVERFLOW = re.compile(
    r"maximum (context|prompt) length|(prompt|input) (is )?too long|available context size"
    r"|context.length.exceeded|exceeds? (the )?context (window|limit)|input token count .*exceeds"
    r"|reduce the length of the messages|token count of \d+ exceeds the limit"
    r"|greater than the context length|context length of only|context window exceeds limit"
    r"|exceeded model token limit|context size has been exceeded"
    r"|longer than the model.{1,2}s context|maximum allowed input length|configured context size"
    r"|prompt exceeds max length|range of input length"
    # No wait helps a request that is larger than the whole allowance for a minute.
    r"|request too large for .{0,200}tokens per min",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:(?:context|prompt|input) (?:length|size) (?:is |of |\()|tokens allowed \(|(?:tokens|\d) > "
    r"|exceeds the limit of |length of only |token limit: |n_ctx: |TPM\): Limit "
    r"|model with (?=\d+ maximum))(\d{3,})"
)
_TOO_LARGE = re.compile(
    r"(entity|payload|body) (is )?too large|request_too_large|payload size"
    # Here too it is the oldest media that have to go, and not the newest.
    r"|too (many images|much media)|number of images|maximum of \d+ pdf pages",
    re.IGNORECASE,
)
_MOST_TOOLS = re.compile(
    r"(?:tools\W+(?:array too long.{0,60}maximum length|maximum number of items is)"
    r"|tools have been provided but the maximum is|at most(?= \d+ function declarations)) (\d+)",
    re.IGNORECASE,
)
_OUTPUT_LIMIT = re.compile(r"max_\w*tokens.{0,80}(large|maximum|at most|exceed|less than|range)")
_AFFORDABLE = re.compile(r"can only afford (\d+)")
_THINKING = re.compile(
    r"thinking.{0,60}(signature|modified)|signature.{0,60}thinking|encrypted.content"
    r"|(corrupted|invalid) thought.signature"
    r"|reasoning.{0,40}(verified|required following item)"
    r"|item with id .rs_|input\[\d+\]\.id.{0,20}too long",
    re.IGNORECASE,
)
_MEDIA = re.compile(
    # After a hyphen, such a word is part of a model's name, as in llama3.2-vision.
    r"(?<![a-z])(?<!(?<!non)-)(images?|pdf|vision|multi-?modal)(?![a-z])"
    r"|unknown variant .file|file_data",
    re.IGNORECASE,
)
_BLOCKED = re.compile(
    r"content management policy|content exists risk|(prompt|input|content) was flagged"
    r"|content_policy_violation|content violates usage guidelines|considered high risk",
    re.IGNORECASE,
)
# Local servers report these with status 500 or inside a stream, although they never pass.
_BAD_TEMPLATE = re.compile(
    r"requires --jinja|Unsupported param:|raise_exception\(|Error rendering prompt"
)
_QUOTA = re.compile(
    r"quota|credit balance|usage limit|monthly|spend(ing)? limit|insufficient balance"
    r"|any credits|key limit exceeded|models-per-day",
    re.IGNORECASE,
)
# Gemini says "e.g. check quota" when it is short of capacity itself.
_PASSING = re.compile(r"per.?min|e\.g\. check quota", re.IGNORECASE)
_RESET_TIME = re.compile(r"x-ratelimit-reset\W+(\d{10})(\d{3})?\b", re.IGNORECASE)
_WAIT = re.compile(
    r"(?:(?:try again|retry) (?:in|after)|please wait(?: for)?|retryDelay\W+)"
    r" ?((?:[\d.]+ ?(?:ms|[hms])[a-z]* ?)+)",
    re.IGNORECASE,
)
_WAIT_FIELD = re.compile(r"retry[_-]after(?:_seconds)?['\"]: ?['\"]?(\d+(?:\.\d+)?)", re.I)
_WAIT_PART = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|[hms])")
_UNIT_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_BAD_KEY = re.compile(r"(incorrect|invalid|valid) api.key|api.key (not valid|expired)", re.I)
_CREDENTIALS = re.compile(r"key|token|credential|authenticat|unauthori[sz]ed", re.IGNORECASE)
_FINAL = re.compile(r"invalid_(request|prompt)|policy|content_filter|residency|not_found", re.I)
# The model wrote a call that the server could not parse. It may do better the next time.
_BAD_GENERATION = re.compile(r"tool_use_failed|output_parse_failed|error parsing tool call")


def classify(
    status: int | None,
    body: object,
    retry_after: float | None = None,
    *,
    mask: Callable[[str], str] = str,
) -> ProviderError:
    """Turn a server's error into a `ProviderError`.

    `status` is None for an error that arrived inside a stream. `mask` hides the secrets in the
    message before it is shortened.
    """
    body = body[0] if isinstance(body, list) and body else body
    error = body.get("error") or body if isinstance(body, dict) else body
    text = str(error)[:4000]
    if status is None and isinstance(error, dict) and error.get("code") in range(400, 600):
        status = error["code"]
    wait = _stated_wait(text) if retry_after is None else retry_after
    kind = _fault_in_request(status, text) or _kind(status, text, wait)
    stated = _WINDOW.search(text) if kind == "overflow" else None
    window = int(stated[1]) if stated else None
    message = one_line(mask(_message(error)), 500)
    if remedy := next((advice for phrase, advice in REMEDIES.items() if phrase in message), None):
        message = f"{message.rstrip('.')}. {remedy}"
    most = _MOST_TOOLS.search(text)
    return ProviderError(kind, message, wait, window, int(most[1]) if most else None)


def _message(error: object) -> str:
    if not isinstance(error, dict):
        return str(error)
    message, metadata = error.get("message") or error, error.get("metadata")
    # A gateway keeps the words of the server behind it here.
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None
    return f"{message}: {upstream}" if upstream else str(message)


def _stated_wait(text: str) -> float | None:
    """The seconds in a phrase such as "try again in 1m30.5s", or in a field for them."""
    if field := _WAIT_FIELD.search(text):
        return float(field[1])
    if (reset := _RESET_TIME.search(text)) and (left := int(reset[1]) + 1 - time.time()) > 0:
        return left
    phrase = _WAIT.search(text)
    parts = _WAIT_PART.findall(phrase[1].lower()) if phrase else []
    return sum(float(count) * _UNIT_SECONDS[unit] for count, unit in parts) if parts else None


def requested_wait(headers: Mapping[str, str]) -> float | None:
    """`Retry-After` in seconds, which servers write as a number or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    try:
        return max(
            0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
        )
    except ValueError:
        return None


def _fault_in_request(status: int | None, text: str) -> FailureKind | None:
    """The kind of failure, if changing the request could fix it.

    llama.cpp reports some of these with status 500.
    """
    if _BAD_GENERATION.search(text):
        return "unavailable"
    if _BLOCKED.search(text):
        return "blocked"
    if "Output blocked by content filtering" in text:
        return "declined"
    if _OVERFLOW.search(text):
        return "overflow"
    if status == 413 or _TOO_LARGE.search(text):
        return "too_large"
    if (affordable := _AFFORDABLE.search(text)) and int(affordable[1]) >= _LEAST_USEFUL_OUTPUT:
        return "output_limit"
    if status not in (None, 400, 404, 422, 500):
        return None
    if _MOST_TOOLS.search(text) or re.search(REFUSED_SCHEMA, text, re.IGNORECASE):
        return "tools"
    if _OUTPUT_LIMIT.search(text):
        return "output_limit"
    if _THINKING.search(text):
        return "thinking"
    return "media" if _MEDIA.search(text) else None


def _kind(status: int | None, text: str, wait: float | None) -> FailureKind:
    if status == 401 or _BAD_KEY.search(text):
        return "auth"
    if status == 402 or _is_spent(text, wait):
        return "quota"
    if status == 403:  # A region, a policy or a firewall is refused with this status too.
        return "auth" if _CREDENTIALS.search(text) and not text.startswith("<") else "invalid"
    if status == 429 or "rate_limit" in text:
        return "throttled"
    if _BAD_TEMPLATE.search(text):
        return "invalid"
    if status is None:
        return "invalid" if _FINAL.search(text) else "unavailable"
    # Groq has a status of its own, 498, for a lack of capacity.
    return "unavailable" if status >= 500 or status in (408, 409, 498) else "invalid"


def _is_spent(text: str, wait: float | None) -> bool:
    """Whether an allowance is used up for longer than is worth waiting."""
    if "PerDay" in text:  # Gemini suggests a wait of seconds even for its daily quota.
        return True
    if wait is not None:
        return wait > LONGEST_WAIT_SECONDS
    return bool(_QUOTA.search(text)) and not _PASSING.search(text)
