"""Reporting the unmerged work of a session's workspace, and following what the user decides.

Each merge closes a report, and later work goes into the next: `session.1`, `session.2` and so on.
`update` acts only on stored state, so it also finishes whatever a crash interrupted.
"""

import asyncio
from collections.abc import Iterator

from msgspec.structs import replace

from tui_agent.agent.hooks import TurnHooks
from tui_agent.agent.manager import runtime_message
from tui_agent.config.resources import prompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import new_id
from tui_agent.domain.commands.landing import ReviewTask
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event, Record
from tui_agent.domain.events.own_work import WorkspaceBaseMoved
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.events.review import DraftSaved
from tui_agent.domain.plan import listed
from tui_agent.domain.review import Draft
from tui_agent.domain.signals import Notice
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import IN_REVIEW, Landing, Report, Task
from tui_agent.domain.text import clip, one_line
from tui_agent.features.orchestration.plan.notifications import task_inbox_item
from tui_agent.features.orchestration.plan.task_transitions import (
    TaskTransitions,
    task_change_events,
)
from tui_agent.features.orchestration.review.checkout_edits import CheckoutEdits
from tui_agent.features.orchestration.review.diffs import Diffs
from tui_agent.features.orchestration.review.report_checks import NewErrorCheck, marker_problems
from tui_agent.features.orchestration.services import Services
from tui_agent.features.orchestration.worktree.workspace import SessionWorkspace
from tui_agent.git.merge_trees import merge_trees
from tui_agent.session.context import SessionContext

_LONGEST_TEXT = 4000


