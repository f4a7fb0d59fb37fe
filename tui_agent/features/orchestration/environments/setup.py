"""Running the command that installs a workspace's dependencies, once the user has agreed to it."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from tui_agent.config.paths import Project
from tui_agent.config.writing import write_atomically
from tui_agent.domain.access import Scope
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.domain.inbox import SEEN, Choice, InboxItem
from tui_agent.domain.state import SessionState
from tui_agent.domain.text import clip, code_span, fenced
from tui_agent.tools.contract import Output
from tui_agent.tools.inbox import Inbox

SETUP_SECONDS = 600
_RUN = Choice("run", "run it wherever it is needed", "y")
_EDIT = Choice("edit", "run another command", "e", text_prompt="The command to run instead")
_NOT_NOW = Choice("not_now", "not now", "n")
_NEVER = Choice("never", "never, for this project", "N")


class SetupResult(Data, frozen=True):
    command: str = ""
    outcome: Literal["not needed", "done", "declined", "failed"] = "not needed"
    output: str = ""

    @property
    def text(self) -> str:
        """The outcome in words, for whoever works in that workspace."""
        command = code_span(self.command)
        return {
            "not needed": "",
            "done": f"Dependencies were installed here with {command}.",
            "declined": f"Dependencies may be missing here: the user has not approved {command}.",
            "failed": f"The set-up command {command} failed:\n{fenced(clip(self.output, 2000))}",
        }[self.outcome]


class Setup:
    def __init__(
        self,
        project: Project,
        configured: str | None,
        state: SessionState,
        inbox: Inbox,
        run: Callable[[Scope, str], Awaitable[Output]],
    ) -> None:
        self.configured = configured
        self._state, self._inbox = state, inbox
        self._run = run
        self._asking = asyncio.Lock()
        # For each proposal: whether to run it, or the command that the user gave instead.
        self._answers = project.data_dir / "setup.json"
        self._put_off: set[str] = set()
        self._declined: set[str] = set()

    @property
    def proposed_by_root(self) -> str:
        return self._state.plan.setup if self._state.plan else ""

    async def run_configured(self, workspace: Path) -> SetupResult:
        return await self._run_in(workspace, self.configured) if self.configured else SetupResult()

    async def propose(self, workspace: Path, proposal: str, reason: str) -> SetupResult:
        """Run the proposed command if the user agrees. They are asked once for all workspaces.

        `reason` completes the sentence "asked because".
        """
        if not proposal:
            return SetupResult()
        whose = "session's" if self._state.root.spec.session_worktree else "children's"
        command = await self.approve(proposal, reason, f"in the {whose} workspaces")
        return (
            await self._run_in(workspace, command) if command else SetupResult(proposal, "declined")
        )

    async def approve(self, proposal: str, reason: str, where: str) -> str:
        """The command that the user wants run for this proposal, or "" for none."""
        async with self._asking:
            return await self._approved_command(proposal, reason, where)

    async def leave_to_user(self, advice: str) -> None:
        """Keep what the user must run in the inbox until they have seen it."""
        if not any(item.detail == advice for item in self._state.inbox.values()):
            title = "Your checkout needs a command after the merge"
            await self._inbox.post(InboxItem("notice", title, advice, "markdown", choices=(SEEN,)))

    def postpone(self, command: str) -> None:
        """Leave out a proposed command for the rest of the session, and ask about it afterwards."""
        answers = self._stored_answers()
        proposals = {command, *(each for each, answer in answers.items() if answer == command)}
        self._put_off |= proposals
        self._store({each: answer for each, answer in answers.items() if each not in proposals})

    def ask_again(self) -> None:
        """Let the next dispatch ask again, after the user answered "not now"."""
        self._declined.clear()

    async def _run_in(self, workspace: Path, command: str) -> SetupResult:
        scope = Scope(workspace, workspace, isolated=True, approved=True)
        try:
            output = await self._run(scope, command)
        except Refusal as refusal:
            output = Output(str(refusal), failed=True)
        return SetupResult(command, "failed" if output.failed else "done", output.text)

    async def _approved_command(self, proposal: str, reason: str, where: str) -> str:
        answers = self._stored_answers()
        if proposal in self._put_off | self._declined:
            return ""
        if proposal not in answers and self._state.mode != "bypass":
            title = f"Install dependencies {where}?"
            choices = (_RUN, replace(_EDIT, initial_text=proposal), _NOT_NOW, _NEVER)
            reason = f"{reason}, and this uses the network"
            answer = await self._inbox.ask(
                InboxItem("permission", title, proposal, "bash", reason, choices, topic="setup")
            )
            given: dict[str, bool | str] = {_RUN.id: True, _NEVER.id: False}
            given |= {_EDIT.id: answer.text.strip()} if answer.text.strip() else {}
            if answer.choice not in given:
                self._declined.add(proposal)
                return ""
            self._store(answers := answers | {proposal: given[answer.choice]})
        stored = answers.get(proposal, True)
        return stored if isinstance(stored, str) else proposal if stored else ""

    def _stored_answers(self) -> dict[str, bool | str]:
        """The user's earlier answers.

        If they cannot be read, there are none, and the user is asked.
        """
        try:
            return msgspec.json.decode(self._answers.read_bytes(), type=dict[str, bool | str])
        except (OSError, msgspec.DecodeError):
            return {}

    def _store(self, answers: dict[str, bool | str]) -> None:
        write_atomically(self._answers, msgspec.json.encode(answers))
