"""Making any stored history one that a provider accepts."""

from collections.abc import Iterator, Sequence

from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.events.agent import ToolFinished
from tui_agent.domain.messages import AssistantMessage, Message, ToolResult

_NEVER_RAN = "Not run: the turn ended before this call began."
_CUT_SHORT = "Interrupted while it ran. It may have done part of its work."
_UNKNOWN = (
    "The program stopped while this call ran, so its outcome is unknown. "
    "Check what it did before repeating it."
)


def settle_open_calls(agent: AgentState, *, crashed: bool = False) -> Iterator[ToolFinished]:
    """A result for each call that will get none from its tool."""
    for call_id in agent.open_calls:
        if call_id not in agent.started_calls:
            result = ToolResult(call_id, _NEVER_RAN, "interrupted", summary="not run")
        elif crashed:
            result = ToolResult(call_id, _UNKNOWN, "unknown", summary="outcome unknown")
        else:
            result = ToolResult(call_id, _CUT_SHORT, "interrupted", summary="interrupted")
        yield ToolFinished(agent.spec.id, result)


def repaired(history: Sequence[Message]) -> list[Message]:
    """Each call is followed at once by one result. Stray results and empty replies are dropped."""
    messages: list[Message] = []
    results: dict[str, ToolResult] = {}
    for message in reversed(history):
        if isinstance(message, ToolResult):
            results[message.call_id] = message
        elif not isinstance(message, AssistantMessage):
            messages.append(message)
        elif (calls := message.calls) or message.text.strip():
            for call in reversed(calls):
                messages.append(results.get(call.id) or ToolResult(call.id, _UNKNOWN, "unknown"))
            messages.append(message)
            results = {}
    return messages[::-1]
