"""Markdown as a tree of elements, so that the page builds nodes and never parses HTML."""

import asyncio
from functools import lru_cache
from typing import Any

from markdown_it.token import Token

from tui_agent.domain.markup import markdown_parser
from tui_agent.files.highlighting import code_spans
from tui_agent.server.endpoint import Endpoint, Fields
from tui_agent.server.sessions import ServerSessions

_LONGEST_HIGHLIGHTED = 50_000  # Characters in one block of code.


class Texts(Fields, frozen=True):
    texts: list[str]
    highlight: bool = False


async def markdown(_: ServerSessions, arguments: Texts) -> list[list[Any]]:
    """Parse each text into nodes. A node is a string, or `[tag, attributes, ...nodes]`.

    With `highlight`, a `pre` also has `spans`: for each line, its `[role, text]` pairs.
    """
    return await asyncio.to_thread(
        lambda: [
            _nodes(markdown_parser().parse(text), arguments.highlight) for text in arguments.texts
        ]
    )


def _nodes(tokens: list[Token], highlight: bool) -> list[Any]:
    open_nodes: list[list[Any]] = [[]]
    for token in tokens:
        if token.hidden:
            continue
        if token.nesting > 0:
            node = [token.tag, token.attrs]
            open_nodes[-1].append(node)
            open_nodes.append(node)
        elif token.nesting < 0:
            open_nodes.pop()
        else:
            open_nodes[-1] += _leaves(token, highlight)
    return open_nodes[0]


def _leaves(token: Token, highlight: bool) -> list[Any]:
    match token.type:
        case "inline":
            return _nodes(token.children or [], highlight)
        case "fence" | "code_block":
            attributes: dict[str, Any] = {"language": token.info.strip()}
            if highlight and token.info.strip() and len(token.content) <= _LONGEST_HIGHLIGHTED:
                attributes["spans"] = _spans(token.content, token.info.split()[0])
            return [["pre", attributes, token.content]]
        case "image":  # A link, since loading it would tell its host what the model put in the URL.
            return [["a", {"href": token.attrs["src"]}, token.content or "image"]]
        case "softbreak" | "hardbreak":
            return [["br", {}]]
    return [[token.tag, {}, token.content] if token.tag else token.content]


@lru_cache(32)
def _spans(code: str, language: str) -> object:
    """Cached, since a reply is parsed again and again while it streams."""
    return code_spans(code.removesuffix("\n").split("\n"), language=language)


ENDPOINTS = [Endpoint("POST", "/markdown", markdown)]
