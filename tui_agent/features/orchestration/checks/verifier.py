"""The check of a report, of a selection and of a merge."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from functools import partial
from typing import TYPE_CHECKING

from msgspec import field
from msgspec.structs import replace

from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import Data
from tui_agent.domain.checks import failure_line
from tui_agent.domain.signals import Notice
from tui_agent.domain.tasks import Check, Task
from tui_agent.domain.text import code_span
from tui_agent.features.orchestration.checks.progress import show_progress
from tui_agent.features.orchestration.checks.queue import CheckQueue, Priority
from tui_agent.features.orchestration.checks.results import CheckKey, CheckResults
from tui_agent.features.orchestration.checks.runner import CheckRunner, QueuedCall
from tui_agent.features.orchestration.checks.trials import Trials
from tui_agent.features.orchestration.environments.provisioning import Change, Environments
from tui_agent.features.orchestration.environments.setup import SetupResult
from tui_agent.store.journal import Journal

if TYPE_CHECKING:
    from tui_agent.features.orchestration.checks.cluster.remote_checks import RemoteChecks


class CheckRequest(Data, frozen=True):
    """One occasion for checks: the tasks that wait for them, and how urgent they are."""

    tasks: tuple[Task, ...]
    priority: Priority
    again: bool = False  # The user wants them run, even if the results are known.
    made_at: float = field(default_factory=time.monotonic)

    def waiting_for(self, command: str) -> tuple[str, ...]:
        owners = [task for task in self.tasks if task.verify == command]
        return tuple(task.id for task in owners or self.tasks)


class Verifier:
    def __init__(
        self,
        journal: Journal,
        queue: CheckQueue,
        runner: CheckRunner,
        trials: Trials,
        environments: Environments,
        remote: "RemoteChecks | None",
    ) -> None:
        self._journal, self._queue, self._runner = journal, queue, runner
        self._trials, self._environments, self._remote = trials, environments, remote
        self._results = CheckResults(journal)

    async def in_workspace(self, task: Task, tree: str, setup: SetupResult) -> Check:
        """Run `verify` in the child's workspace.

        `tree` is what the child's workspace holds, and `setup` the last set-up in it.
        """
        request = CheckRequest((task,), Priority.CHILD)
        run = partial(self._runner.run, task, task.agent_id, (task.base, tree), setup)
        check = await self._result(task, tree, task.agent_id, request, run)
        return await self.compare_with_baseline(check, task, task.base, request)

    async def on_tree(self, task: Task, change: Change, request: CheckRequest) -> Check:
        """Run the task's command on the result of a change, away from anyone's files."""
        run = partial(self._run_in_trial, task, change, request)
        return await self._result(task, change[1], ROOT, request, run)

    async def first_failure(
        self, tasks: Sequence[Task], change: Change, request: CheckRequest
    ) -> tuple[Task, Check] | None:
        """Run the tasks' commands side by side, and stop at the first in order that fails."""
        running = [asyncio.ensure_future(self.on_tree(task, change, request)) for task in tasks]
        try:
            for task, result in zip(tasks, running, strict=True):
                if not (check := await result).passed:
                    return task, check
            return None
        finally:
            for each in running:
                each.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def compare_with_baseline(
        self, check: Check, task: Task, baseline: str, request: CheckRequest
    ) -> Check:
        """Add to a failure how the command fails on the tree `baseline`, if it does."""
        if check.passed or not check.ran:
            return check
        there = await self.on_tree(task, (baseline, baseline), replace(request, again=False))
        how = failure_line(there.output)
        return replace(check, baseline_failure=how * (there.ran and not there.passed))

    def has_run(self, command: str, tree: str) -> bool:
        """Whether the command has run on that tree since the session was opened."""
        return self._results.has_run(command, tree)

    def forget_merge_failures(self) -> None:
        self._results.forget_failures(ROOT)

    async def close(self) -> None:
        await self._trials.close()

    async def _result(
        self,
        task: Task,
        tree: str,
        agent_id: str,
        request: CheckRequest,
        run: Callable[[QueuedCall], Awaitable[Check]],
    ) -> Check:
        key = CheckKey(task.verify, tree, await self._environments.installed_at())
        ran = False

        async def run_and_show() -> Check:
            nonlocal ran
            ran = True
            waiting = request.waiting_for(task.verify)
            with show_progress(self._journal, waiting, task.verify) as shown:
                async with aclosing(QueuedCall(self._queue, request.priority, shown)) as call:
                    if self._remote:
                        return await self._remote.run(task, tree, call, run)
                    return await run(call)

        if request.again:
            check = self._results.add(key, agent_id, await run_and_show())
        else:
            check = await self._results.get(key, agent_id, run_and_show)
        if ran and check.flaky:
            text = f"{code_span(task.verify)} is flaky: it has failed and passed on the same files."
            self._journal.signal(Notice(text, "warning"))
        return check

    async def _run_in_trial(
        self, task: Task, change: Change, request: CheckRequest, call: QueuedCall
    ) -> Check:
        async with self._trials.take(call) as trial:
            await self._trials.check_out(trial, change, task.verify)
            check = await self._runner.run(task, trial.name, change, trial.setup, call)
            was_permitted = check.ran or check.broken_environment
            if (
                was_permitted
                and not check.passed
                and self._trials.may_be_outdated(trial, request.made_at)
            ):
                await self._trials.check_out(trial, change, task.verify, afresh=True)
                check = await self._runner.run(task, trial.name, change, trial.setup, call)
            return check
