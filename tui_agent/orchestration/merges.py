"""Landing approved work in the user's working files, one task at a time, reversibly."""

import asyncio
from collections.abc import Iterator, Sequence

from tui_agent.agent.crew import told
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.landing import Resolution
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.inbox import Answer
from tui_agent.domain.plan import Plan
from tui_agent.domain.tasks import Check, Landing, Task
from tui_agent.inbox.inbox import Inbox
from tui_agent.orchestration.news import for_the_user, user_did
from tui_agent.orchestration.taskbook import TaskBook
from tui_agent.orchestration.verification import Verifier
from tui_agent.orchestration.workspaces import Workspaces
from tui_agent.tools.approval import ALLOW
from tui_agent.workspace.landing import apply_tree, merge_trees
from tui_agent.workspace.repository import Repository


class Merges:
    def __init__(
        self,
        tasks: TaskBook,
        inbox: Inbox,
        repository: Repository,
        workspaces: Workspaces,
        verifier: Verifier,
    ) -> None:
        self._tasks, self._inbox = tasks, inbox
        self._repository, self._workspaces = repository, workspaces
        self._verifier = verifier
        self._turn = asyncio.Lock()

    async def merge(
        self, task_id: str, resolutions: Sequence[Resolution], *, by_user: bool
    ) -> Task:
        """An interrupt lets a merge that has begun finish, so that it is never half recorded."""
        return await asyncio.shield(self._merge(task_id, resolutions, by_user))

    async def undo(self, task_id: str) -> Task:
        async with self._turn:
            task = self._tasks.plan.task(task_id)
            if task.status != "merged" or task.landing is None:
                raise Refusal(f"Task {task_id} is {task.status}, so there is no merge to undo.")
            now = await self._repository.snapshot()
            undone = await merge_trees(
                self._repository, task.landing.after, now, task.landing.before
            )
            if undone.conflicts:
                names = ", ".join(undone.conflicts)
                raise Refusal(f"Nothing was undone: the merged lines were edited since in {names}.")
            await apply_tree(self._repository, now, undone.tree)

            def announce(_: Plan, approved: Task) -> Iterator[Event]:
                yield for_the_user(approved)
                yield told(ROOT, f"The user undid the merge of task {task_id}.", "note")

            return await self._tasks.move(task, "approved", announce, landing=None)

    async def try_out(self, task_id: str, tree: str) -> Check:
        task = self._tasks.plan.task(task_id)
        if not task.verify:
            raise Refusal(f"Task {task_id} has no verify command.")
        now = await self._repository.snapshot()
        merged = await merge_trees(self._repository, task.base, now, tree)
        if merged.conflicts:
            raise Refusal(f"It cannot be tested, as it conflicts in {', '.join(merged.conflicts)}.")
        commit = await self._repository.commit(merged.tree, "A trial merge", task.base)
        return await self._verifier.on_commit(task, commit)

    async def _merge(self, task_id: str, resolutions: Sequence[Resolution], by_user: bool) -> Task:
        async with self._turn:
            task = self._tasks.plan.task(task_id)
            if task.status == "merged":
                return task
            task.check_move("merged")
            before = await self._repository.snapshot()
            merged = await merge_trees(
                self._repository, task.base, before, task.approved_tree, resolutions
            )
            if merged.conflicts:
                return await self._tasks.move(
                    task, "conflict", lambda _, t: [for_the_user(t)], conflicts=merged.conflicts
                )
            for tree in (before, merged.tree):
                await self._workspaces.keep(task, tree)
            await apply_tree(self._repository, before, merged.tree)
            news = f"The user merged task {task_id}."
            task = await self._tasks.move(
                task,
                "merged",
                lambda plan, _: user_did(plan, news) if by_user else (),
                landing=Landing(before, merged.tree),
                conflicts=(),
            )
            await self._inbox.close(
                lambda item: item.topic == "task_merge" and item.task_id == task_id,
                Answer(ALLOW.id),
            )
            await self._workspaces.release(task)
            return task
