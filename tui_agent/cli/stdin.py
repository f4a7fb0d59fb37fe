"""What `--print` reads before it starts: piped input, and a schema."""

import argparse
import errno
import json
import os
import select
import sys
from pathlib import Path
from typing import Any

from tui_agent.cli.terminal import warn
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.nesting import MAX_DEPTH, is_too_deep
from tui_agent.domain.typed_lines import is_shell_line

MAX_BYTES = 10_000_000
FIRST_BYTE_SECONDS = 3.0


INPUT_MISSED = (
    "The run ended before standard input did, so none of that was used. "
    "To wait for it, end the prompt with the argument -"
)


class PipedInput:
    """Standard input, read a piece at a time up to `MAX_BYTES`."""

    def __init__(self) -> None:
        self.late = False  # It was still silent when the run had to begin.
        self._received = bytearray()

    def ready(self, seconds: float = 0) -> bool:
        return bool(select.select([sys.stdin], [], [], seconds)[0])

    def read_piece(self) -> bool:
        """Returns False at the end of the input."""
        try:
            piece = os.read(sys.stdin.fileno(), 1 << 20)
        except OSError as error:
            if error.errno == errno.EBADF:  # nohup leaves it open for writing only.
                return False
            raise ConfigError(f"Standard input cannot be read: {error.strerror}.") from None
        self._received += piece
        if len(self._received) > MAX_BYTES:
            raise ConfigError(
                f"Piped input is limited to {MAX_BYTES:,} bytes. Name a file instead."
            )
        return bool(piece)

    def read_all(self) -> str:
        # The wait is for a pipe that the parent has made non-blocking.
        while select.select([sys.stdin], [], []) and self.read_piece():
            pass
        return self.text

    @property
    def text(self) -> str:
        if not self._received:  # The import would slow down `--attach`.
            return ""
        from tui_agent.domain.encodings import Encoding, encoding_of

        content = bytes(self._received)
        return (encoding_of(content) or Encoding()).display(content).strip("\r\n")


def late_prompt(text: str) -> str:
    return f"This came on standard input after my prompt, and belongs with it:\n\n{text}"


def read_prompt(arguments: argparse.Namespace, piped: PipedInput) -> str:
    """Piped text never becomes a shell command, nor a part of one."""
    resuming = arguments.latest or arguments.resume is not None
    prompt: str = arguments.prompt
    if is_shell_line(prompt):
        return prompt
    if arguments.wait_for_input:
        prompt = _joined(prompt, piped.read_all())
    elif arguments.json_schema != "-":
        prompt = with_piped_input(prompt, piped, optional=resuming or bool(prompt))
    if not (prompt.strip() or resuming):
        raise ConfigError("--print needs a prompt, as an argument or on standard input.")
    return f"\n{prompt}" if is_shell_line(prompt) else prompt


def read_schema(given: str) -> Any:
    from tui_agent.config.files import read_text

    if given == "-":
        given, inline = PipedInput().read_all(), True
    else:
        inline = not given.strip() or given.lstrip().startswith(("{", "["))
    try:
        schema = json.loads(given if inline else read_text(Path(given)))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"--json-schema is not valid JSON: {error}.") from None
    if is_too_deep(schema):
        raise ConfigError(f"--json-schema may nest at most {MAX_DEPTH} levels deep.")
    return schema


def with_piped_input(prompt: str, piped: PipedInput, *, optional: bool) -> str:
    """Input that is `optional` gets a short wait: an inherited pipe may stay silent for ever."""
    if sys.stdin.isatty():
        return prompt
    if optional and not piped.ready(FIRST_BYTE_SECONDS):
        warn(
            "Nothing came on standard input yet, so the run starts, and takes what comes later. "
            "Add </dev/null to skip the wait."
        )
        piped.late = True
        return prompt
    return _joined(prompt, piped.read_all())


def _joined(prompt: str, piped: str) -> str:
    return "\n\n".join(filter(None, (prompt, piped)))
