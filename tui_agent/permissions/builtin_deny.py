"""The built-in deny list, of commands that no mode or rule can allow."""

import os
import re
from pathlib import Path

from tui_agent.permissions.command import ShellCommand
from tui_agent.permissions.options import parse
from tui_agent.permissions.programs import has_option
from tui_agent.permissions.real_path import stored_spelling
from tui_agent.permissions.shell import ShellLine

_DISK = re.compile(r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper/|md\d|dm-).*")
_FORK_BOMB = re.compile(r"(?<![\w:])([\w:]+)\s*\(\)\s*\{\s*\1\s*\|\s*\1\s*&")
_SYSTEM = re.compile(
    r"/(bin|boot|dev|etc|home|lib|lib64|opt|root|sbin|srv|usr|var|Users|System|Library)?"
)
_HOME = re.compile(r"^(\$HOME\b|\$\{HOME\}|~(?=/|$))")
_POWER = ("shutdown", "reboot", "halt", "poweroff")


def forbidden_effect(text: str, line: ShellLine, folder: Path) -> str:
    """The harm that the line would do if it is on the list, or "". It starts in `folder`."""
    if not line.understood and _FORK_BOMB.search(text):
        return "start a fork bomb"
    if any(_DISK.fullmatch(target.text) for target in line.writes):
        return "overwrite a disk"
    for command in (*line.commands, *line.suspects):
        if harm := _describe_harm(command, folder):
            return harm
        if command.program == "cd":
            folder = _place(next(iter(command.arguments), "~"), folder)
    return ""


def _describe_harm(command: ShellCommand, folder: Path) -> str:
    program, arguments = command.program.lower(), command.arguments  # macOS runs `RM` too.
    if program in ("rm", "chmod", "chown", "chgrp") and has_option(arguments, "rR", "recursive"):
        paths = parse(arguments).operands
        vital = [path for path in paths if path and _is_vital(_place(path, folder))]
        return f"{'delete' if program == 'rm' else 'change'} all of {vital[0]}" if vital else ""
    if program == "find" and arguments[1:] == ["-delete"]:
        return f"delete all of {arguments[0]}" if _is_vital(_place(arguments[0], folder)) else ""
    if program == "dd":
        arguments = [each[3:] for each in arguments if each.startswith("of=")]
    if program.partition(".")[0] in ("dd", "mkfs", "mke2fs", "wipefs", "shred", "blkdiscard"):
        return "overwrite a disk" if any(map(_DISK.fullmatch, arguments)) else ""
    if program in _POWER or (program == "systemctl" and set(arguments) & set(_POWER)):
        return "shut the machine down"
    if program == "kill" and len(arguments) > 1 and arguments[-1] == "-1":
        return "end every process"
    return ""


def _place(written: str, folder: Path) -> Path:
    """The path that an argument names, where `x/*` counts as `x`."""
    path = _HOME.sub(lambda _: str(Path.home()), re.sub(r"(^|/)\*$", r"\1.", written))
    return Path(stored_spelling(os.path.normpath(re.sub("/+", "/", str(folder / path)))))


def _is_vital(path: Path) -> bool:
    return bool(_SYSTEM.fullmatch(str(path))) or Path.home().is_relative_to(path)
