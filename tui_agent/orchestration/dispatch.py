"""Starting children on their tasks, and stopping them."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from tui_agent.agent.crew import Crew, told
from tui_agent.agent.work import Work
from tui_agent.config.resources import prompt
from tui_agent.domain.agents import ROOT, AgentSpec, Role
from tui_agent.domain.base import new_id
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.plan import PlanRevised
from tui_agent.domain.plan import Plan
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import WORKING, Task
from tui_agent.orchestration.news import for_the_user, user_did
from tui_agent.orchestration.taskbook import TaskBook, moving
from tui_agent.orchestration.workspaces import Workspaces
from tui_agent.store.journal import Journal


class Dispatcher:
    def __init__(
        self,
        journal: Journal,
        crew: Crew,
        work: Work,
        workspaces: Workspaces,
        roles: Mapping[str, Role],
    ) -> None:
        self._journal, self._tasks = journal, TaskBook(journal)
        self._crew, self._work = crew, work
        self._workspaces = workspaces
        self._roles = roles

    def check(self, task_ids: Sequence[str]) -> list[Task]:
        plan = self._tasks.plan
        if not task_ids:
            raise Refusal("Name at least one task to dispatch.")
        tasks = [plan.task(task_id) for task_id in dict.fromkeys(task_ids)]
        for task in tasks:
            task.check_move("dispatched")
            if not task.attempt and (blockers := plan.blockers(task)):
                raise Refusal(
                    f"Task {task.id} waits until these are merged: {', '.join(blockers)}."
                )
        return tasks

    async def dispatch(self, task_ids: Sequence[str]) -> None:
        """Returns once the tasks are recorded as dispatched; the children start behind it."""
        fresh = any(not task.base for task in self.check(task_ids))
        baseline = await self._workspaces.baseline() if fresh else ""

        def decision(state: SessionState) -> Iterator[Event]:
            if not self._tasks.plan.accepted:
                yield PlanRevised(replace(self._tasks.plan, accepted=True))
            for task in self.check(task_ids):
                yield from moving(state, _next_attempt(task, baseline))

        await self._journal.decide(decision)
        for task_id in dict.fromkeys(task_ids):
            self._work.spawn(self._start(self._tasks.plan.task(task_id)))

    async def cancel(self, task_id: str) -> None:
        """The child's work so far stays under its ref, and a later dispatch takes it up."""
        task = self._tasks.plan.task(task_id)
        news = f"The user cancelled task {task_id}."
        await self._tasks.move(task, "cancelled", lambda plan, _: user_did(plan, news))
        await self._crew.interrupt(task.agent_id)
        if task.status == "running":
            await self._workspaces.release(task)

    async def fail(self, task: Task, reason: str) -> None:
        def tell(_: Plan, failed: Task) -> Iterator[Event]:
            yield for_the_user(failed)
            yield told(ROOT, prompt(__name__, "task_failed", id=task.id, reason=reason))

        await self._tasks.move(task, "failed", tell, note=reason)

    async def resume(self) -> None:
        """Take up the tasks that were under way when the last process ended."""
        for task in self._journal.state.plan.tasks if self._journal.state.plan else ():
            if task.status == "rejected":
                await self.dispatch([task.id])
            elif task.status in WORKING:
                self._work.spawn(self._start(task))

    async def _start(self, task: Task) -> None:
        try:
            await self._workspaces.prepare(task)
        except (Refusal, OSError) as error:
            await self.fail(task, f"Its workspace could not be made. {error}")
            return
        if task.status == "running":
            await self._crew.tell(task.agent_id, prompt(__name__, "child_resumed"))
        elif self._tasks.plan.task(task.id).status == "cancelled":
            await self._workspaces.release(task)
        else:
            events = await self._opening(task)
            await self._tasks.move(task, "running", lambda *_: events)

    async def _opening(self, task: Task) -> list[Event]:
        if task.agent_id in self._journal.state.agents:
            goal = {"goal": task.goal, "done_criteria": task.done_criteria}
            again = prompt(__name__, "child_again", reason=task.note or "It was restarted.", **goal)
            return [told(task.agent_id, again)]
        workspace, cwd = self._workspaces.path(task.agent_id), self._workspaces.cwd(task.agent_id)
        role = self._roles[task.role]
        spec = AgentSpec(
            task.agent_id, task.id, "task", str(workspace), str(cwd), role, ROOT, task_id=task.id
        )
        # A path in the user's checkout would lead the child out of its worktree.
        checkout = self._journal.state.root.spec.workspace
        brief = _brief(self._tasks.plan, task).replace(checkout, spec.workspace)
        return [await self._crew.creation(spec), told(spec.id, brief)]


def _next_attempt(task: Task, baseline: str) -> Task:
    return task.moved(
        "dispatched",
        attempt=task.attempt + 1,
        run_id=new_id(),
        agent_id=task.agent_id or f"{task.id}-{new_id(4)}",
        base=task.base or baseline,
        report=None,
        earlier_reports=task.earlier_reports + ((task.report,) if task.report else ()),
        approved_tree="",
        conflicts=(),
    )


def _brief(plan: Plan, task: Task) -> str:
    lines = [f"Your task ({task.id}): {task.title}", "", task.goal, ""]
    lines.append(f"Done when: {task.done_criteria}")
    if task.verify:
        lines.append(f"When you report, the runtime runs: {task.verify}")
    if task.paths:
        lines.append(f"Change only: {', '.join(task.paths)}")
    if siblings := [other for other in plan.step_of(task.id).tasks if other.id != task.id]:
        lines += ["", "Others are working on:", *(f"- @{s.id}: {s.title}" for s in siblings)]
    return "\n".join(lines)
