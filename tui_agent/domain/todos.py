"""An agent's own checklist."""

from typing import Literal

from tui_agent.domain.base import Data


class Todo(Data, frozen=True):
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"
