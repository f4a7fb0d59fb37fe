"""A web page as text for a model: headings, lists, links and code, without the furniture."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

_UNSEEN = ("script", "style", "svg", "template", "nav", "select")
_BLOCKS = "p div section article main header footer table ul ol dl blockquote title hr figure"
_BREAKS = dict.fromkeys(_BLOCKS.split(), "\n\n") | {f"h{level}": "\n\n" for level in range(1, 7)}
_OPENINGS = (
    _BREAKS
    | {f"h{level}": f"\n\n{'#' * level} " for level in range(1, 7)}
    | dict.fromkeys(("br", "tr", "dt", "dd"), "\n")
    | {"li": "\n- ", "td": " | ", "th": " | ", "pre": "\n\n```\n", "code": "`"}
)
_CLOSINGS = _BREAKS | {"pre": "\n```\n\n", "code": "`"}


def page_text(html: str, url: str) -> str:
    reader = _Reader(url)
    reader.feed(html)
    reader.close()
    lines = (line.rstrip() for line in "".join(reader.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Reader(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.parts = ["\n"]
        self._url = url
        self._unseen = 0
        self._preformatted = False
        self._link = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen += tag in _UNSEEN
        if self._unseen or (self._preformatted and tag != "br"):
            return
        self._preformatted |= tag == "pre"
        target = dict(attrs).get("href") or "#"
        if tag == "a" and not target.startswith(("#", "javascript:", "data:")):
            with suppress(ValueError):
                self._link = urljoin(self._url, target)
                self.parts.append("[")
        elif tag in _OPENINGS:
            self.parts.append(_OPENINGS[tag])

    def handle_endtag(self, tag: str) -> None:
        self._preformatted &= tag != "pre"
        if self._unseen:
            self._unseen -= tag in _UNSEEN
        elif tag == "a" and self._link:
            self.parts.append(f"]({self._link})")
            self._link = ""
        elif tag in _CLOSINGS and not self._preformatted:
            self.parts.append(_CLOSINGS[tag])

    def handle_data(self, data: str) -> None:
        if not self._preformatted:
            data = re.sub(r"\s+", " ", data)
            data = data.lstrip() if self.parts[-1][-1].isspace() else data
        if data and not self._unseen:
            self.parts.append(data)
