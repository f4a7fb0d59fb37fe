"""The messages that tell the root and the user about a change in a task's status."""

from collections.abc import Iterator

from tui_agent.agent.manager import runtime_message
from tui_agent.domain.agents import ROOT, Delivery, Input
from tui_agent.domain.events import Event
from tui_agent.domain.events.agent import InputQueued
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.inbox import Choice, InboxItem, ItemKind
from tui_agent.domain.messages import UserMessage
from tui_agent.domain.plan import Plan, listed
from tui_agent.domain.tasks import DROPPED, IN_REVIEW, WORKING, Task
from tui_agent.domain.text import code_span, counted
from tui_agent.features.orchestration.plan.task_transitions import TOPIC, NewsKind, notification_id
from tui_agent.features.orchestration.review.report_text import describe

RETRY = Choice("retry", "try again", "r")
DISMISS = Choice("dismiss", "dismiss the task", "x")
REVIEW = Choice("review", "review its work as it stands", "v")
_NEWS = {"report": "reported", "failure": "failed", "proposal": "has a plan to approve"}


def root_notification(
    task: Task, kind: NewsKind, text: str, delivery: Delivery = "steer"
) -> InputQueued:
    """A message that wakes the root, and is withdrawn if the task changes before it is read."""
    message = UserMessage(text, "runtime", topic="", summary=f"Task {task.id} {_NEWS[kind]}")
    return InputQueued(ROOT, Input(message, delivery, notification_id(task, kind)))


def patch_page(task: Task, patch: str, limit: int, offset: int = 0) -> str:
    """A part of a task's diff. If more follows, it ends by saying how to get that."""
    end = offset + limit
    if len(patch) <= end:
        return patch[offset:]
    end = patch.rfind("\n", offset, end) + 1 or end
    return (
        f"{patch[offset:end]}\n[The diff is clipped: {len(patch) - end:,} characters are left out. "
        f"For the rest, call inbox with task_id {task.id} and offset {end}.]"
    )


def describe_failure(task: Task) -> str:
    return f"{task.note}\n\n{describe(task.report)}" if task.report else task.note


def task_inbox_item(task: Task) -> InboxItemOpened:
    """The inbox item of a task that waits for a decision."""
    kind: ItemKind = "report"
    title, detail = f"{task.id} {task.status}", describe(task.report) if task.report else ""
    choices: tuple[Choice, ...] = ()
    if task.status == "failed":
        kind, detail = "failure", describe_failure(task)
        choices = (RETRY, REVIEW, DISMISS) if task.report else (RETRY, DISMISS)
    elif task.status == "conflict":
        kind, title = "conflict", f"{task.id} conflicts, {counted(len(task.conflicts), 'file')}"
        detail = "\n".join(f"- {code_span(path)}" for path in task.conflicts)
    elif task.report and task.report.check and task.report.check.ran:
        title += f", tests {'✓' if task.report.check.passed else '✗'}"
    if kind == "report" and task.report and task.report.problems:
        title += f", {counted(len(task.report.problems), 'problem')}"
    item = InboxItem(kind, title, detail, "markdown", choices=choices, task_id=task.id, topic=TOPIC)
    return InboxItemOpened(item)


def user_action_events(plan: Plan, text: str, summary: str) -> Iterator[Event]:
    """Tell the root what the user did, and wake it only if that leaves it something to do."""
    waiting = any(task.status in (*WORKING, *IN_REVIEW, "rejected") for task in plan.tasks)
    if plan.ready or not waiting:
        yield runtime_message(ROOT, f"{text} {describe_next_steps(plan)}", summary=summary)
    else:  # A note is read later, when an outlook would be out of date.
        yield runtime_message(ROOT, text, "note", summary=summary)


def describe_next_steps(plan: Plan) -> str:
    if ready := [task.id for task in plan.ready]:
        return f"Ready to dispatch: {listed(ready)}."
    step = plan.active_step
    if step is None:
        return "Every task is closed. Check the result as a whole, then tell the user."
    if not step.tasks:
        return f"Next is step {step.id}, {step.title}: do it yourself, or add its tasks."
    return (
        f"Still open: {listed([f'{t.id} ({_describe_status(plan, t)})' for t in step.open_tasks])}."
    )


def _describe_status(plan: Plan, task: Task) -> str:
    lost = [name for name in plan.unmet(task) if plan.task(name).status in DROPPED]
    stuck = task.status == "pending" and lost and not plan.task(lost[0]).contest
    return f"needs {lost[0]}, which is {plan.task(lost[0]).status}" if stuck else task.status
