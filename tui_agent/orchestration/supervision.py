"""Making sure that a child which stops without a report leaves nobody waiting."""

from tui_agent.agent.crew import Crew
from tui_agent.agent.hooks import TurnHooks
from tui_agent.config.resources import prompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import Task
from tui_agent.domain.text import one_line
from tui_agent.orchestration.dispatch import Dispatcher


class Supervision(TurnHooks):
    def __init__(self, state: SessionState, crew: Crew, dispatcher: Dispatcher) -> None:
        self._state = state
        self._crew = crew
        self._dispatcher = dispatcher
        self._reminded: set[str] = set()

    async def before_stop(self, agent: AgentState) -> None:
        task = self._running_task(agent)
        if task and task.run_id not in self._reminded:
            self._reminded.add(task.run_id)
            await self._crew.tell(agent.spec.id, prompt(__name__, "child_must_report"))

    async def after_turn(self, agent: AgentState) -> None:
        task = self._running_task(agent)
        paused = agent.outcome in ("interrupted", "suspended")
        if task and not paused and not (agent.outcome == "done" and agent.wants_turn):
            silent = f"The child ended without a report. {one_line(agent.last_text, 500)}"
            await self._dispatcher.fail(task, agent.outcome_detail or silent.strip())

    def _running_task(self, agent: AgentState) -> Task | None:
        tasks = self._state.plan.tasks if self._state.plan else ()
        return next(
            (t for t in tasks if t.agent_id == agent.spec.id and t.status == "running"), None
        )
