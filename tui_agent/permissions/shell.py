"""Finding the commands in a shell line."""

from dataclasses import dataclass
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Parser

_PLAIN_NODES = frozenset(
    {"program", "list", "pipeline", "command", "command_name", "word", "number", "raw_string"}
    | {"string", "string_content", "concatenation", "comment"}
)


@dataclass(frozen=True)
class ShellLine:
    """Unless `understood`, the line may do more than run `commands`."""

    commands: tuple[str, ...]
    understood: bool


def analyse(line: str) -> ShellLine:
    root = _parser().parse(line.encode()).root_node
    commands, understood, nodes = [], not root.has_error and "\\\n" not in line, [root]
    while nodes:
        node = nodes.pop()
        understood = understood and node.type in _PLAIN_NODES
        if node.type == "command":
            commands.append(" ".join((word.text or b"").decode() for word in node.named_children))
        nodes += reversed(node.named_children)
    return ShellLine(tuple(commands), understood)


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))
