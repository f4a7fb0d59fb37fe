"""What the root and the user are told when a task moves."""

from collections.abc import Iterator

from tui_agent.agent.crew import told
from tui_agent.domain.agents import ROOT
from tui_agent.domain.events import Event
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.inbox import Choice, InboxItem, ItemKind
from tui_agent.domain.plan import Plan
from tui_agent.domain.tasks import IN_REVIEW, WORKING, Report, Task
from tui_agent.domain.text import clip, counted
from tui_agent.orchestration.taskbook import TOPIC

RETRY = Choice("retry", "try again", "r")
DISMISS = Choice("dismiss", "dismiss the task", "x")
_CHECK_OUTPUT = 2000


def describe(report: Report) -> str:
    lines = [f"Status: {report.status}. {report.summary}", ""]
    lines += [f"- `{file.path}` +{file.added} −{file.removed}" for file in report.changes[:50]]
    lines += [] if report.changes else ["No file was changed."]
    if check := report.check:
        lines += [
            "",
            f"The runtime ran `{check.command}`: {'passed' if check.passed else 'FAILED'}.",
        ]
        lines += [] if check.passed else ["```", clip(check.output, _CHECK_OUTPUT), "```"]
    return "\n".join(lines)


def for_the_user(task: Task) -> InboxItemOpened:
    """The inbox item of a task that waits for a decision."""
    kind: ItemKind = "report"
    title, detail = f"{task.id} {task.status}", describe(task.report) if task.report else ""
    choices: tuple[Choice, ...] = ()
    if task.status == "failed":
        kind, detail, choices = "failure", task.note, (RETRY, DISMISS)
    elif task.status == "conflict":
        kind, title = "conflict", f"{task.id} conflicts, {counted(len(task.conflicts), 'file')}"
        detail = "\n".join(f"- `{path}`" for path in task.conflicts)
    elif task.report and task.report.check:
        title += f", tests {'✓' if task.report.check.passed else '✗'}"
    item = InboxItem(kind, title, detail, "markdown", choices=choices, task_id=task.id, topic=TOPIC)
    return InboxItemOpened(item)


def user_did(plan: Plan, text: str) -> Iterator[Event]:
    """Tell the root what the user did, and wake it only if that leaves it something to do."""
    waiting = any(task.status in (*WORKING, *IN_REVIEW, "rejected") for task in plan.tasks)
    wake = bool(plan.ready) or not waiting
    yield told(ROOT, f"{text} {outlook(plan)}", "steer" if wake else "note")


def outlook(plan: Plan) -> str:
    if ready := [task.id for task in plan.ready]:
        return f"Ready to dispatch: {', '.join(ready)}."
    step = plan.active_step
    if step is None:
        return "Every task is closed. Check the result as a whole, then tell the user."
    if not step.tasks:
        return f"Next is step {step.id}, {step.title}: do it yourself, or add its tasks."
    return "Still open: " + ", ".join(f"{t.id} ({t.status})" for t in step.open_tasks) + "."
