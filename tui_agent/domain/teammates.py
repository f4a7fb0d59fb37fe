"""A named child that outlasts its tasks."""

from tui_agent.domain.base import Data


class Teammate(Data, frozen=True):
    """Between tasks it is the agent called `name`, which only reads.

    Each task that it claims gets an agent and a workspace like any other, and the conversation
    is carried there and back. So a task, its agent and its workspace always belong together.
    """

    name: str
    role: str = "general"
    needs_approval: bool = False  # Of its plan for each task, before it may write.
    task_id: str = ""
    retired: bool = False
