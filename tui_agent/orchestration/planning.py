"""Creating and revising the plan."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from tui_agent.agent.crew import told
from tui_agent.domain.agents import ROOT, Role
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.plan import BoardRead, PlanRevised
from tui_agent.domain.plan import Plan, listed
from tui_agent.domain.plan_edits import PlanEdit, ReopenTask, StepDraft, create_plan, edit_plan
from tui_agent.domain.state import SessionState
from tui_agent.orchestration.roles import role_named
from tui_agent.orchestration.taskbook import withdrawals
from tui_agent.store.journal import Journal


class Planner:
    def __init__(self, journal: Journal, roles: Mapping[str, Role]) -> None:
        self._journal = journal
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
            yield self._revised(state, plan)
            # Ids come back from plan to plan, and the earlier posts were not meant for these tasks.
            yield from (BoardRead(task.id, posts) for task in plan.tasks if old and posts)

        await self._journal.decide(decision)
        return self._journal.state.require_plan()

    async def update(self, revision: int, edits: Sequence[PlanEdit], *, by_user: bool) -> Plan:
        def decision(state: SessionState) -> Iterator[Event]:
            plan = edit_plan(state.require_plan(), revision, edits)
            yield self._revised(state, plan)
            for name in dict.fromkeys(e.task_id for e in edits if isinstance(e, ReopenTask)):
                if task := plan.find(name):
                    yield from withdrawals(state, task)
            if by_user:
                news = f"The user edited the plan, which is now at revision {plan.revision}."
                yield told(ROOT, news, "note")

        await self._journal.decide(decision)
        return self._journal.state.require_plan()

    def _revised(self, state: SessionState, plan: Plan) -> PlanRevised:
        for task in plan.tasks:
            if task.id in state.teammates:
                raise Refusal(f"{task.id} is a teammate's name. Give the task another id.")
            if state.plan is None or task != state.plan.find(task.id):
                role_named(self._roles, task.role)
        return PlanRevised(plan)
