"""Checking a child's report, so that reviewers need not take the child's word for it."""

from collections.abc import Awaitable, Callable, Iterator, Sequence

from tui_agent.config.resources import prompt
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.agent import InputWithdrawn
from tui_agent.domain.events.review import DraftSaved
from tui_agent.domain.plan import Plan
from tui_agent.domain.review import Draft
from tui_agent.domain.tasks import Report, ReportStatus, Task
from tui_agent.domain.text import counted
from tui_agent.features.orchestration.checks.verifier import Verifier
from tui_agent.features.orchestration.children.failures import FailureRecorder
from tui_agent.features.orchestration.children.workspaces import Workspaces
from tui_agent.features.orchestration.environments.setup import SetupResult
from tui_agent.features.orchestration.plan.corrections import require_same_checks
from tui_agent.features.orchestration.plan.notifications import (
    patch_page,
    root_notification,
    task_inbox_item,
)
from tui_agent.features.orchestration.plan.task_transitions import TaskTransitions, require_running
from tui_agent.features.orchestration.review.report_checks import (
    NewErrorCheck,
    artifact_problems,
    marker_problems,
    path_problems,
)
from tui_agent.features.orchestration.review.report_text import describe, findings
from tui_agent.git.repository import Repository

PATCH_IN_NOTIFICATION = 6000
SUMMARY_LIMIT = 20_000
ARTIFACTS_LIMIT = 100


class Reports:
    def __init__(
        self,
        tasks: TaskTransitions,
        repository: Repository,
        workspaces: Workspaces,
        verifier: Verifier,
        failures: FailureRecorder,
        retries: int,
        second_opinion: Callable[[Task, Report], Awaitable[None]],
        first_draft: Callable[[Task, Report], Awaitable[Draft]],
        new_errors: NewErrorCheck,
    ) -> None:
        self._tasks, self._state, self._repository = tasks, tasks.state, repository
        self._workspaces, self._verifier = workspaces, verifier
        self._failures, self._retries = failures, retries
        self._second_opinion, self._first_draft = second_opinion, first_draft
        self._new_errors = new_errors

    async def submit(
        self, child: AgentSpec, status: ReportStatus, summary: str, artifacts: tuple[str, ...]
    ) -> bool:
        """Check and store a report. Return false if the task has failed instead.

        If the child may try again, this raises a refusal that says what to fix.
        """
        task = self._state.task_of(child.id)
        if task is None:
            raise Refusal("You have no task in the current plan, so there is nothing to report.")
        require_running(self._tasks.plan, task)
        _require_well_formed(summary, artifacts)
        self._require_up_to_date(task)
        tree = await self._workspaces.save(task)
        setup = SetupResult()
        if task.verify:
            tree, setup = await self._workspaces.follow_dependencies(task, tree)
        changes = await self._repository.changes(task.base, tree)
        problems = await artifact_problems(self._repository, child, tree, artifacts)
        problems += path_problems(task, self._state.root.spec, changes)
        problems += await marker_problems(self._repository, task, tree)
        # The language server works while `verify` runs.
        await self._new_errors.problems(task, child.workspace, tree, wait=False)
        check = await self._verifier.in_workspace(task, tree, setup) if task.verify else None
        errors = await self._new_errors.problems(task, child.workspace, tree, wait=True)
        omitted = self._workspaces.omitted(task)  # Not held against it: set-up may be the cause.
        found = (*problems, *errors, *omitted)
        report = Report(status, summary, tree, artifacts, changes, check, found)
        require_same_checks(self._tasks.plan, task)
        # A child that admits to unfinished work is not made to try again.
        if status == "done" and (problems or (check and check.ran and not check.passed)):
            await self._refuse_report(task, report)
            return False
        if status == "done":
            self._new_errors.send_back_once(task, errors)
        await self._second_opinion(task, report)
        await self._accept(task, report)
        return True

    def _require_up_to_date(self, task: Task) -> None:
        if waiting := self._state.board.waiting_for(task.id):
            raise Refusal(
                f"Not taken: you have {counted(len(waiting), 'unread post')} on the blackboard. "
                "Read what follows, act on it, then report again."
            )
        queue = self._state.agents[task.agent_id].queue.values()
        if any(each.message.source == "user" and each.delivery != "follow_up" for each in queue):
            raise Refusal("Not taken: the user has just written to you. Act on that first.")

    async def _refuse_report(self, task: Task, report: Report) -> None:
        refused = task.refused_reports + 1
        if refused > self._retries:
            reason = f"Its report failed the runtime's checks {counted(refused, 'time')}."
            await self._failures.fail(task, reason, report)
            return
        await self._tasks.amend(task, refused_reports=refused)
        tries = counted(self._retries - refused + 1, "more try", "more tries")
        found = findings(report, output_limit=None)
        text = prompt(__name__, "report_refused", findings=found, tries=tries)
        raise Refusal(text).with_model_text(text.rpartition(found)[2])

    async def _accept(self, task: Task, report: Report) -> None:
        patch = patch_page(
            task, await self._repository.patch(task.base, report.tree), PATCH_IN_NOTIFICATION
        )
        text = prompt(__name__, "task_reported", id=task.id, report=describe(report), patch=patch)
        draft = await self._first_draft(task, report)

        def announce(plan: Plan, reported: Task) -> Iterator[Event]:
            self._require_up_to_date(task)  # `verify` may have taken minutes.
            for queued in self._state.agents[task.agent_id].queue.values():
                if queued.message.source == "runtime" and queued.delivery == "steer":
                    yield InputWithdrawn(task.agent_id, queued.id)
            if draft.dropped:
                yield DraftSaved(draft)
            yield task_inbox_item(reported)
            # The root is woken for candidates only when all of them are in.
            waits = plan.open_contest(task) is not None
            yield root_notification(task, "report", text, "note" if waits else "steer")

        await self._tasks.move(task, "reported", announce, report=report, note="")


def _require_well_formed(summary: str, artifacts: Sequence[str]) -> None:
    if not summary.strip():
        raise Refusal("The summary is empty. Say what you did and how you checked it.")
    if len(summary) > SUMMARY_LIMIT or len(artifacts) > ARTIFACTS_LIMIT:
        raise Refusal(
            f"A report holds at most {SUMMARY_LIMIT:,} characters and {ARTIFACTS_LIMIT} artifacts."
        )
