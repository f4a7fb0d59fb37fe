"""A plan: steps in order, each with tasks that may run side by side."""

from typing import Literal

from msgspec import to_builtins
from msgspec.structs import replace

from tui_agent.domain.base import Data, Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.tasks import CLOSED, Task

StepStatus = Literal["pending", "active", "done"]


class Step(Data, frozen=True):
    id: str
    title: str
    done_criteria: str
    tasks: tuple[Task, ...] = ()

    @property
    def open_tasks(self) -> list[Task]:
        return [task for task in self.tasks if task.status not in CLOSED]


class Plan(Data, frozen=True):
    """`revision` counts edits. Progress of tasks leaves it alone, so it causes no stale edit."""

    title: str
    goal: str
    steps: tuple[Step, ...]
    revision: int = 1
    accepted: bool = False  # The user has agreed to its first dispatch.

    @property
    def tasks(self) -> list[Task]:
        return [task for step in self.steps for task in step.tasks]

    @property
    def active_step(self) -> Step | None:
        """The first step with open tasks, else the first empty one after all finished work."""
        if busy := next((step for step in self.steps if step.open_tasks), None):
            return busy
        filled = max((index for index, step in enumerate(self.steps) if step.tasks), default=-1)
        return self.steps[filled + 1] if filled + 1 < len(self.steps) else None

    def task(self, task_id: str) -> Task:
        for task in self.tasks:
            if task.id == task_id:
                return task
        known = ", ".join(task.id for task in self.tasks) or "none"
        raise Refusal(f"The plan has no task {task_id!r}. Its tasks: {known}.")

    def step_of(self, task_id: str) -> Step:
        task = self.task(task_id)
        return next(step for step in self.steps if task in step.tasks)

    def step_status(self, step: Step) -> StepStatus:
        active = self.active_step
        if active is step:
            return "active"
        passed = active is None or self.steps.index(step) < self.steps.index(active)
        return "done" if passed or (step.tasks and not step.open_tasks) else "pending"

    def blockers(self, task: Task) -> list[str]:
        """The tasks that must be finished before this one can start."""
        earlier = self.steps[: self.steps.index(self.step_of(task.id))]
        waiting = [other.id for step in earlier for other in step.open_tasks]
        unmet = [needed for needed in task.depends_on if self.task(needed).status != "merged"]
        return list(dict.fromkeys(unmet + waiting))

    @property
    def ready(self) -> list[Task]:
        return [task for task in self.tasks if task.status == "pending" and not self.blockers(task)]

    def with_task(self, changed: Task) -> "Plan":
        steps = (
            replace(step, tasks=tuple(changed if t.id == changed.id else t for t in step.tasks))
            for step in self.steps
        )
        return replace(self, steps=tuple(steps))

    def as_json(self) -> Json:
        """What `plan_read` and `tui-agent plan --json` give."""
        steps = [
            {"id": step.id, "title": step.title, "status": self.step_status(step)}
            | {"done_criteria": step.done_criteria, "tasks": list(map(_task_json, step.tasks))}
            for step in self.steps
        ]
        return {"revision": self.revision, "title": self.title, "goal": self.goal, "steps": steps}

    def as_markdown(self) -> str:
        lines = [f"**{self.title}**: {self.goal}"]
        for number, step in enumerate(self.steps, 1):
            lines += ["", f"{number}. {step.title}"]
            for task in step.tasks:
                verify = f" Verified by `{task.verify}`." if task.verify else ""
                lines.append(f"   - **{task.id}** ({task.status}): {task.title}.{verify}")
        return "\n".join(lines)


def _task_json(task: Task) -> Json:
    shown = ("id", "status", "title", "goal", "done_criteria", "verify", "paths", "depends_on")
    shown_too = ("role", "attempt", "base", "report", "feedback", "conflicts", "note")
    return {name: to_builtins(getattr(task, name)) for name in shown + shown_too}
