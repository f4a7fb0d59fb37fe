"""Turns the user's marks on a report into a selection of changes, a test or a decision."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from tui_agent.domain.commands.landing import ReviewTask
from tui_agent.domain.commands.review import (
    DecideDraft,
    ForecastConflicts,
    MergeResolved,
    PreviewDraft,
    ReadConflicts,
    ReadDraft,
    RewriteFile,
    SaveDraft,
    VerifyDraft,
)
from tui_agent.domain.conflicts import Conflict
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.review import DraftSaved
from tui_agent.domain.patches import Patch
from tui_agent.domain.review import Draft
from tui_agent.domain.tasks import IN_REVIEW, Check, Task
from tui_agent.features.orchestration.review.checkout_edits import CheckoutEdits
from tui_agent.features.orchestration.review.diffs import Diffs
from tui_agent.features.orchestration.review.drafts import ReviewDrafts
from tui_agent.features.orchestration.review.merge_service import MergeService
from tui_agent.features.orchestration.review.reviews import Reviews
from tui_agent.features.orchestration.review.selection_checks import SelectionChecks
from tui_agent.git.conflicts import read_conflicts
from tui_agent.git.hunks_selection import changed_tree, selected_tree, with_content
from tui_agent.git.merge_trees import merge_trees
from tui_agent.git.repository import Repository
from tui_agent.store.journal import Journal


class ReviewService:
    def __init__(
        self,
        journal: Journal,
        repository: Repository,
        diffs: Diffs,
        drafts: ReviewDrafts,
        reviews: Reviews,
        merges: MergeService,
        checks: SelectionChecks,
        edits: CheckoutEdits,
        merge_base: Callable[[Task], str],
    ) -> None:
        self._journal, self._repository = journal, repository
        self._reviews, self._merges, self._checks = reviews, merges, checks
        self._drafts, self._merge_base = drafts, merge_base
        self._diffs, self._edits = diffs, edits
        self._approving = asyncio.Lock()
        self._forecasts: dict[tuple[str, str, str], tuple[str, ...]] = {}

    async def draft(self, command: ReadDraft) -> Draft:
        task, report = self._diffs.reported(command.task_id)
        draft = self._drafts.saved(task) or Draft(task.id, task.attempt, report.tree)
        return replace(draft, base=task.base)

    async def save(self, command: SaveDraft) -> None:
        self._task_of(command.draft)
        if command.draft != await self.draft(ReadDraft(command.draft.task_id)):
            await self._journal.record(DraftSaved(command.draft))

    async def rewrite(self, command: RewriteFile) -> Draft:
        draft, path, repository = command.draft, command.path, self._repository
        file = next((f for f in (await self._patch(draft)).files if f.path == path), None)
        if file is None or file.new is None or file.opaque:
            raise Refusal(f"{path} is not a text file that this report writes.")
        entry = await with_content(repository, file.new, command.content)
        tree = await changed_tree(repository, draft.tree, [entry])
        await self._edits.keep(tree)
        edited = tuple(dict.fromkeys((*draft.edited, path)))
        draft = replace(draft.with_dropped(path, frozenset()), tree=tree, edited=edited)
        await self.save(SaveDraft(draft))
        return draft

    async def preview(self, command: PreviewDraft) -> Patch:
        base = self._task_of(command.draft).base
        return await self._diffs.patch(base, await self._selection(command.draft))

    async def verify(self, command: VerifyDraft) -> Check:
        tree = await self._selection(command.draft)
        return await self._checks.run(self._task_of(command.draft), tree, by_user=True)

    async def decide(self, command: DecideDraft) -> Task:
        if command.decision != "merge":
            return await self._record_decision(command)
        async with self._approving:  # Merges join the queue in the order of asking.
            task = await self._record_decision(command)
        return await self._merges.merge(task.id, by_user=True, unverified=command.unverified)

    async def _record_decision(self, command: DecideDraft) -> Task:
        draft = command.draft
        await self.save(SaveDraft(draft))
        by_hand = await self._diffs.patch(self._diffs.reported(draft.task_id)[1].tree, draft.tree)
        feedback = draft.as_feedback(await self._patch(draft), by_hand, command.remark)
        if command.decision == "reject":
            if not feedback:
                raise Refusal("Say what should change, or comment on a line first.")
            rejection = ReviewTask(draft.task_id, "reject", feedback, await self._selection(draft))
            return await self._reviews.decide(rejection, by_user=True)
        tree, task = await self._selection(draft), self._task_of(draft)
        if tree == task.base and draft.dropped:
            raise Refusal("Every change is dropped. Keep some, or reject or dismiss the report.")
        anew = (
            tree != task.approved_tree or command.remark or self._drafts.has_unapproved_marks(task)
        )
        if task.status == "reported" or anew:
            approval = ReviewTask(task.id, "approve", feedback, tree)
            task = await self._reviews.decide(approval, by_user=True)
        return task

    async def forecast(self, _: ForecastConflicts) -> dict[str, tuple[str, ...]]:
        waiting = [task for task in self._journal.state.tasks if task.status in IN_REVIEW]
        drafts = [await self.draft(ReadDraft(task.id)) for task in waiting]
        main, found = await self._repository.snapshot() if waiting else "", {}
        for task, draft in zip(waiting, drafts, strict=True):
            if task.base == main:
                continue
            tree = draft.tree
            if draft.dropped:
                patch = await self._diffs.patch(task.base, tree)
                tree = await selected_tree(self._repository, patch, draft)
            trees = self._merge_base(task), main, tree
            if trees not in self._forecasts:
                self._forecasts[trees] = (await merge_trees(self._repository, *trees)).conflicts
            found[task.id] = self._forecasts[trees]
        return {task_id: paths for task_id, paths in found.items() if paths}

    async def conflicts(self, command: ReadConflicts) -> tuple[Conflict, ...]:
        base = self._merge_base(self._task_of(command.draft))
        tree = await self._selection(command.draft)
        return await read_conflicts(self._repository, base, await self._repository.snapshot(), tree)

    async def merge_resolved(self, command: MergeResolved) -> Task:
        async def require_same_conflicts() -> None:
            if await self.conflicts(ReadConflicts(command.draft)) != command.conflicts:
                raise Refusal("Your files changed while you resolved this, so nothing was merged.")

        await require_same_conflicts()
        await self.decide(DecideDraft(command.draft, "approve"))
        return await self._merges.merge(
            command.draft.task_id,
            command.resolutions,
            by_user=True,
            unverified=command.unverified,
            precondition=require_same_conflicts,
        )

    def _task_of(self, draft: Draft) -> Task:
        task, _ = self._diffs.reported(draft.task_id)
        task.check_attempt(draft.attempt)
        return task

    async def _patch(self, draft: Draft) -> Patch:
        return await self._diffs.patch(self._task_of(draft).base, draft.tree)

    async def _selection(self, draft: Draft) -> str:
        return await selected_tree(self._repository, await self._patch(draft), draft)
