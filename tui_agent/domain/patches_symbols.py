"""Naming the definitions around a line by indentation, which needs no grammar."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tui_agent.domain.patches import decoded
from tui_agent.domain.text import one_line

_DEFINITION = re.compile(
    rb"\s*(?:\w+(?:\(\w+\))?\s+){0,3}"
    rb"(?:def|class|fn|func|function|impl|trait|struct|enum|interface|module|namespace)[\s<(*]"
    rb"|\s*(?!(?:if|else|for|while|switch|catch|return|do|try|match|with)\b)"
    rb"\w[^;]{0,200}\)[^;(]{0,80}\{\s*$"
)
_HEADING = re.compile(rb"#{1,6} |\[+[\w.\"' -]+\]+\s*$")
_FILES_WITH_HEADINGS = (".md", ".markdown", ".toml", ".ini", ".cfg")
_LONGEST_SIGNATURE = 50
_NO_STATEMENT = (b"#", b"//", b"/*", b"*", b")", b"{", b"@")


def symbols_at(path: str, lines: Sequence[bytes], indexes: Iterable[int]) -> Iterator[str]:
    """For each of the ascending indexes, a name such as `class Table › def add(self, row)`."""
    step = _past_heading if path.endswith(_FILES_WITH_HEADINGS) else _past_code
    around: list[tuple[int, bytes]] = []
    read = 0
    for index in indexes:
        for line in lines[read : index + 1]:
            step(around, line)
        read = index + 1
        yield " › ".join(_name(line) for _, line in around[-2:])


def _name(definition: bytes) -> str:
    text = one_line(decoded(definition), 200).rstrip(":{ ")
    head, bracket, _ = text.partition("(")
    too_long = len(text) > _LONGEST_SIGNATURE or text.endswith("(")
    return f"{head}(…)" if bracket and too_long and not head.endswith(("func ", "pub")) else text


def _past_heading(around: list[tuple[int, bytes]], line: bytes) -> None:
    if _HEADING.match(line):
        around[:] = [(0, line)]


def _past_code(around: list[tuple[int, bytes]], line: bytes) -> None:
    statement = line.lstrip()
    if not statement or statement.startswith(_NO_STATEMENT):
        return
    depth = len(line) - len(statement)
    while around and around[-1][0] >= depth:
        around.pop()
    if _DEFINITION.match(statement):
        around.append((depth, statement))
