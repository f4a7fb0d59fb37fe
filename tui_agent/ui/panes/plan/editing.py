"""The questions by which the user adds to the plan, changes it and takes from it."""

import re
from collections.abc import Callable
from functools import partial
from itertools import chain, count
from typing import Any

from tui_agent.domain.board import RESERVED_NAMES
from tui_agent.domain.commands.plan import ListRoles, StartPlan, UpdatePlan
from tui_agent.domain.plan import Plan, Step
from tui_agent.domain.plan_edits import (
    AddStep,
    AddTask,
    EditPlan,
    EditStep,
    EditTask,
    PlanEdit,
    RemoveStep,
    RemoveTask,
    StepDraft,
    TaskDraft,
    editable_fields,
)
from tui_agent.domain.tasks import Task
from tui_agent.domain.text import one_line
from tui_agent.ui.controller import PickerRow, UiController

Subject = Plan | Step | Task

_FIELDS = {
    "title": "Title",
    "goal": "Goal",
    "done_criteria": "Done when",
    "verify": "Verify command",
    "paths": "Paths",
    "depends_on": "Depends on",
    "role": "Role",
}
_NEW_TASK = {
    "title": "A few words, which also become the subject of its commit",
    "goal": "The brief: what to do, and how to tell that it is done",
    "verify": "A command that must pass, such as the tests, or nothing",
}
_LONGEST_TITLE = 72


class PlanEditor:
    """Asks the questions that add, change and remove steps and tasks, and applies the answers."""

    def __init__(self, controller: UiController) -> None:
        self._controller = controller
        self._answers: dict[str, str] = {}  # About a task that is not added yet.

    @property
    def _plan(self) -> Plan:
        return self._controller.session.state.require_plan()

    async def apply(self, edit: PlanEdit) -> None:
        await self._controller.session.send(UpdatePlan(self._plan.revision, (edit,)))

    async def add_task(self, step: Step | None) -> str:
        """Returns the task's id, or nothing. After Esc, the answers are offered the next time.

        Without a step, the task begins a plan.
        """
        session, answers = self._controller.session, self._answers
        heading = f"New task in {self._name(step)}" if step else "New task"
        for last in session.state.tasks[-1:]:  # Most tasks of a project share these.
            answers.setdefault("verify", last.verify)
            answers.setdefault("role", last.role)
        for name, hint in _NEW_TASK.items():
            text = await self._controller.ask(
                f"{heading}: {_FIELDS[name]}", answers.get(name, ""), hint=hint
            )
            if text is None or (name == "title" and not text.strip()):
                return ""
            answers[name] = text.strip()
        role = await self._pick_role(f"{heading}: Who does it?", answers.get("role", ""))
        if role is None:
            return ""
        title, verify = one_line(answers["title"], _LONGEST_TITLE), answers["verify"]
        goal = answers["goal"] or answers["title"]
        if answers["goal"] and title != answers["title"]:  # No word of a long title is lost.
            goal = f"{answers['title']}\n\n{goal}"
        criteria = "The goal is met" + (" and the verify command passes." if verify else ".")
        draft = TaskDraft(title, goal, criteria, self._free_id(title), verify, role=role)
        if step:
            await self.apply(AddTask(step.id, draft))
        else:
            await session.send(StartPlan(draft))
        answers.clear()
        return draft.id

    async def add_step(self, after: Step) -> str:
        """Returns the step's id, or nothing."""
        title = await self._controller.ask(f"New step after {self._name(after)}: Title")
        if not (title and title.strip()):
            return ""
        await self.apply(AddStep(StepDraft(title.strip()), after.id))
        names = [step.id for step in self._plan.steps]
        return names[names.index(after.id) + 1]

    async def change(self, subject: Subject) -> None:
        title = self._name(subject)
        names = editable_fields(subject.status) if isinstance(subject, Task) else _FIELDS
        fields = {name: _FIELDS[name] for name in names if hasattr(subject, name)}
        rows = [PickerRow(name, label, _written(subject, name)) for name, label in fields.items()]
        name = await self._controller.pick(f"Edit {title}", rows)
        if name == "role":
            if role := await self._pick_role(f"{title}: Role", _written(subject, name)):
                await self.apply(_change(subject, name, role))
        elif name:
            edit_of = partial(_change, subject, name)
            await self._ask(f"{title}: {fields[name]}", _written(subject, name), edit_of)

    async def remove(self, subject: Step | Task) -> None:
        """Nothing brings it back, so the user first sees what would go."""
        title = self._name(subject)
        tasks = subject.tasks if isinstance(subject, Step) else (subject,)
        lost = "\n".join([subject.title, "", *(f"- `{t.id}`: {one_line(t.goal)}" for t in tasks)])
        if await self._controller.read(f"Remove {title} from the plan?", lost, "remove"):
            await self.apply((RemoveStep if isinstance(subject, Step) else RemoveTask)(subject.id))
            self._controller.say(f"Removed {title}.")

    async def _pick_role(self, title: str, current: str) -> str | None:
        roles = await self._controller.session.send(ListRoles())
        if not roles:  # Dispatching the task will say what is missing.
            return current or "general"
        rows = [PickerRow(role.name, role.name, role.agent or role.description) for role in roles]
        place = next((index for index, role in enumerate(roles) if role.name == current), 0)
        return await self._controller.pick(title, rows, place)

    def _free_id(self, title: str) -> str:
        """The first words of the title, with a number if something has that name already."""
        state = self._controller.session.state
        contests = state.plan.contests if state.plan else ()
        used = (*(t.id for t in state.tasks), *(c.id for c in contests), *state.teammates)
        taken = {name.lower() for name in (*used, *RESERVED_NAMES)}
        stem = "-".join(re.findall(r"[a-z0-9]{1,10}", title.lower())[:3]) or "task"
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        return next(name for name in names if name not in taken)

    async def _ask(self, title: str, text: str, edit_of: Callable[[str], PlanEdit]) -> None:
        """A refused answer is offered again, to be corrected."""
        while (answer := await self._controller.ask(title, text)) is not None:
            text = answer.strip()
            with self._controller.reporting():
                await self.apply(edit_of(text))
                self._controller.clear_messages()
                return

    def _name(self, subject: Subject) -> str:
        if isinstance(subject, Step):
            return f"step {[step.id for step in self._plan.steps].index(subject.id) + 1}"
        return subject.id if isinstance(subject, Task) else "the plan"


def _change(subject: Subject, field: str, text: str) -> PlanEdit:
    value: Any = text
    if isinstance(getattr(subject, field), tuple):
        value = tuple(filter(None, map(str.strip, re.split("[,\n]", text))))
    if isinstance(subject, Plan):
        return EditPlan(**{field: value})
    return (EditStep if isinstance(subject, Step) else EditTask)(subject.id, **{field: value})


def _written(subject: Subject, field: str) -> str:
    value = getattr(subject, field)
    return value if isinstance(value, str) else ", ".join(value)
