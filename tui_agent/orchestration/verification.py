"""Running a task's `verify` command, through the gate like any other."""

import asyncio
from collections.abc import Sequence
from pathlib import PurePath

from msgspec.structs import replace

from tui_agent.domain.access import Scope
from tui_agent.domain.errors import Refusal
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import Check, Task
from tui_agent.domain.text import clip
from tui_agent.orchestration.briefs import relocated
from tui_agent.orchestration.workspaces import Workspaces
from tui_agent.tools.gate import Gate
from tui_agent.workspace.furnishing import SETUP_COMMANDS
from tui_agent.workspace.repository import Repository
from tui_agent.workspace.shelf import TRIAL

TIMEOUT_SECONDS = 600
OUTPUT_LIMIT = 8000


class Verifier:
    def __init__(
        self, state: SessionState, gate: Gate, repository: Repository, workspaces: Workspaces
    ) -> None:
        self._state = state
        self._gate = gate
        self._repository = repository
        self._workspaces = workspaces
        self._trial_turn = asyncio.Lock()
        self._on_trial = ""
        self._trial_notes: list[str] = []  # How its set-up went.

    async def in_workspace(self, task: Task, name: str) -> Check:
        agent = self._state.agents.get(task.agent_id) or self._state.root
        scope = Scope(self._workspaces.path(name), self._workspaces.cwd(name), isolated=True)
        command = relocated(task.verify, self._state.root.spec.workspace, str(scope.workspace))
        arguments = {"command": command, "timeout": TIMEOUT_SECONDS}
        try:
            output = await self._gate.perform(agent.spec, scope, "bash", arguments)
        except Refusal as refusal:
            return Check(task.verify, False, str(refusal), ran=False)
        return Check(task.verify, not output.failed, clip(output.text, OUTPUT_LIMIT))

    async def on_tree(self, tasks: Sequence[Task], tree: str) -> Check:
        """Run each task's command on `tree`. Returns the first that fails, or else the last."""
        async with self._trial_turn:
            head = await self._repository.head()
            commit = await self._repository.commit(tree, "A trial merge", head)
            reused = await self._can_reuse_for(commit)
            check = await self._try(tasks, commit, reuse=reused)
            if reused and self._trial_notes and check.ran and not check.passed:
                # What was installed may be out of date, or the set-up may have failed that once.
                check = await self._try(tasks, commit, reuse=False)
            if check.passed or not check.ran:
                return check
            return replace(check, output="\n".join([check.output, *self._trial_notes]))

    async def close(self) -> None:
        await self._workspaces.discard(TRIAL)

    async def _can_reuse_for(self, commit: str) -> bool:
        """One worktree serves every trial, so dependencies are installed only when they change."""
        if not self._on_trial:
            return False
        changed = await self._repository.changed_paths(self._on_trial, commit)
        return not any(PurePath(path).name in SETUP_COMMANDS for path in changed)

    async def _try(self, tasks: Sequence[Task], commit: str, *, reuse: bool) -> Check:
        self._on_trial = ""
        if reuse:
            await self._workspaces.reset(TRIAL, commit)
        else:
            self._trial_notes = await self._workspaces.check_out(TRIAL, commit)
        self._on_trial = commit
        for task in tasks:
            check = await self.in_workspace(task, TRIAL)
            if not check.passed:
                break
        return check
