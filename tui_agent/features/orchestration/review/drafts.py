"""The user's saved marks on each diff, with earlier comments and a reviewer model's findings."""

from operator import attrgetter

from tui_agent.domain.events import Record
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.events.review import CommentsSent, CritiqueFinished, DraftSaved
from tui_agent.domain.review import Critique, Draft
from tui_agent.domain.tasks import IN_REVIEW, Task
from tui_agent.store.journal import Journal


class ReviewDrafts:
    def __init__(self, journal: Journal) -> None:
        self._saved: dict[str, Draft] = {}
        self._approved: dict[str, Draft] = {}
        self._tasks: dict[str, Task] = {}  # Each as it was last stored.
        self._sent: dict[str, Draft] = {}
        self._rejected: dict[str, list[Draft]] = {}
        self._critiques: dict[str, Critique] = {}
        journal.fold(self._fold, DraftSaved, TaskChanged, CommentsSent, CritiqueFinished)

    def saved(self, task: Task) -> Draft | None:
        return _for_attempt(self._saved, task)

    def latest(self, target: str) -> Draft | None:
        return self._saved.get(target)

    def sent(self, target: str) -> Draft | None:
        """The draft whose comments last went to an agent."""
        return self._sent.get(target)

    def rejected(self, task: Task) -> list[Draft]:
        """The marks on each attempt that was sent back, the earliest first."""
        return self._rejected.get(task.id, [])

    def critique(self, target: str, attempt: int) -> Critique | None:
        critique = self._critiques.get(target)
        return critique if critique and critique.attempt == attempt else None

    def has_unapproved_marks(self, task: Task) -> bool:
        """Whether lines were dropped, edited or commented on since the last approval."""
        saved, approved = self.saved(task), _for_attempt(self._approved, task)
        return saved is not None and saved.marks != (approved.marks if approved else ())

    def has_open_findings(self, task: Task) -> bool:
        """Whether the user has yet to keep or discard a finding on a report that waits."""
        critique, saved = self.critique(task.id, task.attempt), self.saved(task)
        found = {each.id for each in critique.findings} if critique else set()
        return task.status == "reported" and bool(found.difference(saved.judged if saved else ()))

    def in_progress(self, task: Task) -> bool:
        """Whether anyone else's decision would throw away some work of the user's."""
        saved = self.saved(task)
        resolving = bool(saved and saved.settled) and task.status == "conflict"
        return task.status in IN_REVIEW and (resolving or self.has_unapproved_marks(task))

    def _fold(self, record: Record) -> None:
        match record.event:
            case DraftSaved(draft=draft):
                self._saved[draft.task_id] = draft
            case CommentsSent(draft=draft):
                self._sent[draft.task_id] = draft
            case CritiqueFinished(critique=critique):
                self._critiques[critique.target] = critique
            case TaskChanged(task=task):
                self._follow(self._tasks.get(task.id, task), task)
                self._tasks[task.id] = task

    def _follow(self, before: Task, task: Task) -> None:
        if _is_approval(before, task) and task.id in self._saved:
            self._approved[task.id] = self._saved[task.id]
        elif task.status == "rejected":
            self._keep_rejected(task)
        elif (task.status, task.attempt) == ("dispatched", 1):
            # A later plan may use a task's id again.
            for by_target in (self._saved, self._approved, self._sent, self._critiques):
                by_target.pop(task.id, None)
            self._rejected.pop(task.id, None)

    def _keep_rejected(self, task: Task) -> None:
        if saved := self.saved(task):
            self._rejected.setdefault(task.id, []).append(saved)
            if saved.comments:
                self._sent[task.id] = saved


def _is_approval(before: Task, task: Task) -> bool:
    """An approved task is also stored when its checks are corrected or run, or it gets a note."""
    kept = attrgetter("verify", "paths", "report", "note")
    return task.status == "approved" and (before.status == "reported" or kept(before) == kept(task))


def _for_attempt(drafts: dict[str, Draft], task: Task) -> Draft | None:
    draft = drafts.get(task.id)
    return draft if draft and draft.attempt == task.attempt else None
