"""The syntax of a typed line. It imports little, since `--attach` has to start quickly."""

import re

_COMMAND = re.compile(r"/([^\s/]*)(?:\s+(.*))?", re.DOTALL)


def split_command(line: str) -> tuple[str, str] | None:
    """The name and arguments in `/name arguments`. With a second slash, the word is a path."""
    match = _COMMAND.fullmatch(line)
    return (match[1], (match[2] or "").strip()) if match else None


def takes_terminal(line: str) -> bool:
    """Whether the line is a `!!command`, to which the terminal is handed over."""
    return line.startswith("!!")


def is_shell_line(line: str) -> bool:
    """Whether the line is a `!command`. One that opens with a Markdown image is not."""
    return line.startswith("!") and not re.match(r"!\[[^\]]*\][(\[]", line)


def split_first_word(text: str) -> tuple[str, str]:
    """The first word of a command's arguments, and the rest. Either may be empty."""
    first, rest, *_ = *text.split(maxsplit=1), "", ""
    return first, rest
