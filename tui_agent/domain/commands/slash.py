"""Slash commands, as surfaces see them."""

from tui_agent.domain.base import Data
from tui_agent.domain.commands import Command


class SlashInfo(Data, frozen=True):
    name: str
    summary: str
    hint: str = ""  # The arguments that it takes.
    custom: bool = False  # A skill or a command from a file. `custom:NAME` always reaches it.


class SlashOption(Data, frozen=True):
    """Picking it runs `line` as the next slash command."""

    label: str
    line: str
    detail: str = ""


class SlashReply(Data, frozen=True):
    """Markdown to show, options to pick from, and text to put into the prompt."""

    text: str = ""
    options: tuple[SlashOption, ...] = ()
    draft: str = ""


class ListSlashCommands(Command[list[SlashInfo]], frozen=True):
    pass


class RunSlashCommand(Command[SlashReply], frozen=True):
    """`line` starts with the slash."""

    line: str