class OwnReports(TurnHooks):
    """`view` and `services` are those of the checkout, where the reports are merged."""

    def __init__(
        self,
        session: SessionContext,
        view: SessionContext,
        services: Services,
        workspace: SessionWorkspace,
        diffs: Diffs,
    ) -> None:
        self._session, self._state, self._journal = session, session.state, view.journal
        self._checkout, self._workspace, self._diffs = view.runtime.repository, workspace, diffs
        self._services, self._tasks = services, TaskTransitions(view.journal)
        self._edits = CheckoutEdits(session.journal, session.runtime.repository, session.applier)
        self._new_errors = NewErrorCheck(session.router)
        self._in_base: dict[str, Landing] = {}  # How the base came to hold each merged report.
        self._merged_tasks: set[str] = set()
        self._delivered: dict[str, set[str]] = {}  # The plan's tasks that were merged by then.
        self._root_is_working = False
        self.lock = asyncio.Lock()  # While it is held, no report changes and no turn starts.
        session.journal.fold(self._follow, WorkspaceBaseMoved, TaskChanged)

    async def before_turn(self, agent: AgentState) -> None:
        if agent.spec.id == ROOT:
            await self._workspace.ready()
            async with self.lock:
                self._root_is_working = True

    async def after_turn(self, agent: AgentState) -> None:
        if agent.spec.id == ROOT:
            self._root_is_working = False
            await self.update()

    async def update(self) -> None:
        """Bring the workspace up to date with the merges, and report what it holds besides."""
        try:
            await self._workspace.ready()
            async with self.lock:
                if self._root_is_working:
                    return
                for task in list(self._state.own_work.values()):
                    if task.landing and task.id not in self._in_base:
                        await self._follow_merge(task, task.landing)
                    elif not task.landing and task.id in self._in_base:
                        await self._follow_undo(task)
                await self._report()
        except (Refusal, OSError) as problem:
            text = f"The work in this session's workspace could not be reported. {problem}"
            self._journal.signal(Notice(text, "warning"))

    async def send_back(self, task: Task, review: ReviewTask) -> Task:
        """Give the root the user's review, with the workspace as the user left the report.

        After a conflict, the workspace gets the checkout's changes too, with conflict markers.
        """
        task.check_move("rejected")
        assert task.report
        kept = wanted = review.tree or task.approved_tree or task.report.tree
        text, base = f"My review of your work:\n\n{review.feedback}", ""
        if task.status == "conflict":
            base = await self._checkout.snapshot()
            merge = await merge_trees(self._checkout, task.base, base, kept)
            paths, wanted = listed(merge.conflicts), merge.tree
            text += f"\n\n{prompt(__name__, 'conflicts', paths=paths)}" * bool(merge.conflicts)
        if wanted != task.report.tree:
            await self._edits.apply(task.id, task.report.tree, wanted)
        if base:
            await self._workspace.set_base(base)
        await self._session.router.send(Prompt(text))
        report, feedback = replace(task.report, kept_tree=kept), (*task.feedback, review.feedback)
        return await self._tasks.move(task, "rejected", report=report, feedback=feedback)

    async def _follow_merge(self, task: Task, landing: Landing) -> None:
        """Make the workspace match the merged checkout, keeping what was done since the report."""
        assert task.report
        reported, step = task.report.tree, landing
        text = prompt(__name__, "merged")
        try:
            if changed := await self._checkout.changed_paths(reported, landing.after):
                await self._edits.apply(task.id, reported, landing.after)
                text += f" {prompt(__name__, 'updated', paths=listed(sorted(changed)))}"
        except Refusal:  # Those lines were changed again. The next merge brings the two together.
            step = Landing(task.base, reported)
        await self._workspace.set_base(step.after)
        note = runtime_message(ROOT, text, "note", "user_action")
        await self._journal.record(WorkspaceBaseMoved(task.id, step), note)

    async def _follow_undo(self, task: Task) -> None:
        """Take a merge out of the base, so that its changes count as unmerged work again."""
        step, base = self._in_base[task.id], await self._workspace.base()
        undone = await merge_trees(self._checkout, step.after, base, step.before)
        await self._workspace.set_base(step.before if undone.conflicts else undone.tree)
        await self._journal.record(WorkspaceBaseMoved(task.id))

    async def _report(self) -> None:
        tree, base = await self._workspace.save(), await self._workspace.base()
        reports = list(self._state.own_work.values())
        unmerged = [task for task in reports if not task.landing]
        # After an undo there are two, and the earlier one takes over all the work.
        task = next((each for each in unmerged if each.status != "dismissed"), None)
        task = task or next(reversed(unmerged), None)
        for other in unmerged:
            if other.status != "dismissed" and (other is not task or tree == base):
                await self._withdraw(other)
        if tree == base:
            return
        if task and task.status == "rejected":
            if self._state.root.wants_turn:
                return
        elif task and task.report and (task.base, task.report.tree) == (base, tree):
            return
        name = f"session.{len(reports) + 1}"
        await self._submit(task or Task(name, "", "", "", agent_id=name), base, tree)

    async def _withdraw(self, task: Task) -> None:
        """Close a report and empty it, so that its work is reported anew if it comes back."""
        assert task.report
        empty = replace(task.report, tree=task.base, changes=())
        await self._tasks.move(task, "dismissed", report=empty)

    async def _submit(self, earlier: Task, base: str, tree: str) -> None:
        title, request = self._request(earlier)
        task = replace(
            earlier,
            title=title,
            goal=request,
            status="reported",
            attempt=earlier.attempt + 1,
            run_id=new_id(),
            base=base,
            earlier_reports=(earlier.report,) if earlier.report else (),
            approved_tree="",
            conflicts=(),
            note="",
        )
        markers = await marker_problems(self._checkout, task, tree)
        errors = await self._new_errors.problems(task, str(self._workspace.path), tree, wait=True)
        problems = (*markers, *errors, *self._workspace.omitted)
        lines = (f"- {t.title}: {t.report.summary}" for t in self._new_tasks() if t.report)
        summary = clip(self._state.root.last_text or "\n".join(lines), _LONGEST_TEXT)
        changes = await self._checkout.changes(base, tree)
        task = replace(task, report=Report("done", summary, tree, (), changes, None, problems))
        draft = await self._carried_marks(earlier, task, tree)

        def decision(state: SessionState) -> Iterator[Event]:
            yield from task_change_events(state, task)
            yield from [DraftSaved(draft)] if draft else ()
            yield task_inbox_item(task)

        await self._journal.decide(decision)

    def _request(self, earlier: Task) -> tuple[str, str]:
        """The title and the goal of a report: the prompt after which it was first made."""
        if earlier.goal and earlier.status != "dismissed":
            return earlier.title, earlier.goal
        request = clip(next(reversed(self._state.root.prompts), ""), _LONGEST_TEXT)
        title = request or ", ".join(task.title for task in self._new_tasks())
        return one_line(title, 70) or "Changes in the session's workspace", request

    def _new_tasks(self) -> list[Task]:
        """The merged tasks that the checkout lacks. They describe a plan that is run by hand."""
        delivered = {name for names in self._delivered.values() for name in names}
        return [t for t in self._state.tasks if t.status == "merged" and t.id not in delivered]

    async def _carried_marks(self, earlier: Task, task: Task, tree: str) -> Draft | None:
        """The user's unsent marks on the report that this one replaces, moved to its lines."""
        saved = self._services.drafts.saved(earlier) if earlier.status in IN_REVIEW else None
        if not (saved and earlier.report and saved.marks):
            return None
        edited = await merge_trees(self._checkout, earlier.report.tree, tree, saved.tree)
        before, after = (earlier.base, saved.tree), (task.base, tree)
        if saved.edited and not edited.conflicts:
            await self._services.workspaces.keep(task, edited.tree)
            after = task.base, edited.tree
        lines = await self._diffs.line_map(before, after)
        moved = lines.draft(
            saved, await self._diffs.patch(*before), await self._diffs.patch(*after)
        )
        paths = () if edited.conflicts else saved.edited
        return replace(moved, attempt=task.attempt, edited=paths, settled={})

    def _follow(self, record: Record) -> None:
        if isinstance(moved := record.event, WorkspaceBaseMoved):
            self._in_base.pop(moved.task_id, None)
            self._in_base |= {moved.task_id: moved.step} if moved.step else {}
            self._delivered[moved.task_id] = set(self._merged_tasks if moved.step else ())
        elif isinstance(changed := record.event, TaskChanged) and changed.task.status == "merged":
            self._merged_tasks.add(changed.task.id)
