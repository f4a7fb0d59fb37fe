"""The OpenAI Responses protocol. Each request carries the whole history."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from tui_agent.domain.base import Json
from tui_agent.domain.messages import (
    AssistantMessage,
    Media,
    Message,
    Part,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    UserMessage,
)
from tui_agent.providers.contract import (
    MOST_HOSTED_SEARCHES,
    DeltaKind,
    HostedSearch,
    OnDelta,
    Reply,
    Request,
    StopReason,
)
from tui_agent.providers.wire import (
    CallDraft,
    StreamError,
    WireFormat,
    data_url,
    ended_early_error,
    failed_reply_error,
    make_reply,
    openai_usage,
    read_source,
    short_call_id,
)

_REASONING_MODEL = re.compile(r"o\d|gpt-[5-9]")
_LONGEST_CALL_ID = 64
_STOPS: dict[str, StopReason] = {"max_output_tokens": "max_tokens", "content_filter": "refusal"}


def encode(request: Request) -> Json:
    body: Json = {
        "model": request.model_id,
        "stream": True,
        "store": False,
        "instructions": request.system,
        "input": [item for message in request.messages for item in _items(message, request.model)],
    }
    if request.tools:
        body["tools"] = [
            {"type": "function", "name": tool.name, "description": tool.description}
            | {"parameters": tool.schema, "strict": False}
            for tool in request.tools
        ]
    if request.web_search:
        body["tools"] = [{"type": "web_search"}]
        if request.dialect.limit_searches:
            body["max_tool_calls"] = MOST_HOSTED_SEARCHES
        if request.dialect.search_sources:
            body["include"] = ["web_search_call.action.sources"]
    if request.cache_key and request.dialect.prompt_cache_key:
        body["prompt_cache_key"] = request.cache_key
    if request.max_output:
        body["max_output_tokens"] = request.max_output
    reasoning = {"effort": request.effort} if request.effort else {}
    reasons = request.effort or _REASONING_MODEL.match(request.model_id)
    if reasons and request.dialect.reasoning_summary:
        reasoning["summary"] = "auto"
    if reasoning:
        body["reasoning"] = reasoning
    return body


def _items(message: Message, model: str) -> Iterator[Json]:
    match message:
        case UserMessage():
            yield {"role": "user", "content": _content(message.text, message.media)}
        case ToolResult():
            output = _content(message.text, message.media) if message.media else message.text
            call_id = _call_id(message.call_id)
            yield {"type": "function_call_output", "call_id": call_id, "output": output}
        case AssistantMessage():
            parts: Sequence[Part] = message.parts
            after_a_call = dropwhile(lambda part: not isinstance(part, ToolCall), parts)
            if any(isinstance(part, Text) for part in after_a_call):
                # Strict servers want nothing between a call and its result.
                parts = sorted(parts, key=lambda part: isinstance(part, ToolCall))
            for part in parts:
                yield from _part(part, message.model == model)


def _part(part: Part, same_model: bool) -> Iterator[Json]:
    match part:
        case Text():
            content = [{"type": "output_text", "text": part.text}]
            phase = {"phase": part.phase} if part.phase and same_model else {}
            yield {"type": "message", "role": "assistant", "content": content} | phase
        case Thinking() if part.wire and same_model:
            yield part.wire
        case ToolCall():
            call = {"type": "function_call", "call_id": _call_id(part.id), "name": part.name}
            yield call | {"arguments": json.dumps(part.input)}


def _call_id(call_id: str) -> str:
    return call_id if len(call_id) <= _LONGEST_CALL_ID else short_call_id(call_id)


def _content(text: str, media: tuple[Media, ...]) -> list[Json]:
    return [{"type": "input_text", "text": text}] + [
        {"type": "input_file", "filename": item.name, "file_data": data_url(item)}
        if item.media_type == "application/pdf"
        else {"type": "input_image", "image_url": data_url(item)}
        for item in media
    ]


class ResponsesDecoder:
    """Builds a reply from the stream's events.

    Deltas are only shown. The reply is built from finished items, which every server sends.
    """

    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta = on_delta
        self._items: list[Json] = []
        self._reported = 0  # A finished item repeats its deltas, which must not count twice.
        self._response: Json | None = None

    def feed(self, event: Json) -> None:
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta":
                self._report("text", event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self._report("thinking", event["delta"])
            case "function_call_arguments.delta" | "refusal.delta":
                self._report("pulse", event["delta"])
            case "output_item.added" if event["item"].get("type") == "function_call":
                self._on_delta("call", event["item"].get("name", ""))
            case "output_item.done":
                self._items.append(event["item"])
                self._report("pulse", str(self._items[-1])[self._reported :])
                self._reported = 0
            case "completed" | "incomplete":
                self._response = event["response"]
                if not self._items:
                    self._report("pulse", str(event["response"].get("output"))[self._reported :])
            case "failed":
                raise StreamError(event["response"])
            case "error":
                raise StreamError(event)

    def finish(self) -> Reply:
        if self._response is None:
            raise ended_early_error()
        counts = self._response.get("usage") or {}
        prompt, output = counts.get("input_tokens") or 0, counts.get("output_tokens") or 0
        usage = openai_usage(prompt, output, counts.get("input_tokens_details"))
        reason = (self._response.get("incomplete_details") or {}).get("reason", "")
        items = max(self._items, self._response.get("output") or [], key=len)
        if self._response.get("error"):
            raise StreamError(self._response)
        if reason and reason not in _STOPS:
            raise failed_reply_error(reason)
        contents = (part for item in items for part in item.get("content") or ())
        refused = any(part.get("type") == "refusal" for part in contents)
        stop: StopReason = "refusal" if refused else _STOPS.get(reason, "end_turn")
        explanation = reason if stop == "refusal" else ""
        parts = filter(None, map(_decode_item, items))
        return make_reply(parts, usage, stop, explanation, _search(items))

    def _report(self, kind: DeltaKind, text: str) -> None:
        self._reported += len(text)
        self._on_delta(kind, text)


def _decode_item(item: Json) -> Part | None:
    match item.get("type"):
        case "message":
            return Text(_join_texts(item.get("content"), ""), item.get("phase") or "")
        case "reasoning":
            text = _join_texts(item.get("summary") or item.get("content"), "\n\n")
            return Thinking(text, item if item.get("encrypted_content") else None)
        case "function_call":
            fragments = [item.get("arguments") or ""]
            return CallDraft(item.get("call_id", ""), item["name"], fragments).finish()
    return None


def _search(items: list[Json]) -> HostedSearch:
    """Opening a page, or looking for words in one, is a call too, but only a search is billed."""
    calls = [item for item in items if item.get("type") == "web_search_call"]
    actions = [call.get("action") or {} for call in calls if call.get("status") != "failed"]
    contents = (part for item in items for part in item.get("content") or ())
    cited = [note for part in contents for note in part.get("annotations") or ()]
    pages = [page for action in actions for page in action.get("sources") or ()]
    return HostedSearch(
        sum(action.get("type", "search") == "search" for action in actions),
        tuple(map(read_source, (*cited, *pages))),
        "it gave no reason" if len(actions) < len(calls) else "",
    )


def _join_texts(parts: list[Json] | None, separator: str) -> str:
    return separator.join(part.get("text") or part.get("refusal") or "" for part in parts or ())


FORMAT = WireFormat("openai", "/responses", encode, ResponsesDecoder)
