"""Events of an agent's checklist."""

from tui_agent.domain.events import AgentEvent
from tui_agent.domain.todos import Todo


class TodosWritten(AgentEvent, frozen=True):
    todos: tuple[Todo, ...]
