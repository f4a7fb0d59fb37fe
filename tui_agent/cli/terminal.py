"""Plain output, safe for a terminal whatever the text holds."""

import sys

import msgspec

from tui_agent.domain.errors import ConfigError, Refusal
from tui_agent.domain.text import printable


def say(text: str) -> None:
    print(printable(text), flush=True)


def say_json(value: object) -> None:
    print(msgspec.json.encode(value).decode(), flush=True)


def warn(text: str) -> None:
    print(f"tui-agent: {printable(text)}", file=sys.stderr, flush=True)


def exit_status(refusal: Refusal) -> int:
    return 2 if isinstance(refusal, ConfigError) else 1
