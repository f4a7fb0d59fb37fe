"""Events of the plan and the blackboard. They hold results, so replay needs no rules."""

from tui_agent.domain.board import Post
from tui_agent.domain.contests import Contest
from tui_agent.domain.events import Event
from tui_agent.domain.plan import Plan
from tui_agent.domain.tasks import Task
from tui_agent.domain.teammates import Teammate


class PlanRevised(Event, frozen=True):
    plan: Plan


class TaskChanged(Event, frozen=True):
    task: Task


class ContestChanged(Event, frozen=True):
    contest: Contest


class TeammateChanged(Event, frozen=True):
    teammate: Teammate


class PostAdded(Event, frozen=True):
    post: Post


class BoardRead(Event, frozen=True):
    reader: str
    up_to: int
