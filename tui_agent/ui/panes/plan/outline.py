"""The plan as rows: its steps, their tasks, and what each child is doing."""

import time
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass

from rich.segment import Segment

from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.checks import last_line
from tui_agent.domain.costs import cost_if_any
from tui_agent.domain.plan import Plan, Step
from tui_agent.domain.signals import CheckProgress
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import CLOSED, Task
from tui_agent.domain.text import one_line
from tui_agent.domain.todos import Todo
from tui_agent.ui.panes.task_status import status_style
from tui_agent.ui.panes.transcript.activity import SPINNER, SPINNER_AT_REST
from tui_agent.ui.rendering.lines import Line, hang, render_text, shorten, span, width_of
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.widgets.rows import Row, spread

TICK_SECONDS = 0.25

_ROOM_FOR_TITLES = 56
_WIDEST_ID = 16
_FINISHED_SUBAGENTS = 3
_BAR = 8


def other_agents(state: SessionState) -> list[AgentState]:
    """Those that are no teammate, and work on no task of the plan."""
    taken = {ROOT, *state.teammates, *(task.agent_id for task in state.tasks)}
    return [agent for agent_id, agent in state.agents.items() if agent_id not in taken]


def spent(agent: AgentState) -> str:
    running = time.time() - agent.turn_started_at if agent.turn_started_at else 0
    minutes, seconds = divmod(int(agent.seconds_worked + max(running, 0)), 60)
    return f"{minutes}:{seconds:02} {cost_if_any([agent])}".rstrip()


