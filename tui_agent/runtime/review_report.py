"""The review of one report: the user's marks on it, a test of them, and the decision."""

from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from tui_agent.domain.commands.review import (
    CompareTrees,
    DecideDraft,
    PreviewDraft,
    ReadConflicts,
    RewriteFile,
    VerifyDraft,
)
from tui_agent.domain.conflicts import Conflict, Settlement
from tui_agent.domain.errors import Refusal
from tui_agent.domain.patches import Patch
from tui_agent.domain.review import Draft
from tui_agent.domain.tasks import Check, Task
from tui_agent.runtime.review_diff import DiffReview, Saving
from tui_agent.runtime.session import Session


@dataclass
class SelectionTest:
    """A run of the task's `verify` on what a draft keeps. `check` is None until it ends."""

    draft: Draft
    check: Check | None = None

    def covers(self, draft: Draft) -> bool:
        return (self.draft.tree, self.draft.dropped) == (draft.tree, draft.dropped)


class ReportReview(DiffReview):
    """One attempt at a task, with all that the user has done to it so far."""

    def __init__(self, session: Session, task: Task, draft: Draft) -> None:
        super().__init__(session, draft)
        self._reported_tree = task.report.tree if task.report else draft.tree
        self._earlier_tree = task.last_reviewed_tree
        self.merged_patch: Patch | None = None
        self.test: SelectionTest | None = None
        self.merging = False
        self.conflicts: tuple[Conflict, ...] = ()  # Those that the last merge ran into.

    # Reading.

    async def read_merged_patch(self, task: Task) -> None:
        """Set `merged_patch` to what the merge changed, or to None if the task is not merged."""
        landing, known = task.landing, self.merged_patch
        if landing is None or task.status != "merged":
            self.merged_patch = None
        elif known is None or (known.old_tree, known.new_tree) != (landing.before, landing.after):
            self.merged_patch = await self._session.send(
                CompareTrees(landing.before, landing.after)
            )

    async def kept_changes(self) -> Patch:
        """What approving or merging would take."""
        return await self._session.send(PreviewDraft(self.draft))

    async def changes_since_last_attempt(self) -> Patch:
        if not self._earlier_tree:
            raise Refusal(f"This is the first report of {self.draft.task_id}, so all of it is new.")
        return await self._session.send(CompareTrees(self._earlier_tree, self.draft.tree))

    async def read_conflicts(self) -> None:
        self.conflicts = await self._session.send(ReadConflicts(self.draft))

    # Marking.

    def set_conflict_choices(self, settled: dict[str, Settlement]) -> Saving:
        return self._save(replace(self.draft, settled=settled), undoable=False)

    def keep_everything(self) -> Saving:
        """Take back every drop, edit and choice in a conflict. The comments stay."""
        tree = self._reported_tree
        return self._save(replace(self.draft, tree=tree, dropped={}, edited=(), settled={}))

    async def rewrite_file(self, path: str, content: bytes) -> None:
        before = self.draft
        async with self._saving:
            self.draft = await self._session.send(RewriteFile(before, path, content))
        self._history.append(before)

    # Testing and deciding.

    @property
    def testing(self) -> bool:
        return self.test is not None and self.test.check is None

    @property
    def test_result(self) -> Check | None:
        """The result of the last test, unless the marks have changed since it began."""
        return self.test.check if self.test and self.test.covers(self.draft) else None

    def start_test(self) -> Coroutine[Any, Any, Check]:
        async def run(test: SelectionTest) -> Check:
            try:
                test.check = check = await self._session.send(VerifyDraft(test.draft))
                return check
            finally:
                self.test = test if test.check else None

        if self.testing:
            raise Refusal("A test of this task is running already.")
        self.test = SelectionTest(self.draft)
        return run(self.test)

    async def decide(self, decision: Literal["approve", "reject"], feedback: str = "") -> Task:
        return await self._session.send(DecideDraft(self.draft, decision, feedback))
