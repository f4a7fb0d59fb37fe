"""A task of the plan, and the changes of status that it may make."""

from typing import Any, Literal

from msgspec.structs import replace

from tui_agent.domain.base import Data, new_id
from tui_agent.domain.errors import Refusal

TaskStatus = Literal[
    "pending",
    "dispatched",
    "running",
    "reported",
    "approved",
    "conflict",
    "merged",
    "rejected",
    "dismissed",
    "failed",
    "cancelled",
]
ReportStatus = Literal["done", "partial", "failed"]
Approval = Literal["", "needed", "asked"]

MOVES: dict[TaskStatus, tuple[TaskStatus, ...]] = {
    "pending": ("dispatched", "dismissed", "cancelled"),
    "dispatched": ("running", "failed", "cancelled"),
    "running": ("reported", "failed", "cancelled"),
    "reported": ("approved", "rejected", "dismissed", "pending"),
    "approved": ("approved", "merged", "conflict", "rejected", "dismissed", "pending"),
    "conflict": ("approved", "merged", "conflict", "rejected", "dismissed", "pending"),
    "merged": ("approved",),
    "rejected": ("dispatched", "dismissed", "pending"),
    "dismissed": ("pending",),
    "failed": ("dispatched", "dismissed", "pending", "reported"),
    "cancelled": ("dispatched", "dismissed", "pending"),
}
WORKING: tuple[TaskStatus, ...] = ("dispatched", "running")
IN_REVIEW: tuple[TaskStatus, ...] = ("reported", "approved", "conflict")
DROPPED: tuple[TaskStatus, ...] = ("failed", "dismissed", "cancelled")
CLOSED: tuple[TaskStatus, ...] = ("merged", "dismissed", "cancelled")


class Check(Data, frozen=True):
    """What the runtime saw when it ran a task's `verify` command."""

    command: str
    passed: bool
    output: str
    ran: bool = True  # False when no test was run, for a cause that no child can mend.
    broken_environment: bool = False  # That cause is a missing program, set-up or the sandbox.
    baseline_failure: str = ""  # If it also fails without the task's changes: how, in a line.
    note: str = ""  # What the runtime knows about the environment that it failed in.
    flaky: bool = False  # It passed, but has also failed on the same files.
    machine: str = ""  # The worker of the cluster that ran it. Empty for this machine.

    @property
    def where(self) -> str:
        """The words that name the worker after a verb, or none."""
        return f" on {self.machine}" if self.machine else ""


class FileChange(Data, frozen=True):
    """One changed file. A renamed file is one change, and `old_path` is the name that it had."""

    path: str
    added: int
    removed: int
    old_path: str = ""
    kinds: tuple[str, ...] = ()  # As `change_kinds` gives them.

    @property
    def paths(self) -> tuple[str, ...]:
        """Every path that the change touches."""
        return (self.old_path, self.path) if self.old_path else (self.path,)

    @property
    def tally(self) -> str:
        """The size and the kind of the change, to follow its name in a list."""
        kinds = ", ".join(kind for kind in self.kinds if kind != "new")
        return f"+{self.added} −{self.removed}" + f" ({kinds})" * bool(kinds)


class Report(Data, frozen=True):
    """A child's report on its task.

    `tree` is its workspace as it stood when the report was accepted.
    """

    status: ReportStatus
    summary: str
    tree: str
    artifacts: tuple[str, ...] = ()
    changes: tuple[FileChange, ...] = ()
    check: Check | None = None
    problems: tuple[str, ...] = ()  # What else the runtime found wrong.
    kept_tree: str = ""  # Once it is sent back: `tree` with the user's drops and edits, if any.

    @property
    def paths(self) -> list[str]:
        """Every path that the changes touch, with both names of a renamed file."""
        return [path for change in self.changes for path in change.paths]


class Landing(Data, frozen=True):
    """The user's working files just before and just after a merge, as trees."""

    before: str
    after: str


class Task(Data, frozen=True):
    """One task of the plan.

    `base` is the snapshot that the child started from, and `approved_tree` is what may be merged.
    """

    id: str
    title: str
    goal: str
    done_criteria: str
    verify: str = ""
    paths: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    role: str = "general"
    status: TaskStatus = "pending"
    attempt: int = 0
    run_id: str = ""
    agent_id: str = ""
    base: str = ""
    report: Report | None = None
    earlier_reports: tuple[Report, ...] = ()
    feedback: tuple[str, ...] = ()
    approved_tree: str = ""
    conflicts: tuple[str, ...] = ()
    landing: Landing | None = None
    note: str = ""  # Why it failed, or what else a reader of the plan should know.
    paused: bool = False
    refused_reports: int = 0  # In this attempt.
    failed_starts: int = 0  # Attempts on which no child started, which count for no limit.
    contest: str = ""  # Set on a candidate.
    teammate: str = ""
    approval: Approval = ""  # Of a teammate's plan for it. While set, the child only reads.
    question: int = 0  # The post in which its child asked for help, until that is answered.
    waiting: bool = False  # Its child has ended its turn to wait for that answer.
    selection_due: bool = False  # Its workspace has yet to get the last report's `kept_tree`.
    model: str = ""  # Set on a candidate that was named by its model. It overrides the role's.

    @property
    def last_reviewed_tree(self) -> str:
        """The files from which this attempt began, if an earlier one was reported."""
        earlier = self.earlier_reports[-1] if self.earlier_reports else None
        return (earlier.kept_tree or earlier.tree) if earlier else ""

    def check_move(self, status: TaskStatus) -> None:
        if status not in MOVES[self.status]:
            raise Refusal(
                f"Task {self.id} is {self.status}, so it cannot become {status}. "
                f"From there it can become: {', '.join(MOVES[self.status])}."
            )

    def check_attempt(self, read: int) -> None:
        """Refuse to act on an attempt that the user has not read."""
        if read != self.attempt:
            raise Refusal(f"Task {self.id} is at attempt {self.attempt} now. Read that one first.")

    def moved(self, status: TaskStatus, **changes: Any) -> "Task":
        self.check_move(status)
        return replace(self, status=status, paused=False, question=0, waiting=False, **changes)

    def next_attempt(self, baseline: str) -> "Task":
        """Return the task for another attempt by the same child in the same workspace, under a
        new run id.
        """
        reviewed = (self.report,) if self.report and self.status != "failed" else ()
        return self.moved(
            "dispatched",
            attempt=self.attempt + 1,
            run_id=new_id(),
            agent_id=self.agent_id or f"{self.id}-{new_id(4)}",
            base=self.base or baseline,
            report=None,
            earlier_reports=self.earlier_reports + reviewed,
            approved_tree="",
            conflicts=(),
            refused_reports=0,
            approval="needed" if self.approval else "",
        )
