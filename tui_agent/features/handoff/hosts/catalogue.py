"""The other coding agents (hosts), and the entries that each needs in its settings files."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tui_agent.domain.base import Json

SERVER = "tui-agent"
_OURS = re.compile(r"tui[-_]agent['\"]? handoff (event|mcp)\b")
_SECONDS = 15
_FOLDERS = {
    "copilot": ("COPILOT_HOME", ".copilot"),
    "codex": ("CODEX_HOME", ".codex"),
    "claude": ("CLAUDE_CONFIG_DIR", ".claude"),
    "gemini": ("", ".gemini"),
    "kimi": ("KIMI_CODE_HOME", ".kimi-code"),
}
_EDITS = "Bash|apply_patch|Edit|Write"
_COPILOT_EDITS = "bash|edit|create|create_file|replace_string_in_file|apply_patch|write_file"
_STARTS = "startup|resume|clear|compact"
# For each host: its event, ours, and the matcher.
_EVENTS = {
    "copilot": (
        ("SessionStart", "session-start", ""),
        ("PostToolUse", "post", f"{_COPILOT_EDITS}|{_EDITS}"),
        ("PostToolUseFailure", "post-failure", f"{_COPILOT_EDITS}|{_EDITS}"),
        ("PreCompact", "pre-compact", ""),
        ("SessionEnd", "session-end", ""),
    ),
    "codex": (
        ("SessionStart", "session-start", _STARTS),
        ("PostToolUse", "post", _EDITS),
        ("PreCompact", "pre-compact", "manual|auto"),
        ("SessionEnd", "session-end", ""),
    ),
    "claude": (
        ("SessionStart", "session-start", _STARTS),
        ("PostToolUse", "post", _EDITS),
        ("PostToolUseFailure", "post-failure", _EDITS),
        ("PreCompact", "pre-compact", "manual|auto"),
        ("SessionEnd", "session-end", ""),
    ),
    "gemini": (
        ("SessionStart", "session-start", ""),
        ("AfterTool", "post", "run_shell_command|write_file|replace|write_.*"),
        ("PreCompress", "pre-compact", ""),
        ("SessionEnd", "session-end", ""),
    ),
    "kimi": (
        ("SessionStart", "session-prepare", "startup|resume"),
        ("UserPromptSubmit", "prompt-context", ""),
        ("PostToolUse", "post", _EDITS),
        ("PostToolUseFailure", "post-failure", _EDITS),
        ("PreCompact", "pre-compact", "manual|auto"),
        ("SessionEnd", "session-end", "exit"),
    ),
}


class HostFile(NamedTuple):
    """A host's settings file, and the entries that we need in it.

    `hooks` pairs an event with one item of its list. `new` is the text of a file we create.
    """

    path: Path
    hooks: tuple[tuple[str, Json], ...] = ()
    server: Json | None = None
    comments: bool = False  # Whether the host allows them in JSON.
    trailing_commas: bool = False
    servers_key: str = "mcpServers"  # In a JSON file.
    new: str = "{}\n"


def is_ours(value: Any) -> bool:
    """Whether a hook handler or a server runs our command, wherever that is installed."""
    if not isinstance(value, dict):
        return False
    arguments = value["args"] if isinstance(value.get("args"), list) else []
    words = [value.get("command") or value.get("bash"), *arguments]
    return bool(_OURS.search(" ".join(map(str, words))))


def folder_of(host: str) -> Path:
    if host == "vscode":
        if sys.platform == "darwin":
            return Path.home() / "Library/Application Support/Code/User"
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "Code/User")
    variable, name = _FOLDERS[host]
    home = os.environ.get("GEMINI_CLI_HOME") if host == "gemini" else None
    return Path(os.environ.get(variable) or Path(home or Path.home(), name)).expanduser()


def files_of(host: str, database: Path) -> list[HostFile]:
    folder, hooks = folder_of(host), tuple(_hooks(host, database))
    command, *arguments = _command(host, database, "mcp")
    server: Json = {"command": command, "args": arguments}
    match host:
        case "copilot":
            server = {"type": "local", **server, "tools": ["*"]}
            return [
                HostFile(folder / "hooks" / f"{SERVER}.json", hooks, new='{\n  "version": 1\n}\n'),
                HostFile(folder / "mcp-config.json", server=server),
            ]
        case "codex":
            servers = folder / "config.toml"
            return [
                HostFile(folder / "hooks.json", hooks),
                HostFile(servers, server=server, new=""),
            ]
        case "claude":
            top = folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
            servers = top / ".claude.json"
            server = {"type": "stdio", **server}
            return [HostFile(folder / "settings.json", hooks), HostFile(servers, server=server)]
        case "gemini":
            return [HostFile(folder / "settings.json", hooks, server, comments=True)]
        case "vscode":
            file = HostFile(folder / "mcp.json", server={"type": "stdio", **server})
            return [file._replace(comments=True, trailing_commas=True, servers_key="servers")]
    return [
        HostFile(folder / "config.toml", hooks, new=""),
        HostFile(folder / "mcp.json", server=server),
    ]


def _command(host: str, database: Path, *action: str) -> list[str]:
    """Without -P, Python would import from the repository that the host is working in."""
    program = [sys.executable, "-P", "-m", "tui_agent", "handoff"]
    return [*program, *action, "--client", host, "--db", str(database)]


def _hooks(host: str, database: Path) -> Iterator[tuple[str, Json]]:
    for event, ours, matcher in _EVENTS.get(host, ()):
        command = shlex.join(_command(host, database, "event", ours))
        matching = {"matcher": matcher} if matcher else {}
        if host == "copilot":
            yield event, {"type": "command", "bash": command, "timeoutSec": _SECONDS, **matching}
        elif host == "kimi":
            command += " --output plain"
            yield event, {"event": event, **matching, "command": command, "timeout": _SECONDS}
        else:
            handler = {"type": "command", "command": command, "timeout": _SECONDS}
            if (host, event) == ("codex", "SessionEnd"):
                handler["timeout"] = 3  # Codex warns at each start about a longer one.
            elif host == "gemini":
                handler |= {"name": f"{SERVER}-{ours}", "timeout": _SECONDS * 1000}
            yield event, {**matching, "hooks": [handler]}
