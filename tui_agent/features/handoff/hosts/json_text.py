"""Adding to and deleting from JSON text, leaving every other character where it is."""

import json
import re
from typing import Any, NamedTuple

from tui_agent.config.lenient import without_comments

Keys = tuple[str | int, ...]
_BETWEEN = re.compile(r"[\s,:]*")
# The first choice passes over a string, which may hold the same characters.
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"|[\[{]\s*,)|,(?=\s*[\]}])')
_DECODER = json.JSONDecoder()


class _Span(NamedTuple):
    """A member or an item. Its value begins at `value`, which is after a member's key."""

    start: int
    value: int
    end: int


class JsonText:
    def __init__(self, text: str, newline: str, *, comments: bool, trailing_commas: bool) -> None:
        self.text, self._newline, self._comments = text, newline, comments
        self._trailing_commas = trailing_commas
        indented = re.search(r'(?m)^([ \t]+)"', text)
        self._indent = indented[1] if indented else "  "

    @property
    def document(self) -> Any:
        return json.loads(self._plain)

    def inside(self, keys: Keys) -> str:
        """What stands between a container's brackets."""
        span = self._span(keys)
        return self.text[span.value + 1 : span.end - 1]

    def set_inside(self, keys: Keys, text: str) -> None:
        span = self._span(keys)
        self._replace(span.value + 1, span.end - 1, text)

    def append(self, keys: Keys, value: Any, name: str | None = None) -> None:
        outer = self._newline + self._indent * len(keys)
        written = json.dumps(value, indent=self._indent)
        written = written if name is None else f"{json.dumps(name)}: {written}"
        written = f"\n{written}".replace("\n", outer + self._indent)
        span = self._span(keys)
        if siblings := self._children(span):
            end = siblings[-1][1].end
            self._replace(end, end, f",{written}")
        else:
            closing = "" if self.inside(keys) else outer
            self._replace(span.value + 1, span.value + 1, written + closing)

    def delete(self, keys: Keys) -> None:
        """The exact inverse of `append`, but for the white space of a container left empty."""
        span, plain = self._span(keys), self._uncommented
        before = len(plain[: span.start].rstrip()) - 1
        after = len(plain) - len(plain[span.end :].lstrip())
        start = len(self.text[: span.start].rstrip())
        if start > before + 1 and not self.text[span.end :].startswith(("\r", "\n")):
            start = span.start  # A line comment comes before it, and must keep its line's end.
        if plain[before] != "," and plain[after] == ",":
            self._replace(after, after + 1, "")
        self._replace(start, span.end, "")
        if plain[before] == ",":
            self._replace(before, before + 1, "")

    @property
    def _uncommented(self) -> str:
        """With spaces for comments, so that places in it are places in the text."""
        return without_comments(self.text) if self._comments else self.text

    @property
    def _plain(self) -> str:
        """The same, with spaces for trailing commas too, which makes it strict JSON."""
        text = self._uncommented
        if not self._trailing_commas:
            return text
        return _TRAILING_COMMA.sub(lambda found: found[1] or " ", text)

    def _replace(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _span(self, keys: Keys) -> _Span:
        start = self._plain.index("{")
        span = _Span(start, start, self._plain.rindex("}") + 1)
        for key in keys:
            span = dict(self._children(span))[key]
        return span

    def _children(self, parent: _Span) -> list[tuple[str | int, _Span]]:
        plain, at = self._plain, parent.value + 1
        children: list[tuple[str | int, _Span]] = []
        while (start := _skip(plain, at)) < parent.end - 1:
            key, value = len(children), start
            if plain[parent.value] == "{":
                key, at = _DECODER.raw_decode(plain, start)
                value = _skip(plain, at)
            at = _DECODER.raw_decode(plain, value)[1]
            children.append((key, _Span(start, value, at)))
        return children


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at
