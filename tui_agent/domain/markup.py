"""Parsing Markdown, and stripping it to bare text for surfaces that draw none."""

from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tui_agent.domain.quoted_diffs import quoted_diffs


@cache
def markdown_parser() -> MarkdownIt:
    """The parser of the interface and of the page. It leaves HTML as text."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.use(quoted_diffs)


def without_markup(markdown: str) -> str:
    """Strip the markup from Markdown, and leave code as it is written."""
    text = ""
    for token in MarkdownIt("commonmark", {"html": False}).use(quoted_diffs).parse(markdown):
        match token.type:
            case "inline":
                text += "".join(_words(token.children or [])) + "\n"
            case "fence" | "code_block":
                text += token.content
            case "list_item_open":
                text += "  " * (token.level // 2) + (f"{token.info}. " if token.info else "• ")
        text += "\n" if token.level == 0 and token.nesting <= 0 else ""
    return text.strip("\n")


def _words(tokens: list[Token]) -> Iterator[str]:
    link = ""
    for token in tokens:
        if token.type == "link_open":
            link = "" if token.markup == "autolink" else f" ({token.attrGet('href')})"
        yield {"softbreak": "\n", "hardbreak": "\n", "link_close": link}.get(
            token.type, token.content
        )
