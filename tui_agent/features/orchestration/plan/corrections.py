"""What follows when the `verify` or `paths` of a task change after it has started."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from tui_agent.agent.manager import runtime_message
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.plan import Plan
from tui_agent.domain.plan_edits import EditTask, PlanEdit
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import IN_REVIEW, Check, Task
from tui_agent.features.orchestration.children.briefs import correction_message
from tui_agent.features.orchestration.plan.notifications import task_inbox_item
from tui_agent.features.orchestration.plan.task_transitions import task_change_events
from tui_agent.features.orchestration.review.report_checks import path_problems
from tui_agent.features.orchestration.review.report_text import findings
from tui_agent.store.journal import Journal


def checks_differ(one: Task, other: Task) -> bool:
    return (one.verify, one.paths) != (other.verify, other.paths)


def require_same_checks(plan: Plan, seen: Task) -> None:
    """Refuse a report if the task's checks were corrected while it was being checked."""
    if checks_differ(seen, plan.task(seen.id)):
        raise Refusal("Not taken: the task's checks were corrected meanwhile. Report again.")


def correction_events(state: SessionState, old: Task, new: Task, author: str) -> Iterator[Event]:
    if new.status == "running":
        # The correction answers a child's question, unless the same reply goes on to post.
        post_follows = any(call.name == "board_post" for call in state.root.open_calls.values())
        answers = bool(new.question) and not post_follows
        new = replace(new, question=0, waiting=False) if answers else new
        yield TaskChanged(replace(new, refused_reports=0))
        wakes = answers and not new.paused
        yield runtime_message(
            new.agent_id, correction_message(new, author), "steer" if wakes else "note"
        )
    elif new.status in IN_REVIEW and (report := new.report):
        outdated = path_problems(old, state.root.spec, report.changes)
        kept = [problem for problem in report.problems if problem not in outdated]
        problems = (*kept, *path_problems(new, state.root.spec, report.changes))
        new = replace(new, report=replace(report, problems=problems))
        if _failed_merge_check(new) and new.verify == old.verify:
            yield TaskChanged(new)  # That check stands, and so does its item in the inbox.
            return
        if _failed_merge_check(new):
            new = new.moved("approved", note="")
        yield from task_change_events(state, new)
        yield task_inbox_item(new)


class ReportRechecker:
    """Runs a corrected `verify` on a report that is already in review."""

    def __init__(self, journal: Journal, verify: Callable[[Task, str], Awaitable[Check]]) -> None:
        self._journal, self._verify = journal, verify

    async def run(self, edits: Sequence[PlanEdit]) -> list[str]:
        """Run the corrected checks, and return their results in words."""
        found = []
        for name in dict.fromkeys(edit.task_id for edit in edits if isinstance(edit, EditTask)):
            task = self._journal.state.require_plan().find(name)
            if not (task and task.status in IN_REVIEW and task.verify and task.report):
                continue
            if task.report.check:
                continue
            try:
                check = await self._verify(task, task.report.tree)
            except Refusal as refusal:
                found.append(f"Task {name} will be checked when it is merged. {refusal}")
                continue
            await self._journal.decide(partial(_check_result_events, task, check))
            found.append(f"Task {name}: {findings(replace(task.report, check=check))}")
        return found


def _check_result_events(seen: Task, check: Check, state: SessionState) -> Iterator[Event]:
    task = state.require_plan().find(seen.id)
    if task and task.report and (task.run_id, task.verify) == (seen.run_id, seen.verify):
        task = replace(task, report=replace(task.report, check=check))
        if task.status in ("reported", "approved"):
            yield from task_change_events(state, task)
            yield task_inbox_item(task)
        elif task.status == "conflict":
            yield TaskChanged(task)


def _failed_merge_check(task: Task) -> bool:
    return task.status == "conflict" and not task.conflicts
