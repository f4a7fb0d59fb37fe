"""Events of the plan and the blackboard. They hold results, so replay needs no rules."""

from tui_agent.domain.board import Post
from tui_agent.domain.events import Event
from tui_agent.domain.plan import Plan
from tui_agent.domain.tasks import Task


class PlanRevised(Event, frozen=True):
    plan: Plan


class TaskChanged(Event, frozen=True):
    task: Task


class PostAdded(Event, frozen=True):
    post: Post


class BoardRead(Event, frozen=True):
    reader: str
    up_to: int
