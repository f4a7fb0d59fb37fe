"""The command that installs a workspace's dependencies. The user approves it once."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec

from tui_agent.config.paths import Project
from tui_agent.config.writing import write_atomically
from tui_agent.domain.access import Scope
from tui_agent.domain.errors import Refusal
from tui_agent.domain.inbox import Choice, InboxItem
from tui_agent.domain.state import SessionState
from tui_agent.domain.text import clip
from tui_agent.inbox.inbox import Inbox
from tui_agent.tools.contract import Output
from tui_agent.workspace.furnishing import proposed_setup

_RUN = Choice("run", "run it in every workspace", "y")
_NEVER = Choice("never", "never, for this project", "n")


class Setup:
    def __init__(
        self,
        project: Project,
        configured: str | None,
        state: SessionState,
        inbox: Inbox,
        run: Callable[[Scope, str], Awaitable[Output]],
    ) -> None:
        self._configured = configured
        self._state, self._inbox = state, inbox
        self._run = run
        self._asking = asyncio.Lock()
        self._answers = project.data_dir / "setup.json"

    async def run_in(self, workspace: Path) -> str:
        """Returns what whoever works there should know about it."""
        async with self._asking:
            command, approved = await self._command(workspace)
        if not command:
            return ""
        if not approved:
            return f"No dependencies are installed here: the user has not approved `{command}`."
        try:
            output = await self._run(
                Scope(workspace, workspace, isolated=True, approved=True), command
            )
        except Refusal as refusal:
            output = Output(str(refusal), failed=True)
        if output.failed:
            return f"The set-up command `{command}` failed here:\n{clip(output.text, 2000)}"
        return f"Dependencies were installed here with `{command}`."

    async def _command(self, workspace: Path) -> tuple[str, bool]:
        if self._configured is not None:
            return self._configured, True
        command = proposed_setup(workspace)  # A merge under trial may bring the first lock file.
        answers = self._stored_answers()
        if not command or command in answers or self._state.mode == "bypass":
            return command, answers.get(command, True)
        answer = await self._inbox.ask(
            InboxItem(
                "permission",
                "Install dependencies in the children's workspaces?",
                command,
                "bash",
                reason="a workspace starts without ignored files, and this uses the network",
                choices=(_RUN, _NEVER),
                topic="setup",
            )
        )
        if answer.choice in (_RUN.id, _NEVER.id):
            answers[command] = answer.choice == _RUN.id
            write_atomically(self._answers, msgspec.json.encode(answers))
        return command, answer.choice == _RUN.id

    def _stored_answers(self) -> dict[str, bool]:
        """If they cannot be read, the user is asked again."""
        try:
            return msgspec.json.decode(self._answers.read_bytes(), type=dict[str, bool])
        except (OSError, msgspec.DecodeError):
            return {}
