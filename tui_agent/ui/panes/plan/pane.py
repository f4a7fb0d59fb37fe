"""Following the plan, and running it by hand."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from textual.timer import Timer

from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.plan import (
    CancelTask,
    DispatchTasks,
    PauseTask,
    PickCandidate,
    ResumeTask,
    UpdatePlan,
)
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import ReplyReceived
from tui_agent.domain.plan import Plan, Step
from tui_agent.domain.plan_edits import EditPlan, EditStep, EditTask, PlanEdit, ReopenTask
from tui_agent.domain.signals import Delta, Retrying, Signal, Waiting
from tui_agent.domain.tasks import IN_REVIEW, MOVES, Task, TaskStatus
from tui_agent.ui.actions import action
from tui_agent.ui.frame import Frame
from tui_agent.ui.panes.listing import ListPane, rule
from tui_agent.ui.panes.plan.details import facts_about
from tui_agent.ui.panes.plan.outline import TICK_SECONDS, Outline, asking_agents
from tui_agent.ui.rendering.lines import Line, render_text, span, wrap
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.screens import picker
from tui_agent.ui.widgets.rows import Row

_STREAMING = {"text": "writing", "thinking": "thinking", "call": "preparing a call"}
_ON_ENTER = {"step": "fold", "task": "watch", "agent": "watch"}
_FIELDS = {
    "title": "Title",
    "goal": "Goal",
    "done_criteria": "Done when",
    "verify": "Verify command",
    "paths": "Paths",
    "depends_on": "Depends on",
    "role": "Role",
}
_EDITABLE = ("pending", "failed", "cancelled")


def _may_become(status: TaskStatus) -> Callable[["PlanPane"], bool]:
    return lambda pane: bool(pane.chosen and status in MOVES[pane.chosen.status])


class PlanPane(ListPane):
    DEFAULT_CSS = "PlanPane > #page { height: auto; max-height: 45%; }"

    empty_text = "Plans and todos appear here."

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        self._toggled: set[str] = set()
        self._streaming: dict[str, str] = {}
        self._tick: Timer | None = None
        self._visited = False

    @property
    def is_empty(self) -> bool:
        state = self.session.state
        return not (state.plan or len(state.agents) > 1 or state.root.todos)

    @property
    def caption(self) -> str:
        plan = self.session.state.plan
        return super().caption or (f"rev {plan.revision}" if plan else "")

    @property
    def chosen(self) -> Task | None:
        plan, (kind, _, name) = self.session.state.plan, self.list.selected.partition(":")
        return plan.find(name) if plan and kind == "task" else None

    def beneath(self) -> Sequence[Task]:
        """The selected task, or on a heading all that it covers."""
        plan, selected = self.session.state.plan, self.list.selected
        if task := self.chosen:
            return [task]
        covered = (
            s for s in (plan.steps if plan else ()) if selected in (f"agent:{ROOT}", f"step:{s.id}")
        )
        return [task for step in covered for task in step.tasks]

    def rows(self, width: int, palette: Palette) -> Iterable[Row]:
        state, watched = self.session.state, self.frame.watched
        animated = self.frame.appearance.animated
        return Outline(
            state, width, palette, watched, self._toggled, self._streaming, self.passes, animated
        ).rows()

    def page(self, width: int, palette: Palette) -> list[Line]:
        title, facts = facts_about(self.session.state, self.list.selected)
        if not title:
            return []
        lines = [rule(width, palette), *render_text(title, width, palette.bold)]
        for label, text in facts:
            if text:
                lines += wrap([span(f"{label}: ", palette.muted), span(text)], width)
        return lines

    def hints(self) -> list[tuple[str, str]]:
        word = _ON_ENTER.get(self.list.selected.partition(":")[0])
        return [(self.frame.keymap.label("pane.open"), word)] if word else []

    async def load(self) -> None:
        self._visited = False
        self._toggled.clear()
        self._streaming.clear()
        await super().load()

    def receive(self, update: Record | Signal) -> None:
        if isinstance(update, Delta):
            self._streaming[update.agent_id] = _STREAMING[update.kind]
        elif isinstance(update, Waiting):
            self._streaming[update.agent_id] = update.reason
        elif isinstance(update, Retrying):
            self._streaming[update.agent_id] = f"retrying: {update.reason}"
        elif isinstance(update, Record):
            if isinstance(update.event, ReplyReceived):
                self._streaming.pop(update.event.agent_id, None)
            if self._tick is None and not self.is_empty:
                self.outdate()

    def redraw(self) -> None:
        """While children work, a tick draws whatever has changed. Otherwise there is no timer."""
        super().redraw()
        state = self.session.state
        still = {ROOT, *asking_agents(state)}
        moving = any(agent.busy for name, agent in state.agents.items() if name not in still)
        if moving and self._tick is None:
            seconds = TICK_SECONDS if self.frame.appearance.animated else 1
            self._tick = self.set_interval(seconds, self.outdate)
        elif not moving and self._tick:
            self._tick.stop()
            self._tick = None

    def agent_changed(self) -> None:
        self.outdate()

    def entered(self) -> None:
        """A row that the user did not choose gives way to the first task."""
        super().entered()
        if self.list.selected == f"agent:{ROOT}" or not self._visited:
            self._visited = self.session.state.plan is not None
            self.reveal(next((key[5:] for key in self.list.keys if key.startswith("task:")), ""))

    def reveal(self, target: str) -> None:
        super().reveal(f"task:{target}")

    def activate(self) -> None:
        kind, _, name = self.list.selected.partition(":")
        if kind == "step":
            self._toggled ^= {name}
            self.redraw()
        elif kind in _ON_ENTER:
            agent_id = self.chosen.agent_id if self.chosen else name
            if agent_id not in self.session.state.agents:
                raise Refusal(f"Task {name} has not started, so there is nothing to watch yet.")
            self.frame.watch(agent_id)
            self.frame.focus("prompt")

    def dispatchable(self) -> list[str]:
        if task := self.chosen:
            return [task.id] if "dispatched" in MOVES[task.status] else []
        plan = self.session.state.plan
        return [task.id for task in self.beneath() if plan and task in plan.ready]

    @action("plan.dispatch", "Start the task or step", "d", footer="dispatch", when=dispatchable)
    async def dispatch(self) -> None:
        await self.send(DispatchTasks(tuple(self.dispatchable())))

    def running(self) -> list[Task]:
        return [task for task in self.beneath() if task.status == "running"]

    @action("plan.pause", "Pause or resume children", "p", footer="pause/resume", when=running)
    async def pause(self) -> None:
        tasks = self.running()
        pauses = [self.send(PauseTask(task.id)) for task in tasks if not task.paused]
        await asyncio.gather(*pauses or [self.send(ResumeTask(task.id)) for task in tasks])

    @action("plan.cancel", "Cancel the task", "x", footer="cancel", when=_may_become("cancelled"))
    async def cancel(self) -> None:
        if task := self.chosen:
            await self.send(CancelTask(task.id))

    @action(
        "plan.reopen",
        "Make the task pending again",
        "o",
        footer="reopen",
        when=_may_become("pending"),
    )
    async def reopen(self) -> None:
        if task := self.chosen:
            await self._update(ReopenTask(task.id))

    def reviewable(self) -> bool:
        task = self.chosen
        return bool(task and task.report and (task.status in IN_REVIEW or task.landing))

    @action("plan.review", "Open the task's report", "r", footer="review", when=reviewable)
    def review(self) -> None:
        if task := self.chosen:
            self.frame.focus("review", task.id)

    def pickable(self) -> bool:
        task, plan = self.chosen, self.session.state.plan
        return bool(task and plan and task.status == "reported" and plan.open_contest(task))

    @action("plan.pick", "Pick this candidate", "a", footer="pick", when=pickable)
    async def pick(self) -> None:
        if task := self.chosen:
            title = f"Pick {task.id}, and dismiss its rivals"
            rationale = await self.frame.ask(title, hint="Why, if you want the agents to know")
            if rationale is not None:
                await self.send(PickCandidate(task.id, rationale.strip()))

    def editable(self) -> tuple[str, Plan | Step | Task, Callable[..., PlanEdit]] | None:
        """The selected row's name, what it stands for, and what makes an edit of that."""
        plan, selected = self.session.state.plan, self.list.selected
        if (task := self.chosen) and task.status in _EDITABLE:
            return task.id, task, partial(EditTask, task.id)
        for number, step in enumerate(plan.steps if plan else (), 1):
            if selected == f"step:{step.id}":
                return f"step {number}", step, partial(EditStep, step.id)
        return ("the plan", plan, EditPlan) if plan and selected == f"agent:{ROOT}" else None

    @action("plan.edit", "Edit the task, step or plan", "e", footer="edit", when=editable)
    async def edit(self) -> None:
        if not (editable := self.editable()):
            return
        title, subject, edit_of = editable
        fields = {name: label for name, label in _FIELDS.items() if hasattr(subject, name)}
        rows = [picker.Row(name, label, _written(subject, name)) for name, label in fields.items()]
        if not (name := await self.frame.pick(f"Edit {title}", rows)):
            return
        text: str | None = _written(subject, name)
        while (text := await self.frame.ask(f"{title}: {fields[name]}", text or "")) is not None:
            value: Any = text.strip()
            if isinstance(getattr(subject, name), tuple):
                value = tuple(filter(None, map(str.strip, text.replace("\n", ",").split(","))))
            with self.frame.reporting():  # A refused value is offered again, to be corrected.
                await self._update(edit_of(**{name: value}))
                return

    async def _update(self, edit: PlanEdit) -> None:
        await self.send(UpdatePlan(self.session.state.require_plan().revision, (edit,)))


def _written(subject: Plan | Step | Task, field: str) -> str:
    value = getattr(subject, field)
    return value if isinstance(value, str) else ", ".join(value)
