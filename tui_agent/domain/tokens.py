"""Estimating tokens without a tokenizer. What providers report corrects the estimate."""

from collections.abc import Iterable

import msgspec

from tui_agent.domain.messages import AssistantMessage, Media, Message, ToolCall

BYTES_PER_TOKEN = 4
_PER_MESSAGE = 12
_PER_IMAGE = 1600  # Providers scale a large image down to about this.
_PDF_BYTES_PER_TOKEN = 30


def text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return size // BYTES_PER_TOKEN


def message_tokens(message: Message) -> int:
    if not isinstance(message, AssistantMessage):
        return _PER_MESSAGE + text_tokens(message.text) + sum(map(_media_tokens, message.media))
    return _PER_MESSAGE + sum(
        _PER_MESSAGE + len(msgspec.json.encode(part)) // BYTES_PER_TOKEN
        if isinstance(part, ToolCall)
        else text_tokens(part.text)
        for part in message.parts
    )


def history_tokens(messages: Iterable[Message]) -> int:
    return sum(map(message_tokens, messages))


def _media_tokens(media: Media) -> int:
    pdf = media.media_type == "application/pdf"
    return max(_PER_IMAGE, len(media.data) // _PDF_BYTES_PER_TOKEN if pdf else 0)
