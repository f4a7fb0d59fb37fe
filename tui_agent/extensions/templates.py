"""Filling in a skill or a command: its arguments, and the output of its shell commands."""

import re
import shlex
from collections.abc import Awaitable, Callable

from tui_agent.extensions.skills import Recipe

_ARGUMENT = re.compile(r"(\\?)\$(?:ARGUMENTS\[(\d{1,3})\]|ARGUMENTS\b|(\d)(?![\d.,]?\d))")
_SHELL = re.compile(r"(?<!\S)!`([^`\n]+)`")
_FOLDER = re.compile(r"\$\{(?:CLAUDE_)?SKILL_DIR\}")


async def filled(recipe: Recipe, line: str, run: Callable[[str], Awaitable[str]]) -> str:
    """Neither an argument nor a command's output is searched for further placeholders."""
    body = _FOLDER.sub(lambda _: str(recipe.document.path.parent), recipe.document.body)
    arguments, used = _split(line), False

    def fill(text: str, join: Callable[[list[str]], str], whole: str) -> str:
        def value(match: re.Match[str]) -> str:
            nonlocal used
            if match[1]:
                return match[0][1:]
            if not (match[2] or match[3]):
                used = True
                return whole
            position = int(match[2]) if match[2] else int(match[3]) - recipe.first_argument
            if position < 0 or (recipe.is_skill and match[3] and position >= len(arguments)):
                return match[0]  # Most likely a line of shell that the skill quotes.
            used = True
            return join(arguments[position : position + 1])

        return _ARGUMENT.sub(value, text)

    parts = [
        await run(fill(part, shlex.join, shlex.join(arguments)))
        if number % 2
        else fill(part, " ".join, line)
        for number, part in enumerate(_SHELL.split(body))
    ]
    return "".join(parts) + (f"\n\n{line}" if line and not used else "")


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:  # An apostrophe, as in "don't".
        return line.split()