@dataclass
class PlanRows:
    """Builds the rows of the Plan pane from the session's state.

    A row's key is `task:ID`, `step:ID`, `agent:ID` or `todo:N`. `toggled` holds step ids.
    """

    state: SessionState
    width: int
    palette: Palette
    watched: str
    toggled: Set[str]
    streaming: Mapping[str, str]
    passes: Callable[..., bool]
    animated: bool

    def rows(self) -> list[Row]:
        rows = []
        if plan := self.state.plan:
            rows.append(Row([self._heading(plan)], f"agent:{ROOT}"))
            for number, step in enumerate(plan.steps, 1):
                rows += self._step(plan, number, step)
        todos = enumerate(self.state.agents[self.watched].todos)
        for title, section in {
            "Teammates": list(self._teammates()),
            "Sub-agents": list(self._subagents()),
            "Todos": [Row(self._todo(t), f"todo:{n}") for n, t in todos if self.passes(t.content)],
        }.items():
            if section:
                heading = [Segment(title, self.palette.bold)]
                rows += [Row([[], heading] if rows else [heading]), *section]
        return rows

    def _teammates(self) -> Iterator[Row]:
        for name, teammate in self.state.teammates.items():
            if (
                (agent := self.state.agents.get(name))
                and not teammate.retired
                and self.passes(name)
            ):
                yield self._agent_row(
                    agent, f"on {teammate.task_id}" if teammate.task_id else "idle"
                )

    def _subagents(self) -> Iterator[Row]:
        others = other_agents(self.state)
        finished = [agent.spec.id for agent in others if not agent.busy]
        hidden = set(finished[:-_FINISHED_SUBAGENTS]) - {self.watched}
        for agent in others:
            if agent.spec.id not in hidden and self.passes(agent.spec.name):
                yield self._agent_row(agent, agent.outcome or "waiting")

    def _todo(self, todo: Todo) -> list[Line]:
        palette = self.palette
        glyph, ink, style = {
            "pending": ("○", palette.muted, palette.text),
            "in_progress": ("◐", palette.primary, palette.bold),
            "completed": ("✓", palette.success, palette.muted),
        }[todo.status]
        return hang(render_text(todo.content, self.width - 4, style), Segment(f"  {glyph} ", ink))

    def _heading(self, plan: Plan) -> Line:
        total, closed = len(plan.tasks), sum(task.status in CLOSED for task in plan.tasks)
        cells = min(total, _BAR)
        full = max(cells * closed // total, 1) if closed else 0
        progress = [
            Segment("▰" * full, self.palette.success),
            Segment("▱" * (cells - full), self.palette.muted),
        ]
        figures = [Segment(f" {closed}/{total}", self.palette.muted)] if total > cells else []
        return spread([span(plan.title, self.palette.bold)], progress + figures, self.width)

    def _step(self, plan: Plan, number: int, step: Step) -> Iterator[Row]:
        status, palette = plan.step_status(step), self.palette
        is_open = (status != "done" or plan.active_step is None) != (step.id in self.toggled)
        mark = "·" if not step.tasks else "▾" if is_open else "▸"
        style = palette.text if status == "active" else palette.muted
        title = [Segment(f"{mark} ", palette.muted), span(f"{number} {step.title}", style)]
        done = [Segment("done", palette.muted)] if status == "done" else []
        yield Row([spread(title, done, self.width)], f"step:{step.id}")
        for task in step.tasks if is_open else ():
            if self.passes(task.id, task.title, task.status):
                yield Row(self._task(plan, task), f"task:{task.id}")

    def _task(self, plan: Plan, task: Task) -> list[Line]:
        agent, palette = self.state.agents.get(task.agent_id), self.palette
        name = [self._name(task.id, task.agent_id)]
        if self.width >= _ROOM_FOR_TITLES:
            column = min(max(len(each.id) for each in plan.tasks), _WIDEST_ID) + 3
            gap = " " * max(1, column - width_of(name))
            name.append(span(gap + task.title, palette.muted))
        if self.state.awaits_consent(task):
            return self._asking(name)
        if check := self.state.check_of(task.id):
            asks = task.agent_id in self.state.asking_agents
            return self._asking(name) if asks else self._checking(name, check)
        if agent and agent.busy and task.status == "running":
            return self._working(name, agent, plan.activity(task))
        glyph, style = status_style(task, palette)
        left = [Segment(f"  {glyph} ", style), *name]
        right = [Segment(plan.activity(task) or task.status, style)]
        if task.report and task.status not in CLOSED:
            size = [
                Segment(f"+{sum(file.added for file in task.report.changes)} ", palette.success),
                Segment(f"−{sum(file.removed for file in task.report.changes)} ", palette.error),
            ]
            if width_of([*left[:2], *size, *right]) < self.width:
                right = size + right
        return [spread(left, right, self.width)]

    def _asking(self, name: Line) -> list[Line]:
        style = self.palette.warning
        return [spread([Segment("  ? ", style), *name], [Segment("needs you", style)], self.width)]

    def _checking(self, name: Line, check: CheckProgress) -> list[Line]:
        palette, runs = self.palette, check.stage == "running"
        style = palette.primary if runs else palette.muted
        left = [Segment("  ▶ " if runs else "  … ", style), *name]
        doing = span(
            f"    {one_line(last_line(check.output) or check.command, 200)}", palette.muted
        )
        heading = spread(left, [span(check.label, style)], self.width)
        return [heading, shorten([doing], self.width)]

    def _agent_row(self, agent: AgentState, word: str) -> Row:
        name, key = [self._name(agent.spec.name, agent.spec.id)], f"agent:{agent.spec.id}"
        if agent.busy:
            return Row(self._working(name, agent), key)
        muted = self.palette.muted
        glyph = Segment("  ✓ ", self.palette.success) if word == "done" else Segment("  ○ ", muted)
        return Row([spread([glyph, *name], [span(word, muted)], self.width)], key)

    def _name(self, name: str, agent_id: str) -> Segment:
        on_screen = agent_id == self.watched
        return span(f"{name} ◂" if on_screen else name, self.palette.bold if on_screen else None)

    def _working(self, name: Line, agent: AgentState, phase: str = "") -> list[Line]:
        palette = self.palette
        if agent.spec.id in self.state.asking_agents:
            return self._asking(name)
        turn = int(time.time() / TICK_SECONDS) % len(SPINNER)
        glyph = SPINNER[turn] if self.animated else SPINNER_AT_REST
        call = next(iter(agent.open_calls.values()), None)
        doing = f"{call.name} {call.subject}" if call else self.streaming.get(agent.spec.id)
        left = [Segment(f"  {glyph} ", palette.primary), *name]
        return [
            spread(left, [Segment(spent(agent), palette.muted)], self.width),
            shorten(
                [span(f"    {one_line(doing or phase or 'running', 200)}", palette.muted)],
                self.width,
            ),
        ]
