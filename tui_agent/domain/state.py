"""The state of a session, built by applying its events in order.

Surfaces read it and never change it.
"""

from msgspec import Struct, field
from msgspec.structs import replace

from tui_agent.domain.access import Mode
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT, AgentSpec
from tui_agent.domain.board import Board
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import AgentEvent, Event, Record
from tui_agent.domain.events.agent import AgentCreated, InputTaken
from tui_agent.domain.events.own_work import OwnWorkChanged
from tui_agent.domain.events.plan import (
    BoardRead,
    ContestChanged,
    PlanRevised,
    PostAdded,
    TaskChanged,
    TeammateChanged,
)
from tui_agent.domain.events.session import (
    EffortChanged,
    InboxItemClosed,
    InboxItemOpened,
    ModeChanged,
    ModelChanged,
    ProjectMoved,
    SessionAttended,
    SessionRenamed,
    SessionStarted,
)
from tui_agent.domain.inbox import AGENT_CONSENT, InboxItem
from tui_agent.domain.messages import Usage
from tui_agent.domain.plan import Plan, Step, listed
from tui_agent.domain.prefixed_names import resolve_name
from tui_agent.domain.signals import CheckProgress
from tui_agent.domain.tasks import WORKING, Task
from tui_agent.domain.teammates import Teammate


class SessionState(Struct):
    session_id: str
    seq: int = 0
    title: str = ""
    model: str = ""
    mode: Mode = "default"
    effort: str = ""
    print_run: bool = False
    agents: dict[str, AgentState] = field(default_factory=dict)
    inbox: dict[str, InboxItem] = field(default_factory=dict)
    plan: Plan | None = None
    # The reports of a session that has a worktree, which merge into the user's checkout.
    own_work: dict[str, Task] = field(default_factory=dict)
    board: Board = field(default_factory=Board)
    teammates: dict[str, Teammate] = field(default_factory=dict)
    # The checks that are queued or running, by id. Like the signals, these are never stored.
    checks: dict[str, CheckProgress] = field(default_factory=dict)

    @property
    def root(self) -> AgentState:
        return self.agents[ROOT]

    @property
    def usage(self) -> Usage:
        return sum((agent.usage for agent in self.agents.values()), Usage())

    def agent(self, agent_id: str) -> AgentState:
        if agent_id not in self.agents:
            raise Refusal(f"This session has no agent {agent_id!r}.")
        return self.agents[agent_id]

    def effort_of(self, agent: AgentState) -> str:
        """The session's level goes with its model, so a role with its own model has none."""
        return "" if agent.spec.role.model else self.effort

    def require_plan(self) -> Plan:
        if self.plan is None:
            raise Refusal("There is no plan yet. The agent makes one with plan_create.")
        return self.plan

    @property
    def tasks(self) -> list[Task]:
        return self.plan.tasks if self.plan else []

    @property
    def own_plan(self) -> Plan:
        """The session's own reports, in the form that the code for a plan's tasks takes."""
        return Plan(self.title, "", (Step("session", "", "", tuple(self.own_work.values())),))

    @property
    def reviewable(self) -> list[Task]:
        """The plan's tasks, followed by the session's own reports."""
        return [*self.tasks, *self.own_work.values()]

    def task(self, task_id: str) -> Task:
        """One of `reviewable`."""
        if task_id in self.own_work:
            return self.own_work[task_id]
        if self.own_work and self.plan is None:
            raise Refusal(f"There is no report {task_id!r}. There are: {listed(self.own_work)}.")
        return self.require_plan().task(task_id)

    @property
    def asking_agents(self) -> set[str]:
        """The agents that wait for the user's answer."""
        return {item.agent_id for item in self.inbox.values() if item.blocking}

    def awaits_consent(self, task: Task) -> bool:
        """Whether the task cannot go on until the user allows its agent's first use."""
        questions = (item for item in self.inbox.values() if item.topic == AGENT_CONSENT)
        is_due = task.status in WORKING and not task.paused
        return is_due and any(
            resolve_name(task.role, item.data.get("roles", ())) for item in questions
        )

    def check_of(self, task_id: str) -> CheckProgress | None:
        """The check that this task waits for. One that runs comes before one that is queued."""
        checks = (each for each in self.checks.values() if task_id in each.task_ids)
        return min(checks, key=lambda each: each.stage != "running", default=None)

    def task_of(self, agent_id: str) -> Task | None:
        """The task of the current plan that this agent is the child for."""
        agent = self.agents.get(agent_id)
        task = self.plan.find(agent.spec.task_id) if self.plan and agent else None
        return task if task and task.agent_id == agent_id else None

    def rivals_of(self, agent_id: str) -> list[AgentSpec]:
        """The children that compete with this one, as candidates for the same task."""
        task = self.task_of(agent_id)
        rivals = self.require_plan().rivals(task) if task else []
        return [self.agents[each.agent_id].spec for each in rivals if each.agent_id in self.agents]

    def task_in_hand(self, teammate: str) -> Task | None:
        mate = self.teammates.get(teammate)
        task = self.plan.find(mate.task_id) if self.plan and mate else None
        return task if task and task.teammate == teammate and task.status in WORKING else None

    def apply(self, record: Record) -> None:
        self.seq = record.seq
        match event := record.event:
            case AgentCreated():
                self.agents[event.agent_id] = AgentState(event.spec, event.system)
            case InputTaken():
                self.agents[event.agent_id].apply(record)
                self.board.note_taken(event.input_id)
            case AgentEvent():
                self.agents[event.agent_id].apply(record)
            case SessionStarted():
                self.model, self.mode = event.model, event.mode
                self.print_run = event.print_run
            case SessionAttended():
                self.print_run = False
            case EffortChanged():
                self.effort = event.effort
            case SessionRenamed():
                self.title = event.title
            case ModelChanged():
                self.model = event.model
            case ModeChanged():
                self.mode = event.mode
            case ProjectMoved():
                self._follow(event)
            case _:
                self._apply_shared_work(event)

    def _follow(self, move: ProjectMoved) -> None:
        for agent in self.agents.values():
            if agent.spec.workspace == move.old:
                cwd = move.new + agent.spec.cwd.removeprefix(move.old)
                agent.spec = replace(agent.spec, workspace=move.new, cwd=cwd)

    def _apply_shared_work(self, event: Event) -> None:
        match event:
            case InboxItemOpened():
                self.inbox[event.item.id] = event.item
            case InboxItemClosed():
                self.inbox.pop(event.item_id, None)
            case PlanRevised():
                self.plan = event.plan
            case TaskChanged():
                self.plan = self.require_plan().with_task(event.task)
            case OwnWorkChanged(task=TaskChanged(task)):
                self.own_work[task.id] = task
            case ContestChanged():
                self.plan = self.require_plan().with_contest(event.contest)
            case TeammateChanged():
                self.teammates[event.teammate.name] = event.teammate
            case PostAdded():
                self.board.posts.append(event.post)
            case BoardRead():
                self.board.cursors[event.reader] = event.up_to
