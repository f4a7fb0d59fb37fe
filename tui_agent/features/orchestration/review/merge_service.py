"""Merging tasks into the user's files, and undoing a merge.

The merges that wait at the same time are combined, checked once and applied as one change.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec import Struct

from tui_agent.agent.manager import AgentManager
from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import new_id
from tui_agent.domain.cancellation import uninterrupted
from tui_agent.domain.commands.landing import Resolution
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.landing import LandingBegun
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.inbox import InboxItem
from tui_agent.domain.plan import listed
from tui_agent.domain.tasks import Landing, Task
from tui_agent.features.orchestration.checks.queue import Priority
from tui_agent.features.orchestration.checks.verifier import CheckRequest
from tui_agent.features.orchestration.children.workspaces import Workspaces
from tui_agent.features.orchestration.environments.provisioning import Environments
from tui_agent.features.orchestration.plan.notifications import task_inbox_item
from tui_agent.features.orchestration.plan.task_transitions import TaskTransitions
from tui_agent.features.orchestration.review.drafts import ReviewDrafts
from tui_agent.features.orchestration.review.merge_checks import MergeChecks, unchecked_item
from tui_agent.features.orchestration.review.merge_journal import (
    MergeJournal,
    require_same_decision,
    task_names,
)
from tui_agent.git.merge_trees import Merge, merge_trees
from tui_agent.git.repository import Repository
from tui_agent.git.unseen_files import in_the_way, with_unseen

MAX_OUTDATED_CHECKS = 3  # A file that never stops changing must not keep a merge going for ever.


class _Request(Struct, eq=False):
    """A merge that has been asked for. `outcome` is None while it waits."""

    task_id: str
    resolutions: Sequence[Resolution]
    by_user: bool
    unverified: bool
    precondition: Callable[[], Awaitable[None]] | None
    outcome: Task | Refusal | None = None
    outdated_checks: int = 0  # They passed, but the user's files had changed by then.

    @contextmanager
    def catching_refusal(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.outcome = refusal


class _Step(NamedTuple):
    """One task of a batch, with the trees before and after it."""

    request: _Request
    task: Task
    landing: Landing


class MergeService:
    def __init__(
        self,
        tasks: TaskTransitions,
        repository: Repository,
        workspaces: Workspaces,
        checks: MergeChecks,
        environments: Environments,
        landings: MergeJournal,
        drafts: ReviewDrafts,
        agents: AgentManager,
        warn: Callable[[str], None],
        commit: Callable[[str], Awaitable[object]],
    ) -> None:
        self._tasks, self._agents, self._commit = tasks, agents, commit
        self._repository, self._workspaces = repository, workspaces
        self._checks, self._landings = checks, landings
        self._environments, self._drafts, self._warn = environments, drafts, warn
        self.advice: dict[str, str] = {}  # What the user must run after each task's merge.
        self._resolved: dict[tuple[str, str], Landing] = {}  # By run id and approved tree.
        self._requests: list[_Request] = []
        self._turn = asyncio.Lock()

    async def merge(
        self,
        task_id: str,
        resolutions: Sequence[Resolution] = (),
        *,
        by_user: bool,
        unverified: bool = False,
        precondition: Callable[[], Awaitable[None]] | None = None,
    ) -> Task:
        """Merge a task. `precondition` may refuse, once the merges before this one have ended."""
        if by_user:
            self._checks.forget_failures()
        request = _Request(task_id, resolutions, by_user, unverified, precondition)
        self._requests.append(request)
        try:
            deciding = self._decide(request)
            await (self._agents.interruptible(ROOT, deciding) if by_user else deciding)
        finally:
            self._requests.remove(request)
        if request.outcome is None:
            raise Refusal("The merge was interrupted before it changed your files.")
        if isinstance(request.outcome, Refusal):
            raise request.outcome
        return request.outcome

    async def undo(self, task_id: str) -> Task:
        async with self._turn:
            task = self._tasks.plan.task(task_id)
            if task.status != "merged" or (landing := task.landing) is None:
                raise Refusal(f"Task {task_id} is {task.status}, and has no merge in your files.")
            if self._workspaces.shared:
                raise Refusal(
                    f"Nothing was undone: {task_id} wrote straight into your files, since "
                    "[workspaces] shared is on."
                )
            now = await with_unseen(self._repository, await self._working_files(), landing.after)
            undone = await merge_trees(self._repository, landing.after, now, landing.before)
            if undone.conflicts:
                names = ", ".join(undone.conflicts)
                raise Refusal(f"Nothing was undone: the merged lines were edited since in {names}.")
            landing = Landing(await with_unseen(self._repository, now, undone.tree), undone.tree)
            await self._keep(task, landing)
            begun = LandingBegun(task_id, landing, undoing=True, apply_id=new_id())
            await uninterrupted(self._landings.land([task], begun, by_user={task_id}))
            return self._tasks.plan.task(task_id)

    async def _decide(self, request: _Request) -> None:
        """Whoever has the turn works for all who wait, so that any of them can be cancelled."""
        async with self._turn:
            while request.outcome is None:
                await self._try_batch()

    async def _try_batch(self) -> None:
        """Combine and check the waiting merges. Land them all, or stop one and leave the rest."""
        if not (steps := await self._combine(await self._working_files())):
            return
        if not (steps[0].request.unverified or await self._passes_checks(steps)):
            return
        for request, task, _ in steps:
            with request.catching_refusal():
                require_same_decision(self._tasks.plan, task)
                self._require_no_new_marks(task)
        if all(self._is_waiting(step.request) for step in steps):
            await self._land_and_commit(steps)

    async def _combine(self, tree: str) -> list[_Step]:
        """Merge the waiting tasks into the tree, one after another.

        A task that needs the user's files as they are, or that clashes with this batch, waits for
        the next one.
        """
        steps: list[_Step] = []
        for request in [each for each in self._requests if self._is_waiting(each)]:
            alone = bool(request.unverified or request.resolutions or request.precondition)
            if steps and (alone or any(step.task.id == request.task_id for step in steps)):
                continue
            with request.catching_refusal():
                task = self._tasks.plan.task(request.task_id)
                if task.status == "merged":
                    request.outcome = task
                    continue
                task.check_move("merged")
                self._require_no_new_marks(task)
                merged = await self._compute_merge(task, tree, request)
                alone = alone or bool(await in_the_way(self._repository, tree, merged.tree))
                if steps and (alone or merged.conflicts):
                    continue
                if merged.conflicts:
                    request.outcome = await self._stop_for_conflicts(task, merged.conflicts)
                    continue
                steps.append(_Step(request, task, Landing(tree, merged.tree)))
                tree = merged.tree
                if alone:
                    break
        return steps

    async def _compute_merge(self, task: Task, now: str, request: _Request) -> Merge:
        """Merge the task's approved tree with the user's files, without changing them.

        For an unverified merge, the conflicts stay resolved as they were in the merge that failed
        its checks.
        """
        if request.precondition:
            await request.precondition()
        key, resolutions = (task.run_id, task.approved_tree), request.resolutions
        if request.unverified and not resolutions and (tried := self._resolved.get(key)):
            again = await merge_trees(self._repository, tried.before, now, tried.after)
            if not again.conflicts:
                return again
        base = self._workspaces.merge_base(task)
        merged = await merge_trees(self._repository, base, now, task.approved_tree, resolutions)
        if resolutions and not merged.conflicts:
            self._resolved[key] = Landing(now, merged.tree)
        return merged

    async def _stop_for_conflicts(self, task: Task, conflicts: tuple[str, ...]) -> Task:
        return await self._tasks.move(
            task, "conflict", lambda _, moved: [task_inbox_item(moved)], conflicts=conflicts
        )

    async def _passes_checks(self, steps: Sequence[_Step]) -> bool:
        """Whether the tree that would now land has passed. Any task at fault is stopped."""
        trees = [steps[0].landing.before, *(step.landing.after for step in steps)]
        by_user = any(step.request.by_user for step in steps)
        tasks, priority = tuple(s.task for s in steps), Priority.USER if by_user else Priority.ROOT
        plan = self._tasks.plan
        if culprit := await self._checks.find_culprit(plan, trees, CheckRequest(tasks, priority)):
            stopped = [step for step in steps if step.task in culprit.tasks]
            await self._stop(stopped, culprit.inbox_item, culprit.advice)
            return False
        if trees[0] == trees[-1] or not self._checks.owners(plan, tasks):
            await self._require_no_operation()
            return True
        now = await self._working_files()  # The checks may have taken minutes.
        if now != trees[0]:
            await self._note_outdated(steps, await self._repository.changed_paths(trees[0], now))
        return now == trees[0]

    async def _note_outdated(self, steps: Sequence[_Step], changed: set[str]) -> None:
        names = listed(sorted(changed))
        for step in steps:
            step.request.outdated_checks += 1
        if stopped := [s for s in steps if s.request.outdated_checks >= MAX_OUTDATED_CHECKS]:
            advice = "Merge again once the files are at rest, or the user can merge anyway."
            await self._stop(stopped, lambda task: unchecked_item(task, names), advice)
        else:
            self._warn(f"{names} changed during the check, so the merge is being checked again.")

    async def _stop(
        self, steps: Sequence[_Step], item_for: Callable[[Task], InboxItem], advice: str
    ) -> None:
        """Leave these tasks to the user, for one reason that goes into the inbox."""
        names = listed([step.task.id for step in steps])
        subject = f"Tasks {names} were" if len(steps) > 1 else f"Task {names} was"

        async def stop(task: Task) -> None:
            require_same_decision(self._tasks.plan, task)
            item = item_for(task)
            note, opened = item.detail, InboxItemOpened(item)
            await self._tasks.move(task, "conflict", lambda *_: [opened], conflicts=(), note=note)
            raise Refusal(f"{subject} not merged: {note}\n{advice}")

        for step in steps:
            with step.request.catching_refusal():
                await stop(step.task)

    async def _land_and_commit(self, steps: Sequence[_Step]) -> None:
        uncommitted = self._landings.uncommitted
        try:
            await uninterrupted(self._land(steps))
            for step in steps:
                if step.task.id in uncommitted:
                    await self._commit_merged(step.task)
        except asyncio.CancelledError:
            if left := [step.task.id for step in steps if step.task.id in uncommitted]:
                self._warn(f"Merged {task_names(left)} without a commit. /commit all makes it.")
            raise

    async def _land(self, steps: Sequence[_Step]) -> None:
        (request, task, landing), *later = steps
        try:
            before = await with_unseen(self._repository, landing.before, landing.after)
            others = {step.task.id: step.landing for step in later}
            begun = LandingBegun(
                task.id, Landing(before, landing.after), False, request.unverified, new_id(), others
            )
            for step in steps:
                await self._keep(step.task, begun.landings[step.task.id])
            by_user = {step.task.id for step in steps if step.request.by_user}
            await self._landings.land([step.task for step in steps], begun, by_user=by_user)
        except Refusal as refusal:
            for step in steps:
                step.request.outcome = refusal
            return
        for request, task, _ in steps:
            self._resolved.pop((task.run_id, task.approved_tree), None)
            request.outcome = merged = self._tasks.plan.task(task.id)
            await self._after_merge(merged)

    async def _after_merge(self, task: Task) -> None:
        assert task.landing
        await self._workspaces.release(task)
        trees = task.landing.before, task.landing.after
        if advice := await self._environments.advice_after_merge(*trees):
            self.advice[task.id] = advice
            self._warn(advice)

    async def _commit_merged(self, task: Task) -> None:
        try:
            await self._commit(task.id)
        except Refusal as refusal:  # The merge stands, and must not look refused.
            self._warn(f"Task {task.id} is merged, but not committed. {refusal}")
        await self._landings.settle(task.id)

    def _require_no_new_marks(self, task: Task) -> None:
        if self._drafts.has_unapproved_marks(task):
            raise Refusal(
                f"Task {task.id} was not merged, since it was marked in Review after its approval. "
                "Merging it there takes the marks into account."
            )

    def _is_waiting(self, request: _Request) -> bool:
        return request.outcome is None and request in self._requests

    async def _keep(self, task: Task, landing: Landing) -> None:
        for tree in (landing.before, landing.after):
            await self._workspaces.keep(task, tree)

    async def _working_files(self) -> str:
        await self._require_no_operation()
        await self._landings.applier.catch_up()
        return await self._repository.snapshot()

    async def _require_no_operation(self) -> None:
        if operation := await self._repository.operation_in_progress():
            raise Refusal(
                f"Nothing was changed: a git {operation} is in progress in "
                f"{self._repository.root}. Finish or abort it first."
            )
