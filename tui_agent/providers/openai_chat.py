"""The OpenAI Chat Completions protocol, which most compatible servers speak."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import repeat

from tui_agent.config.model_services import Dialect
from tui_agent.domain.base import Json
from tui_agent.domain.messages import (
    AssistantMessage,
    Media,
    Part,
    Text,
    Thinking,
    ToolResult,
    Usage,
)
from tui_agent.domain.web_sources import Source
from tui_agent.providers.contract import (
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

_REASONING_FIELDS = ("reasoning_content", "reasoning")
_CALL_EXTRAS = "call_extras"  # Gemini signs its thinking in a field of each call.
# The value that Gemini documents for a call which it did not make itself.
_PLACEHOLDER_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_AFTER_RESULTS = "I have the results."
_EMPTY = "(empty)"  # Some servers refuse a message without content.
# Patterns for `finish_reason`. Servers make up other reasons for a reply that has failed.
_STOPS: dict[StopReason, str] = {
    "end_turn": r"|stop\w*|eos\w*|end(_turn)?|tool_(calls?|use)|function_call|completed?|normal",
    "max_tokens": r"(model_|max_)?length|max_(output_)?tokens|model_context_window_exceeded",
    "refusal": r"content_filter.*|refusal|safety|sensitive|recitation|prohibited_content|blocklist",
}


def encode(request: Request) -> Json:
    dialect = request.dialect
    messages = _alternating(_messages(request)) if dialect.alternate_roles else _messages(request)
    body: Json = {
        "model": request.model_id,
        "stream": True,
        "messages": [{"role": "system", "content": request.system}, *messages],
    }
    if dialect.stream_options:
        body["stream_options"] = {"include_usage": True}
    if dialect.automatic_caching:
        body["cache_control"] = {"type": "ephemeral"}
    if request.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in request.tools
        ]
    if request.web_search:  # Of the services that speak this protocol, only OpenRouter searches.
        body["tools"] = [{"type": "openrouter:web_search"}]
    if request.max_output or dialect.always_limit_output:
        body[dialect.output_limit_field] = request.max_output or request.default_output
    if request.effort:
        body["reasoning_effort"] = request.effort
    return body


def headers(request: Request) -> dict[str, str]:
    name = request.dialect.cache_key_header
    return {name: request.cache_key} if name and request.cache_key else {}


def _messages(request: Request) -> Iterator[Json]:
    held: list[Media] = []  # A tool message holds only text, so its media follow the last one.
    for message in request.messages:
        if isinstance(message, ToolResult):
            held += message.media
            call_id = _call_id(message.call_id, request.dialect)
            yield {"role": "tool", "tool_call_id": call_id, "content": message.text or _EMPTY}
            continue
        if held:
            yield _user("The files that the tools returned:", held, request.dialect)
            held = []
        if isinstance(message, AssistantMessage):
            yield _assistant(message, message.model == request.model, request.dialect)
        else:
            yield _user(message.text, list(message.media), request.dialect)
    if held:
        yield _user("The files that the tools returned:", held, request.dialect)


def _alternating(messages: Iterable[Json]) -> list[Json]:
    """Rewrite the messages so that only the assistant ever speaks just before the user."""
    result: list[Json] = []
    for message in messages:
        roles = (result[-1]["role"] if result else "", message["role"])
        if roles == ("user", "user"):
            result[-1]["content"] = _joined(result[-1]["content"], message["content"])
        elif roles == ("tool", "user"):
            result += [{"role": "assistant", "content": _AFTER_RESULTS}, message]
        else:
            result.append(message)
    return result


def _joined(*contents: str | list[Json]) -> str | list[Json]:
    texts = [content for content in contents if isinstance(content, str)]
    if len(texts) == len(contents):
        return "\n\n".join(texts)
    parts: list[Json] = []
    for content in contents:
        parts += [{"type": "text", "text": content}] if isinstance(content, str) else content
    return parts


def _call_id(call_id: str, dialect: Dialect) -> str:
    return short_call_id(call_id) if dialect.short_call_ids else call_id


def _user(text: str, media: list[Media], dialect: Dialect) -> Json:
    if not media:
        return {"role": "user", "content": text}
    said = [{"type": "text", "text": text}] if text else []
    return {"role": "user", "content": [*said, *(_media(each, dialect) for each in media)]}


def _media(media: Media, dialect: Dialect) -> Json:
    if media.media_type == "application/pdf" and not dialect.pdfs_as_images:
        return {"type": "file", "file": {"filename": media.name, "file_data": data_url(media)}}
    return {"type": "image_url", "image_url": {"url": data_url(media)}}


def _assistant(message: AssistantMessage, same_model: bool, dialect: Dialect) -> Json:
    encoded: Json = {"role": "assistant", "content": message.text}
    for part in message.parts:
        if isinstance(part, Thinking) and part.wire and same_model:
            encoded |= part.wire
    unsigned = repeat(_PLACEHOLDER_SIGNATURE if dialect.sign_calls else None)
    extras = encoded.pop(_CALL_EXTRAS, None) or unsigned
    if dialect.past_reasoning == "omitted":
        encoded = {"role": "assistant", "content": message.text}
    elif dialect.past_reasoning == "required":  # Some models take an empty one for a missing one.
        encoded["reasoning_content"] = encoded.get("reasoning_content") or " "
    if message.calls:
        encoded["content"] = message.text if dialect.text_with_calls else ""
        encoded["tool_calls"] = [
            {
                "id": _call_id(call.id, dialect),
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.input)},
            }
            | ({"extra_content": extra} if extra else {})
            for call, extra in zip(message.calls, extras, strict=False)
        ]
    return encoded


class ChatDecoder:
    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta = on_delta
        self._text: list[str] = []
        self._reasoning: dict[str, list[str]] = {}
        self._has_reasoning_field = False
        self._thinking_parts: list[str] = []
        self._refused = False
        self._calls: list[CallDraft] = []
        self._by_index: dict[object, CallDraft] = {}
        self._usage = Usage()
        self._usage_came_last = False
        self._details: list[Json] = []
        self._call_extras: dict[int, Json] = {}
        self._stop: str | None = None
        self._cited: list[Source] = []
        self._searches = 0

    def feed(self, event: Json) -> None:
        self._usage_came_last = bool(event.get("usage")) and not event.get("choices")
        if usage := event.get("usage"):
            prompt, output = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
            # Some servers bill for reasoning, but count it only in the total.
            output = max(output, (usage.get("total_tokens") or 0) - prompt)
            self._usage = openai_usage(prompt, output, usage.get("prompt_tokens_details"))
            self._searches = (usage.get("server_tool_use") or {}).get("web_search_requests") or 0
        for choice in event.get("choices") or ():
            if choice.get("error"):
                raise StreamError(choice)
            self._stop = choice.get("finish_reason") or self._stop
            delta = choice.get("delta") or {}
            self._has_reasoning_field |= delta.get("reasoning_content") is not None
            self._refused |= bool(delta.get("refusal"))
            if name := next((name for name in _REASONING_FIELDS if delta.get(name)), None):
                self._reasoning.setdefault(name, []).append(delta[name])
                self._on_delta("thinking", delta[name])
            for detail in delta.get("reasoning_details") or ():
                self._add_detail(detail)
                self._on_delta("pulse", str(detail))
            if content := delta.get("content") or delta.get("refusal"):
                self._add_content(content, "text")
            for note in delta.get("annotations") or ():
                self._cited.append(read_source(note.get("url_citation") or {}, "content"))
                self._on_delta("pulse", str(note))
            for fragment in delta.get("tool_calls") or ():
                self._add_fragment(fragment)

    def finish(self) -> Reply:
        calls = [draft.finish() for draft in self._calls]
        whole_calls = calls and all(draft.complete for draft in self._calls)
        # Usage comes last, so it marks the end as well as a finish reason does.
        if self._stop is None and not whole_calls and not self._usage_came_last:
            raise ended_early_error()
        parts: list[Part] = [
            Thinking("".join(pieces), {name: "".join(pieces)})
            for name, pieces in self._reasoning.items()
        ]
        if calls and self._has_reasoning_field and not self._reasoning:
            parts.append(Thinking("", {"reasoning_content": ""}))  # It is wanted back even so.
        if self._thinking_parts:
            parts.append(Thinking("".join(self._thinking_parts)))
        if self._details:
            parts.append(Thinking("", {"reasoning_details": self._details}))
        if self._call_extras:
            extras = [self._call_extras.get(number) for number in range(len(calls))]
            parts.append(Thinking("", {_CALL_EXTRAS: extras}))
        parts += [Text("".join(self._text))] if self._text else []
        stop = _stop_reason(self._stop or "")
        explanation = (self._stop or "") if stop == "refusal" else ""
        stop = "refusal" if self._refused else stop
        search = HostedSearch(self._searches or int(bool(self._cited)), tuple(self._cited))
        return make_reply(parts + calls, self._usage, stop, explanation, search)

    def _add_content(self, content: str | list[Json], kind: DeltaKind) -> None:
        """Add text, or a list of typed parts in which thinking is itself such a list."""
        if isinstance(content, str):
            (self._text if kind == "text" else self._thinking_parts).append(content)
            self._on_delta(kind, content)
            return
        for part in content:
            if part.get("thinking"):
                self._add_content(part["thinking"], "thinking")
            elif part.get("text"):
                self._add_content(part["text"], kind)

    def _add_detail(self, detail: Json) -> None:
        """Collect a piece of the reply's reasoning details.

        A signed block of thinking arrives in pieces, and has to go back whole.
        """
        last = self._details[-1] if self._details else {}
        same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not (last and same) or "data" in detail:
            self._details.append(dict(detail))
            return
        for key, value in detail.items():
            joined = key in ("text", "summary")
            last[key] = (last.get(key) or "") + (value or "") if joined else value or last.get(key)

    def _add_fragment(self, fragment: Json) -> None:
        """Add a streamed fragment to the tool call that it belongs to.

        Servers disagree about ids and indexes; only a name reliably starts a call.
        """
        function, index = fragment.get("function") or {}, fragment.get("index")
        call_id, draft = fragment.get("id") or "", self._by_index.get(index)
        if function.get("name") and not (draft and _continues(draft, call_id, function["name"])):
            draft = self._by_index[index] = CallDraft(call_id, function["name"])
            self._calls.append(draft)
            self._on_delta("call", draft.name)
        if self._calls and (extra := fragment.get("extra_content")):
            self._call_extras[len(self._calls) - 1] = extra
        if self._calls and (arguments := function.get("arguments")):
            piece = arguments if isinstance(arguments, str) else json.dumps(arguments)
            (draft or self._calls[-1]).fragments.append(piece)
            self._on_delta("pulse", piece)


def _stop_reason(finish_reason: str) -> StopReason:
    for stop, pattern in _STOPS.items():
        if re.fullmatch(pattern, finish_reason, re.IGNORECASE):
            return stop
    raise failed_reply_error(finish_reason)


def _continues(draft: CallDraft, call_id: str, name: str) -> bool:
    """Whether a fragment belongs to the call in `draft`.

    Some servers repeat the name on each fragment of a call.
    """
    if call_id and call_id == draft.id:
        return True
    unfinished = not draft.complete and (bool(draft.fragments) or not call_id)
    return name == draft.name and unfinished


FORMAT = WireFormat("openai", "/chat/completions", encode, ChatDecoder, headers)
