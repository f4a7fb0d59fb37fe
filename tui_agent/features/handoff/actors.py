"""Identifies the agent and session that a process acts for in the ledger."""

import os
from pathlib import Path
from typing import NamedTuple

from tui_agent.features.handoff.text import clean_for_ledger, digest

HOSTS = ("copilot", "codex", "claude", "gemini", "kimi", "vscode")
SESSION_VARIABLE = "TUI_AGENT_SESSION_ID"
_HOST_VARIABLES = {
    "CODEX_THREAD_ID": "codex",
    "CODEX_SESSION_ID": "codex",
    "CLAUDE_CODE_SESSION_ID": "claude",
    "CLAUDE_SESSION_ID": "claude",
}
_LAUNCHERS = ("sh", "bash", "dash", "zsh", "fish", "pwsh", "uv", "uvx", "timeout")
_THIS_PROCESS = os.urandom(16).hex()


class Actor(NamedTuple):
    """The agent that a process acts for.

    `session` is a hash, and decides ownership. `agent` only names the kind of tool. A host tells
    its hooks the session's id, but seldom its MCP servers. A server that had to guess sets
    `server_pid`, by which the hooks of the same host process know its tasks.
    """

    agent: str
    session: str
    server_pid: int = 0

    @classmethod
    def named(cls, agent: str, session_id: str, server_pid: int = 0) -> "Actor":
        known = next((host for host in HOSTS if host in agent.lower()), "")
        return cls(
            known or clean_for_ledger(agent, 40) or "agent", session_digest(session_id), server_pid
        )

    @classmethod
    def inferred(cls, agent: str = "", session_id: str = "", *, server: bool = False) -> "Actor":
        """The actor that the arguments and the environment name.

        Another host's variable is ignored: it was inherited from the agent that started this one.
        """
        agent = cls.named(agent, "").agent
        for variable, host in _HOST_VARIABLES.items():
            if os.environ.get(variable) and agent in (host, "agent"):
                agent, session_id = host, session_id or os.environ[variable]
        if chosen := os.environ.get(SESSION_VARIABLE):
            return cls.named(agent, chosen)
        return cls.named(agent, session_id or _THIS_PROCESS, os.getpid() if server else 0)


def session_digest(session_id: str) -> str:
    return digest(session_id, 16)


def shares_our_host(pid: int) -> bool:
    """Whether this process is alive, and was started by the same program as we were."""
    host = _starter(pid)
    return host > 1 and host == _starter(os.getpid())


def _starter(pid: int) -> int:
    pid = _name_and_parent(pid)[1]
    while pid > 1:
        name, parent = _name_and_parent(pid)
        if name not in _LAUNCHERS:
            break
        pid = parent
    return pid


def _name_and_parent(pid: int) -> tuple[str, int]:
    """The parent of a process that has ended is 0."""
    if Path("/proc/self/stat").exists():  # Far quicker than loading psutil.
        try:
            status = Path(f"/proc/{pid}/stat").read_text(errors="replace")
        except OSError:
            return "", 0
        name, _, rest = status.partition("(")[2].rpartition(")")
        state, parent = rest.split()[:2]
        return name, 0 if state == "Z" else int(parent)
    import psutil

    try:
        process = psutil.Process(pid)
        return process.name(), process.ppid()
    except psutil.Error:
        return "", 0
