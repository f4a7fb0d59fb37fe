"""Creating and revising the plan."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from tui_agent.agent.manager import AgentManager, runtime_message
from tui_agent.domain.agents import ROOT, Role
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.plan import BoardRead, PlanRevised
from tui_agent.domain.events.session import SessionRenamed
from tui_agent.domain.plan import Plan, listed
from tui_agent.domain.plan_edits import (
    PlanEdit,
    ReopenTask,
    StepDraft,
    StopTask,
    TaskDraft,
    create_plan,
    edit_plan,
)
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import WORKING
from tui_agent.domain.text import clip, one_line
from tui_agent.features.orchestration.plan.corrections import checks_differ, correction_events
from tui_agent.features.orchestration.plan.roles import role_named
from tui_agent.features.orchestration.plan.task_transitions import task_change_events
from tui_agent.store.journal import Journal

REQUEST_LIMIT = 6000
_SHORT_PROMPT = 200
_PROMPTS_QUOTED = 3


class Planner:
    def __init__(self, journal: Journal, agents: AgentManager, roles: Mapping[str, Role]) -> None:
        self._journal = journal
        self._agents = agents
        self._roles = roles

    async def create(self, title: str, goal: str, steps: Sequence[StepDraft]) -> Plan:
        def decision(state: SessionState) -> Iterator[Event]:
            old, posts = state.plan, len(state.board.posts)
            if old and (started := [t.id for s in old.steps for t in s.open_tasks if t.attempt]):
                raise Refusal(
                    f"The current plan has unfinished work: {listed(started)}. "
                    "Change it with plan_update, or merge or dismiss those tasks first."
                )
            plan = replace(create_plan(title, goal, steps), revision=old.revision + 1 if old else 1)
            yield self._revision_event(state, replace(plan, request=_new_prompts(state)))
            # Ids come back from plan to plan, and the earlier posts were not meant for these tasks.
            yield from (BoardRead(task.id, posts) for task in plan.tasks if old and posts)

        await self._journal.decide(decision)
        return self._journal.state.require_plan()

    async def start_by_hand(self, task: TaskDraft) -> None:
        def decision(state: SessionState) -> Iterator[Event]:
            if state.plan:
                raise Refusal("There is a plan already. Add the task to one of its steps.")
            plan = create_plan(task.title, "", [StepDraft("Tasks", tasks=(task,))])
            yield self._revision_event(state, plan)
            if not state.title:
                yield SessionRenamed(one_line(task.title, 60))
            text = f"The user began a plan by hand, with the task {plan.tasks[0].id}."
            yield runtime_message(ROOT, text, "note", summary="You began a plan")

        await self._journal.decide(decision)

    async def update(self, revision: int, edits: Sequence[PlanEdit], *, by_user: bool) -> Plan:
        author = "user" if by_user else "root"
        moved = {edit.task_id for edit in edits if isinstance(edit, ReopenTask | StopTask)}
        stopped: list[str] = []

        def decision(state: SessionState) -> Iterator[Event]:
            old = state.require_plan()
            plan = edit_plan(old, revision, [_add_author(edit, author) for edit in edits])
            if not by_user and any(old.find(task.id) is None for task in plan.tasks):
                plan = replace(plan, request=_with_later_prompts(state, plan.request))
            yield self._revision_event(state, plan)
            sentences = [f"The user edited the plan, which is now at revision {plan.revision}."]
            for task in plan.tasks:
                before = old.find(task.id) or task
                if task.id in moved:
                    yield from task_change_events(state, task)
                    stopped.extend([task.agent_id] if before.status in WORKING else [])
                    sentences.append(f"Task {task.id} is now {task.status}.")
                elif checks_differ(before, task):
                    yield from correction_events(state, before, task, author)
                    checks = f"verify is {task.verify!r} and its paths are {listed(task.paths)}"
                    sentences.append(f"Task {task.id}'s {checks}.")
            if by_user:
                yield runtime_message(
                    ROOT, " ".join(sentences), "note", summary="You edited the plan"
                )

        await self._journal.decide(decision)
        for agent_id in stopped:
            await self._agents.interrupt(agent_id)
        return self._journal.state.require_plan()

    def _revision_event(self, state: SessionState, plan: Plan) -> PlanRevised:
        for task in plan.tasks:
            if task.id in state.teammates:
                raise Refusal(f"{task.id} is a teammate's name. Give the task another id.")
            if state.plan is None or task != state.plan.find(task.id):
                role_named(self._roles, task.role)
        return PlanRevised(plan)


def _add_author(edit: PlanEdit, author: str) -> PlanEdit:
    """Add the author to an edit's reason, which the child reads when it starts again."""
    if isinstance(edit, ReopenTask | StopTask) and edit.reason:
        verb = "reopened" if isinstance(edit, ReopenTask) else "cancelled"
        return replace(edit, reason=f"The {author} {verb} it: {edit.reason}")
    return edit


def _new_prompts(state: SessionState) -> str:
    """The latest prompt. A short one, such as "go ahead", comes with those that it follows."""
    quoted: list[str] = []
    for text in reversed(state.root.prompts[-_PROMPTS_QUOTED:]):
        led_to_last_plan = state.plan is not None and text in state.plan.request
        if quoted and (led_to_last_plan or sum(map(len, quoted)) >= _SHORT_PROMPT):
            break
        quoted.insert(0, text)
    return clip("\n\n".join(quoted), REQUEST_LIMIT)


def _with_later_prompts(state: SessionState, request: str) -> str:
    """The plan's request and what the user has asked for since, from which new tasks may come."""
    latest = "".join(state.root.prompts[-1:])
    if request.endswith(latest[-_SHORT_PROMPT:]):
        return request
    return clip(f"{request}\n\n{_new_prompts(state)}".strip(), REQUEST_LIMIT)
