"""Making and changing a plan. An edit applies whole or not at all."""

import re
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import assert_never

from msgspec.structs import asdict, replace

from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import Data
from tui_agent.domain.board import USER
from tui_agent.domain.errors import Refusal
from tui_agent.domain.plan import Plan, Step
from tui_agent.domain.tasks import Task

_TASK_ID = re.compile(r"\w[\w-]{0,39}", re.ASCII)
_EDITABLE = ("pending", "rejected", "failed", "cancelled")


class TaskDraft(Data, frozen=True):
    title: str
    goal: str
    done_criteria: str
    id: str = ""
    verify: str = ""
    paths: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    role: str = "general"


class StepDraft(Data, frozen=True):
    title: str
    done_criteria: str = ""
    tasks: tuple[TaskDraft, ...] = ()


class Edit(Data, frozen=True, tag_field="op"):
    """One operation of `plan_update`."""


class AddStep(Edit, frozen=True, tag="add_step"):
    step: StepDraft


class RemoveStep(Edit, frozen=True, tag="remove_step"):
    step_id: str


class AddTask(Edit, frozen=True, tag="add_task"):
    step_id: str
    task: TaskDraft


class EditTask(Edit, frozen=True, tag="edit_task"):
    task_id: str
    title: str | None = None
    goal: str | None = None
    done_criteria: str | None = None
    verify: str | None = None
    paths: tuple[str, ...] | None = None
    depends_on: tuple[str, ...] | None = None
    role: str | None = None


class RemoveTask(Edit, frozen=True, tag="remove_task"):
    task_id: str


class ReopenTask(Edit, frozen=True, tag="reopen_task"):
    task_id: str
    reason: str = ""


PlanEdit = AddStep | RemoveStep | AddTask | EditTask | RemoveTask | ReopenTask


def create_plan(title: str, goal: str, steps: Sequence[StepDraft]) -> Plan:
    if not steps:
        raise Refusal("A plan needs at least one step.")
    return edit_plan(Plan(title, goal, (), revision=0), 0, [AddStep(step) for step in steps])


def edit_plan(plan: Plan, revision: int, edits: Iterable[PlanEdit]) -> Plan:
    if revision != plan.revision:
        raise Refusal(
            f"The plan is at revision {plan.revision}, not {revision}. "
            "Read it again, then repeat the change."
        )
    for edit in edits:
        plan = _apply(plan, edit)
    _check_dependencies(plan)
    return replace(plan, revision=plan.revision + 1)


def _apply(plan: Plan, edit: PlanEdit) -> Plan:
    match edit:
        case AddStep(draft):
            step = Step(_free_id("s", plan.steps), draft.title, draft.done_criteria)
            plan = replace(plan, steps=(*plan.steps, step))
            for task in draft.tasks:
                plan = _add_task(plan, step.id, task)
            return plan
        case RemoveStep(step_id):
            for held in _step(plan, step_id).tasks:
                _require_unstarted(held)
            return replace(plan, steps=tuple(s for s in plan.steps if s.id != step_id))
        case AddTask(step_id, task):
            return _add_task(plan, step_id, task)
        case EditTask():
            return plan.with_task(_edited(plan.task(edit.task_id), edit))
        case RemoveTask(task_id):
            _require_unstarted(plan.task(task_id))
            step = plan.step_of(task_id)
            return _with_tasks(plan, step, [t for t in step.tasks if t.id != task_id])
        case ReopenTask(task_id, reason):
            return plan.with_task(plan.task(task_id).moved("pending", note=reason))
    assert_never(edit)


def _add_task(plan: Plan, step_id: str, draft: TaskDraft) -> Plan:
    step = _step(plan, step_id)
    task_id = draft.id or _free_id(f"{step_id}_t", plan.tasks)
    if not _TASK_ID.fullmatch(task_id) or task_id in (ROOT, USER):
        raise Refusal(f"{task_id!r} cannot be a task id. Use up to 40 letters, digits, _ or -.")
    if any(task.id == task_id for task in plan.tasks):
        raise Refusal(f"Two tasks have the id {task_id!r}. Give each its own.")
    return _with_tasks(plan, step, [*step.tasks, Task(**asdict(replace(draft, id=task_id)))])


def _edited(task: Task, edit: EditTask) -> Task:
    if task.status not in _EDITABLE:
        raise Refusal(f"Task {task.id} is {task.status}. Cancel or reject it before editing it.")
    changes = {k: v for k, v in asdict(edit).items() if v is not None and k != "task_id"}
    return replace(task, **changes)


def _require_unstarted(task: Task) -> None:
    if task.attempt:
        raise Refusal(f"Task {task.id} has been worked on. Dismiss it, so that its work is kept.")


def _step(plan: Plan, step_id: str) -> Step:
    for step in plan.steps:
        if step.id == step_id:
            return step
    known = ", ".join(step.id for step in plan.steps)
    raise Refusal(f"The plan has no step {step_id!r}. Its steps: {known}.")


def _with_tasks(plan: Plan, step: Step, tasks: Sequence[Task]) -> Plan:
    changed = replace(step, tasks=tuple(tasks))
    return replace(plan, steps=tuple(changed if s is step else s for s in plan.steps))


def _free_id(prefix: str, taken: Sequence[Step | Task]) -> str:
    ids = {item.id for item in taken}
    return next(f"{prefix}{number}" for number in count(1) if f"{prefix}{number}" not in ids)


def _check_dependencies(plan: Plan) -> None:
    stage = {task.id: index for index, step in enumerate(plan.steps) for task in step.tasks}
    for task in plan.tasks:
        for needed in task.depends_on:
            if needed not in stage:
                raise Refusal(f"Task {task.id} depends on {needed!r}, which is not in the plan.")
            if stage[needed] > stage[task.id]:
                raise Refusal(f"Task {task.id} depends on {needed}, which is in a later step.")
    try:
        TopologicalSorter({task.id: task.depends_on for task in plan.tasks}).prepare()
    except CycleError as error:
        raise Refusal(f"The dependencies form a cycle: {' -> '.join(error.args[1])}.") from None
