"""Recording that a task is dispatched, paused or cancelled. `ChildLauncher` acts on that."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec.structs import replace

from tui_agent.agent.manager import AgentManager, runtime_message
from tui_agent.config.resources import prompt
from tui_agent.config.sections.orchestration import ChildSettings
from tui_agent.domain.agents import ROOT, Role
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.plan import PlanRevised, TaskChanged, TeammateChanged
from tui_agent.domain.plan import Plan, listed
from tui_agent.domain.prefixed_names import find_named
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import WORKING, Task
from tui_agent.domain.teammates import claims
from tui_agent.features.orchestration.children.briefs import next_action_reminder, rejection_message
from tui_agent.features.orchestration.children.workspaces import Workspaces
from tui_agent.features.orchestration.plan.notifications import user_action_events
from tui_agent.features.orchestration.plan.task_transitions import (
    TaskTransitions,
    require_same_attempt,
    task_change_events,
)
from tui_agent.store.journal import Journal

Asker = Literal["root", "user", "teammate"]


class TaskDispatcher:
    def __init__(
        self,
        journal: Journal,
        agents: AgentManager,
        workspaces: Workspaces,
        roles: Mapping[str, Role],
        settings: ChildSettings,
    ) -> None:
        self._journal, self._tasks = journal, TaskTransitions(journal)
        self._agents, self._workspaces = agents, workspaces
        self._roles, self._settings = roles, settings

    def check(self, task_ids: Sequence[str], asker: Asker) -> list[Task]:
        """The tasks that a dispatch would start, leaving out those that are already under way."""
        plan = self._tasks.plan
        if not task_ids:
            raise Refusal("Name at least one task to dispatch.")
        tasks = [task for task in _with_rivals(plan, task_ids) if task.status not in WORKING]
        ready = {task.id for task in plan.ready}
        for task in tasks:
            task.check_move("dispatched")
            self._require_attempts_left(task, asker)
            if asker == "user" and self._is_barred_by_plan_mode(task):
                raise Refusal(f"Leave plan mode first: in it, {task.id} could change no file.")
            self._require_model(task)
            if not task.base and task.id not in ready and (blockers := plan.blockers(task)):
                raise Refusal(f"Task {task.id} waits until these are merged: {listed(blockers)}.")
        return tasks

    async def dispatch(self, task_ids: Sequence[str], asker: Asker, setup: str = "") -> None:
        """Record the tasks as dispatched, giving them to free teammates first.

        `setup` is proposed to the user for every workspace that is made from now on.
        """
        seen = {task.id: task for task in self.check(task_ids, asker)}
        baseline = await self._baseline([*seen.values()])

        def decision(state: SessionState) -> Iterator[Event]:
            plan, tasks = state.require_plan(), self.check(task_ids, asker)
            if any(seen.get(task.id) != task for task in tasks):
                raise Refusal("The plan changed just now, so nothing started. Dispatch again.")
            if setup or not plan.accepted:
                yield PlanRevised(replace(plan, accepted=True, setup=setup or plan.setup))
            claimed = claims(state.teammates.values(), tasks, self._roles)
            for task in tasks:
                if mate := claimed.get(task.id):
                    yield TeammateChanged(replace(mate, task_id=task.id))
                    yield from task_change_events(state, mate.taking(task).next_attempt(baseline))
                    yield runtime_message(
                        ROOT, f"Teammate {mate.name} has claimed task {task.id}.", "note"
                    )
                elif asker != "teammate":
                    yield from task_change_events(state, task.next_attempt(baseline))
            if tasks and asker == "user":
                yield runtime_message(
                    ROOT,
                    f"The user dispatched {listed(seen)}.",
                    "note",
                    summary=f"You dispatched {listed(seen)}",
                )

        await self._journal.decide(decision)

    async def send_back(self, seen: Task, feedback: str, asker: Asker, kept_tree: str = "") -> Task:
        """Reject a report and start the next attempt. After a conflict, that has a new base.

        `kept_tree` is the report with the user's drops and edits, from which the child goes on.
        """

        def rejected(task: Task) -> Task:
            return task.moved(
                "rejected",
                base="" if task.status == "conflict" else task.base,
                feedback=(*task.feedback, feedback),
                note=rejection_message(task, feedback, asker, selected=bool(kept_tree)),
                report=task.report and replace(task.report, kept_tree=kept_tree),
                selection_due=bool(kept_tree),
            )

        def decision(state: SessionState) -> Iterator[Event]:
            task = rejected(require_same_attempt(state.require_plan(), seen))
            yield TaskChanged(task)
            yield from task_change_events(state, task.next_attempt(baseline or seen.base))
            if asker == "user":
                message = f"The user sent task {task.id} back to its child: {feedback}"
                yield runtime_message(
                    ROOT, message, "note", summary=f"You sent task {task.id} back: {feedback}"
                )

        expected = rejected(seen)
        self._require_attempts_left(expected, asker)
        baseline = await self._baseline([expected])
        await self._journal.decide(decision)
        return self._tasks.plan.task(seen.id)

    async def cancel(self, task_id: str, asker: Asker) -> None:
        """Cancel a task. Its work so far is saved, and a later dispatch continues from it."""
        task, message = self._tasks.plan.task(task_id), f"The user cancelled task {task_id}."
        summary = f"You cancelled task {task_id}"
        await self._tasks.move(
            task,
            "cancelled",
            lambda plan, _: user_action_events(plan, message, summary) if asker == "user" else (),
        )
        await self._agents.interrupt(task.agent_id)

    async def pause(self, task_id: str) -> None:
        task = self._tasks.plan.task(task_id)
        await self._tasks.amend(task, paused=True)
        await self._agents.interrupt(task.agent_id)

    async def unpause(self, task_id: str) -> None:
        task = self._tasks.plan.task(task_id)
        if not task.paused:
            raise Refusal(f"Task {task_id} is {task.status}, and not paused.")
        go_on = runtime_message(task.agent_id, prompt(__name__, "child_unpaused"))
        await self._tasks.amend(
            task, *([go_on] if next_action_reminder(self._tasks.plan, task) else []), paused=False
        )
        self._agents.wake(task.agent_id)

    def _is_barred_by_plan_mode(self, task: Task) -> bool:
        role = find_named(task.role, self._roles)
        return self._journal.state.mode == "plan" and not (role and role.read_only)

    def _require_model(self, task: Task) -> None:
        role = find_named(task.role, self._roles)
        if role and not (role.agent or role.model or task.model or self._journal.state.model):
            agents = [name for name, each in self._roles.items() if each.agent]
            other_way = f", or give the task one of these roles: {listed(agents)}" if agents else ""
            raise Refusal(
                f"Task {task.id} has the role {task.role}, which needs a model, and none is set "
                f"up. Use /connect{other_way}."
            )

    def _require_attempts_left(self, task: Task, asker: Asker) -> None:
        if asker != "user" and task.attempt - task.failed_starts >= self._settings.max_attempts:
            raise Refusal(
                f"Task {task.id} has had {task.attempt} attempts, which is the limit "
                "(children.max_attempts). Dismiss it, or tell the user, who can send it back."
            )

    async def _baseline(self, tasks: Sequence[Task]) -> str:
        fresh = sum(not task.base for task in tasks)
        if not fresh:
            return ""
        baseline = await self._workspaces.baseline()
        await self._workspaces.require_room(min(fresh, self._settings.at_once))
        return baseline


def _with_rivals(plan: Plan, names: Sequence[str]) -> list[Task]:
    """The named tasks, with the other candidates of any contest, since those start together."""
    contests = {contest.id: contest.task_ids[0] for contest in plan.contests}
    found: dict[str, Task] = {}
    for task in (plan.task(contests.get(name, name)) for name in names):
        rivals = plan.rivals(task) if plan.open_contest(task) else []
        found |= {each.id: each for each in (task, *(r for r in rivals if r.status == "pending"))}
    return list(found.values())
