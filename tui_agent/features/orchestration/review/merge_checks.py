"""The check of several merges at once, and the search for the one that breaks it."""

from collections.abc import Sequence
from typing import NamedTuple

from tui_agent.config.sections.workspaces import LandingSettings
from tui_agent.domain.checks import failure_line
from tui_agent.domain.inbox import Choice, InboxItem
from tui_agent.domain.plan import Plan
from tui_agent.domain.tasks import Check, Task
from tui_agent.domain.text import code_span, escaped
from tui_agent.features.orchestration.checks.verifier import CheckRequest, Verifier
from tui_agent.features.orchestration.plan.task_transitions import LANDING_TOPIC
from tui_agent.features.orchestration.review.report_text import failure_details

SEND_BACK = Choice("send_back", "send it back on the new base", "r")
TRY_AGAIN = Choice("try_again", "check and merge it again", "t")
MERGE_ANYWAY = Choice("merge", "merge anyway", "M")


class Culprit(NamedTuple):
    """The tasks that may not be merged, and the check that they do not pass.

    There are several if the check ends the same way whichever of them are left out.
    """

    tasks: Sequence[Task]
    check: Check
    is_own: bool  # Whether that check is the own `verify` of each of them.

    @property
    def can_be_mended(self) -> bool:
        """A task's own check is expected to fail without it, and another task's is not."""
        return self.check.ran and (self.is_own or not self.check.baseline_failure)

    @property
    def note(self) -> str:
        check = self.check
        stopped = "could not run" if check.broken_environment else "was not permitted to run"
        verdict, details = "fails" if check.ran else stopped, failure_details(check, 3000)
        machine = f" (run{check.where})" if check.machine else ""
        return f"{code_span(check.command)} {verdict} on the merged result{machine}:\n{details}"

    @property
    def advice(self) -> str:
        if self.can_be_mended:
            return (
                "Reject the task to send it back to its child. If the check may be flaky, the user "
                "can merge the task again, which runs the check again."
            )
        if self.check.ran:
            return "The working files fail it already. Mend them, or the user can merge anyway."
        if self.check.broken_environment:
            return "The environment is at fault, not the code. Mend that and merge again."
        return "Its child cannot mend that. The user can allow the command, or merge anyway."

    def inbox_item(self, task: Task) -> InboxItem:
        title = "fails its checks once merged" if self.check.ran else "could not be checked"
        return _item(task, title, self.note, *([SEND_BACK] if self.can_be_mended else []))


def unchecked_item(task: Task, changed: str) -> InboxItem:
    note = f"Your files changed during every check, most recently {escaped(changed)}."
    return _item(task, "could not be checked", note)


def _item(task: Task, title: str, note: str, *remedies: Choice) -> InboxItem:
    return InboxItem(
        "conflict",
        f"{task.id} {title}",
        note,
        "markdown",
        choices=(*remedies, TRY_AGAIN, MERGE_ANYWAY),
        task_id=task.id,
        topic=LANDING_TOPIC,
    )


class MergeChecks:
    def __init__(self, verifier: Verifier, settings: LandingSettings) -> None:
        self._verifier, self._settings = verifier, settings

    async def find_culprit(
        self, plan: Plan, trees: Sequence[str], request: CheckRequest
    ) -> Culprit | None:
        """Check the last tree, and if it fails, find the task that breaks it by halving.

        `trees[n]` is the user's files with the first `n` of the request's tasks merged in.
        """
        tasks, verifier = request.tasks, self._verifier
        # A report's stored pass serves a resumed session. The verifier's own results are newer.
        stored = {t.verify for t in tasks if _report_check_passed(t, on_tree=trees[-1])}
        passed = {command for command in stored if not verifier.has_run(command, trees[-1])}
        owners = [task for task in self.owners(plan, tasks) if task.verify not in passed]
        failure = await verifier.first_failure(owners, (trees[0], trees[-1]), request)
        if failure is None:
            return None
        owner, check = failure
        # A task's own command may be meant to fail until that task is in.
        is_earlier = any(task.verify == owner.verify for task in self._earlier(plan))
        bound = [task for task in tasks if is_earlier or task.verify == owner.verify]

        def blame(culprits: Sequence[Task], check: Check) -> Culprit:
            return Culprit(culprits, check, all(task.verify == owner.verify for task in culprits))

        if not (check.ran or check.broken_environment):  # No tree would be permitted either.
            return blame(bound, check)
        good, bad, with_all = tasks.index(bound[0]), len(tasks), check
        while bad - good > 1:
            middle = (good + bad) // 2
            there = await verifier.on_tree(owner, (trees[0], trees[middle]), request)
            if there.passed:
                good = middle
            else:
                bad, check = middle, there
        check = await verifier.compare_with_baseline(check, owner, trees[good], request)
        if good == 0 and check.baseline_failure == failure_line(with_all.output):
            return blame(bound, check)  # The user's files fail it so, and no task mends that.
        return blame([tasks[good]], check)

    def forget_failures(self) -> None:
        """Have the next merge run again the commands that have failed."""
        self._verifier.forget_merge_failures()

    def owners(self, plan: Plan, tasks: Sequence[Task]) -> list[Task]:
        """One task for each distinct command that a merge of these tasks must pass."""
        owners: dict[str, Task] = {}
        for task in () if self._settings.verify == "off" else (*tasks, *self._earlier(plan)):
            owners.setdefault(task.verify, task)
        return [task for command, task in owners.items() if command]

    def _earlier(self, plan: Plan) -> list[Task]:
        tasks = plan.tasks if self._settings.verify == "all" else ()
        return [task for task in tasks if task.status == "merged" and _report_check_passed(task)]


def _report_check_passed(task: Task, on_tree: str = "") -> bool:
    report = task.report
    return bool(report and report.check and report.check.passed and on_tree in ("", report.tree))
