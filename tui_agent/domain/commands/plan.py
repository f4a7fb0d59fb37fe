"""Commands with which the user runs the plan and writes on the blackboard."""

from tui_agent.domain.board import Post, PostKind
from tui_agent.domain.commands import Command
from tui_agent.domain.plan_edits import PlanEdit


class UpdatePlan(Command[None], frozen=True):
    revision: int
    edits: tuple[PlanEdit, ...]


class DispatchTasks(Command[None], frozen=True):
    task_ids: tuple[str, ...]


class CancelTask(Command[None], frozen=True):
    task_id: str


class PostToBoard(Command[Post], frozen=True):
    message: str
    kind: PostKind = "info"
    reply_to: int | None = None


class MarkBoardRead(Command[None], frozen=True):
    pass
