"""Markdown to styled lines. The parser is imported when the first text is drawn."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style

from tui_agent.domain.text import one_line, printable
from tui_agent.ui.rendering.diff import render_diff
from tui_agent.ui.rendering.lines import Line, fill, hang, span, wrap
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.rendering.syntax import highlight
from tui_agent.ui.rendering.tables import render_table

if TYPE_CHECKING:
    from markdown_it.token import Token

_EMPHASIS = {"strong": Style(bold=True), "em": Style(italic=True), "s": Style(strike=True)}
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


def render_markdown(
    text: str, width: int, palette: Palette, style: Style | None = None
) -> list[Line]:
    """HTML is shown as it is written, and a link's address is always in view."""
    tokens = _parse(printable(text))
    return _Renderer(palette, style or palette.text).blocks(tokens, width)


@lru_cache(64)
def gist(text: str, length: int) -> str:
    """How some Markdown starts, as one line without its markup."""
    blocks = (
        "".join(" " if each.type.endswith("break") else each.content for each in token.children)
        if token.children
        else token.content
        for token in _parse(text[: 2 * length])
    )
    return one_line(" ".join(blocks), length)


def render_code(
    code: str, width: int, palette: Palette, language: str = "", *, words: bool = False
) -> list[Line]:
    """A shaded block. Long lines break at the edge, or between words for `words` or `text`."""
    if language in ("diff", "patch"):
        return render_diff(code, width, palette)
    lines = highlight(code.removesuffix("\n").split("\n"), palette, language=language)
    rows = (
        row for line in lines for row in wrap(line, width - 2, words=words or language == "text")
    )
    return [fill([Segment(" "), *row], width, palette.shade) for row in rows]


def _parse(text: str) -> list["Token"]:
    from tui_agent.domain.markup import markdown_parser

    return markdown_parser().parse(text)


def _nodes(tokens: Sequence["Token"]) -> Iterator[tuple["Token", Sequence["Token"]]]:
    """Each outermost token, with the tokens between it and its closing one."""
    depth = start = 0
    for index, token in enumerate(tokens):
        start = start if depth else index
        depth += token.nesting
        if not depth:
            yield tokens[start], tokens[start + 1 : index]


class _Renderer:
    def __init__(self, palette: Palette, style: Style) -> None:
        self._palette = palette
        self._style = style

    def blocks(self, tokens: Sequence["Token"], width: int, *, tight: bool = False) -> list[Line]:
        lines: list[Line] = []
        for token, inner in _nodes(tokens):
            if lines and not tight:
                lines.append([])
            lines += self._block(token, inner, max(width, 4))
        return lines

    def _block(self, token: "Token", inner: Sequence["Token"], width: int) -> list[Line]:
        palette = self._palette
        match token.type:
            case "paragraph_open":
                return self._prose(inner[0], width, self._style)
            case "heading_open":
                ink = palette.primary if token.tag <= "h2" else self._style
                style = ink + Style(bold=True, underline=token.tag == "h1")
                return self._prose(inner[0], width, style)
            case "bullet_list_open" | "ordered_list_open":
                return self._list(token, inner, width)
            case "blockquote_open":
                bar = Segment("▎ ", palette.faint)
                return hang(_Renderer(palette, palette.muted).blocks(inner, width - 2), bar, bar)
            case "table_open":
                return self._table(inner, width)
            case "hr":
                return [[Segment("─" * width, palette.faint)]]
            case _:
                return render_code(token.content, width, palette, token.info.partition(" ")[0])

    def _list(self, token: "Token", inner: Sequence["Token"], width: int) -> list[Line]:
        tight = any(each.hidden and each.level == token.level + 2 for each in inner)
        lines: list[Line] = []
        for number, (_, item) in enumerate(_nodes(inner), int(token.attrs.get("start", 1))):
            marker = f"{number}. " if token.tag == "ol" else "◦ " if token.level else "• "
            words = item[1].children if len(item) > 1 else None
            if words and (box := _CHECKBOXES.get(words[0].content[:4])):
                marker, words[0].content = box, words[0].content[4:]
            if lines and not tight:
                lines.append([])
            body = self.blocks(item, width - len(marker), tight=tight)
            lines += hang(body or [[]], Segment(marker, self._palette.muted))
        return lines

    def _table(self, inner: Sequence["Token"], width: int) -> list[Line]:
        rows: list[list[Line]] = []
        alignments = []
        for token in inner:
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "th_open":
                alignments.append(str(token.attrs.get("style", "")).rpartition(":")[2])
            elif token.type == "inline":
                style = self._style + (self._palette.bold if len(rows) == 1 else None)
                rows[-1].append([piece for line in self._inline(token, style) for piece in line])
        return render_table(rows, alignments, width, self._palette)

    def _prose(self, token: "Token", width: int, style: Style) -> list[Line]:
        return [row for line in self._inline(token, style) for row in wrap(line, width)]

    def _inline(self, parent: "Token", base: Style) -> list[Line]:
        """Character references can spell control codes, so every piece is cleaned again."""
        palette, styles = self._palette, [base]
        lines: list[Line] = [[]]
        address = ""
        for token in parent.children or ():
            line = lines[-1]
            if token.type == "link_open":
                address = "" if token.markup == "autolink" else str(token.attrs["href"])
                styles.append(styles[-1] + palette.primary + Style(underline=True))
            elif token.nesting > 0:
                styles.append(styles[-1] + _EMPHASIS[token.tag])
            elif token.nesting < 0:
                styles.pop()
                if token.type == "link_close" and address and not (line and line[-1][0] == address):
                    line.append(span(f" ({address})", palette.muted))
            elif token.type in ("softbreak", "hardbreak"):
                lines.append([])
            elif token.type == "image":
                line.append(span(f"[image: {token.content}] ({token.attrs['src']})", palette.muted))
            elif token.content:
                code = palette.secondary if token.type == "code_inline" else None
                line.append(span(token.content, styles[-1] + code))
        return lines
