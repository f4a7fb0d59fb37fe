"""Creating and revising the plan."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from tui_agent.domain.agents import Role
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.plan import PlanRevised
from tui_agent.domain.plan import Plan
from tui_agent.domain.plan_edits import PlanEdit, StepDraft, create_plan, edit_plan
from tui_agent.domain.state import SessionState
from tui_agent.inbox.inbox import closing
from tui_agent.orchestration.taskbook import TOPIC
from tui_agent.store.journal import Journal


class Planner:
    def __init__(self, journal: Journal, roles: Mapping[str, Role]) -> None:
        self._journal = journal
        self._roles = roles

    async def create(self, title: str, goal: str, steps: Sequence[StepDraft]) -> Plan:
        def created(old: Plan | None) -> Plan:
            if old and (started := [t.id for s in old.steps for t in s.open_tasks if t.attempt]):
                raise Refusal(
                    f"The current plan has unfinished work: {', '.join(started)}. "
                    "Change it with plan_update, or merge or dismiss those tasks first."
                )
            return replace(create_plan(title, goal, steps), revision=old.revision + 1 if old else 1)

        return await self._revise(lambda state: created(state.plan))

    async def update(self, revision: int, edits: Sequence[PlanEdit]) -> Plan:
        return await self._revise(lambda state: edit_plan(state.require_plan(), revision, edits))

    async def _revise(self, revised: Callable[[SessionState], Plan]) -> Plan:
        def decision(state: SessionState) -> Iterator[Event]:
            plan = revised(state)
            for task in plan.tasks:
                if task.status == "pending" and task.role not in self._roles:
                    known = ", ".join(self._roles)
                    raise Refusal(f"There is no role {task.role!r}. The roles: {known}.")
            yield PlanRevised(plan)
            underway = {task.id for task in plan.tasks if task.status != "pending"}
            yield from closing(state, lambda i: i.topic == TOPIC and i.task_id not in underway)

        await self._journal.decide(decision)
        return self._journal.state.require_plan()
