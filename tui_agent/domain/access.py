"""What a tool call needs, in the terms that permission rules speak of."""

from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from tui_agent.domain.errors import ConfigError

Mode = Literal["default", "accept-edits", "plan", "bypass", "auto", "dont-ask"]
MODES: tuple[Mode, ...] = get_args(Mode)
_MODE_SPELLINGS: dict[str, Mode] = {mode: mode for mode in MODES} | {
    "acceptEdits": "accept-edits",
    "dontAsk": "dont-ask",
    "bypassPermissions": "bypass",
}
FILE_WRITING_TOOLS = ("edit_file", "write_file", "delete_file")


def parse_mode(name: str) -> Mode:
    if name not in _MODE_SPELLINGS:
        raise ConfigError(f"Unknown permission mode {name!r}. Use one of: {', '.join(MODES)}.")
    return _MODE_SPELLINGS[name]


def mode_label(mode: Mode, *, sandboxed: bool) -> str:
    """The mode's name, with a warning if it does less than the name promises."""
    return "auto (commands ask)" if mode == "auto" and not sandboxed else mode


class ReadPath(Struct, frozen=True):
    path: Path


class WritePath(Struct, frozen=True):
    path: Path


class RunCommand(Struct, frozen=True):
    """The need to run a shell command. `escalate` asks to run it outside the sandbox."""

    command: str
    escalate: bool = False


class FetchUrl(Struct, frozen=True):
    url: str


class Consent(Struct, frozen=True):
    """The need for the user's approval of the whole call, which only a rule naming the tool
    replaces.
    """

    reason: str
    in_plan_mode: bool = False  # Plan mode asks for it, where it would otherwise refuse.


Need = ReadPath | WritePath | RunCommand | FetchUrl | Consent


class Scope(Struct, frozen=True):
    """The workspace and folder in which a call is made.

    An `isolated` one is a worktree whose changes are reviewed later.
    """

    workspace: Path
    cwd: Path
    isolated: bool = False
    read_only: bool = False
    approved: bool = False  # The user has agreed to this very call, as to a set-up command.
    session_worktree: bool = False  # It is isolated, but the permission mode still decides.

    @property
    def is_childs(self) -> bool:
        """Whether whatever stays inside the workspace is allowed unasked."""
        return self.isolated and not self.session_worktree


class Grant(Struct, frozen=True):
    """What a permitted command may access. With `network`, it may also read the user's own
    secrets.
    """

    writes: bool = True
    network: bool = True
