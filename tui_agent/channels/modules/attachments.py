"""Images, files and sound from a module. Each is kept on disk, and shown if a model can take it."""

import base64
import hashlib
import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tui_agent.domain.base import Json
from tui_agent.domain.encodings import text_of
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import Media
from tui_agent.domain.text import clip, encodable
from tui_agent.files.images import fit_image
from tui_agent.files.reading import MAX_CHARACTERS, media_of


@dataclass(frozen=True)
class Attachment:
    """`facts` say what and where it is, and hold the content of a text file."""

    facts: Json
    media: tuple[Media, ...]


def receive(fields: Json, folder: Path) -> Attachment:
    """`fields` are an event's or a tool result's, with `data` as base64 or a data URL."""
    data = fields.get("data")
    try:
        if not isinstance(data, str):
            raise ValueError
        encoded = "".join(data.partition(",")[2].split() if data[:5] == "data:" else data.split())
        standard = encoded.replace("-", "+").replace("_", "/")
        content = base64.b64decode(standard + "=" * (-len(standard) % 4), validate=True)
    except ValueError:
        raise Refusal("Its data is not base64.") from None
    suffix = mimetypes.guess_extension(str(fields.get("mediaType"))) or ""
    written = str(fields.get("filename") or f"attachment{suffix}")
    name = re.sub(r"[^\w.-]", "_", written[-60:]).lstrip(".") or "attachment"
    path = folder / hashlib.sha256(content).hexdigest()[:16] / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise Refusal(f"It cannot be saved as {path}: {error.strerror}.") from None
    return attachment(path, content)


def attachment(path: Path, content: bytes) -> Attachment:
    facts: Json = {"path": str(path), "size": len(content)}
    with suppress(Refusal):  # It is no image, or too large for a model.
        shown = content if content.startswith(b"%PDF") else fit_image(path.name, content)[1]
        if media := media_of(path.name, shown, len(shown)):
            return Attachment(facts, (media,))
    if text := text_of(content[: MAX_CHARACTERS * 8]):
        whole = len(content) <= MAX_CHARACTERS * 8
        facts["content" if whole else "beginning"] = clip(encodable(text), MAX_CHARACTERS)
    return Attachment(facts, ())
