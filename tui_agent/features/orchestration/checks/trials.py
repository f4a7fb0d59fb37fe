"""The scratch worktrees in which merged results are checked."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct

from tui_agent.features.orchestration.checks.queue import Priority
from tui_agent.features.orchestration.checks.runner import QueuedCall
from tui_agent.features.orchestration.children.workspaces import Workspaces
from tui_agent.features.orchestration.environments.extension_modules import is_compiled_source
from tui_agent.features.orchestration.environments.manifests import ecosystem_of
from tui_agent.features.orchestration.environments.provisioning import Change
from tui_agent.features.orchestration.environments.setup import SetupResult
from tui_agent.git.repository import Repository
from tui_agent.git.saved_work import trial_name


class Trial(Struct):
    name: str
    in_use: bool = False
    commit: str = ""  # What it holds. It is empty until a checkout is complete.
    setup: SetupResult = SetupResult()
    made_at: float = 0  # On the monotonic clock.


class Trials:
    """There is one for each check that is under way, and each is made when first needed."""

    def __init__(self, repository: Repository, workspaces: Workspaces, at_once: int) -> None:
        self._repository, self._workspaces = repository, workspaces
        self._trials: list[Trial] = []
        # The queue alone is no limit, as a check that asks the user keeps its worktree.
        self._limits = {priority: asyncio.Semaphore(at_once) for priority in Priority}

    @asynccontextmanager
    async def take(self, call: QueuedCall) -> AsyncIterator[Trial]:
        """A free worktree, once it is the check's turn."""
        async with self._limits[call.priority]:
            await call.wait_for_turn()
            if (trial := next((each for each in self._trials if not each.in_use), None)) is None:
                self._trials.append(trial := Trial(trial_name(len(self._trials))))
            trial.in_use = True
            try:
                yield trial
            finally:
                trial.in_use = False

    async def check_out(
        self, trial: Trial, change: Change, verify: str, *, afresh: bool = False
    ) -> None:
        """Put the result of the change into the worktree."""
        changed = await self._repository.changed_paths(trial.commit or change[1], change[1])
        reuse = not afresh and self._can_reuse(trial, changed)
        head = await self._repository.head()
        commit = await self._repository.commit(change[1], "A trial merge", head)
        trial.commit = ""
        if reuse:
            await self._workspaces.reset_trial(trial.name, commit)
            await asyncio.to_thread(_remove_bytecode, self._workspaces.path(trial.name), changed)
        else:
            trial.made_at = time.monotonic()
            trial.setup = await self._workspaces.check_out_trial(trial.name, commit, change, verify)
        trial.commit = commit

    def may_be_outdated(self, trial: Trial, since: float) -> bool:
        """Whether it holds something that was lent, installed or built before that time."""
        has_environment = bool(trial.setup.command) or self._workspaces.has_loan(trial.name)
        return has_environment and trial.made_at < since

    async def close(self) -> None:
        await self._workspaces.discard_trials()

    def _can_reuse(self, trial: Trial, changed: set[str]) -> bool:
        """A worktree serves every tree, until a dependency or a compiled source changes."""
        if not trial.commit or trial.setup.outcome == "failed":
            return False
        outdated = any(ecosystem_of(path) or is_compiled_source(path) for path in changed)
        return self._workspaces.exists(trial.name) and not outdated


def _remove_bytecode(folder: Path, changed: set[str]) -> None:
    """Python would not notice a source that changed within a second and kept its size."""
    for source in (folder / path for path in changed if path.endswith(".py")):
        for compiled in source.parent.glob("__pycache__/*.pyc"):
            if compiled.name.startswith(f"{source.stem}."):
                compiled.unlink(missing_ok=True)
