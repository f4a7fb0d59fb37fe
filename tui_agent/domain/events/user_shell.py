"""The user ran a command beside the conversation."""

from tui_agent.domain.events import AgentEvent
from tui_agent.domain.messages import ToolCall, ToolResult


class ShellRan(AgentEvent, frozen=True):
    call: ToolCall
    result: ToolResult
