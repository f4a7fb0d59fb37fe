"""The text that is being streamed, kept for a client that arrives in the middle of it."""

from dataclasses import dataclass, field

from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import ReplyReceived, ToolFinished, TurnEnded
from tui_agent.domain.events.user_shell import ShellRan
from tui_agent.domain.messages import ToolCall
from tui_agent.domain.signals import Delta, OwnCommandStarted, Retrying, Signal, ToolOutput

OUTPUT_KEPT = 20_000  # Characters from the end of each running call's output.


@dataclass
class AgentOutput:
    """What one agent has streamed that is not stored yet. The dictionaries are by call id."""

    reply: list[str] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)
    own_commands: dict[str, ToolCall] = field(default_factory=dict)


class LiveOutput:
    """The unstored output of one session's agents."""

    def __init__(self) -> None:
        self._agents: dict[str, AgentOutput] = {}

    def of(self, agent_id: str) -> AgentOutput:
        return self._agents.setdefault(agent_id, AgentOutput())

    def hear(self, update: Record | Signal) -> None:
        match event := update.event if isinstance(update, Record) else update:
            case Delta(kind="text"):
                self.of(event.agent_id).reply.append(event.text)
            case Retrying() | ReplyReceived() | TurnEnded():
                self.of(event.agent_id).reply.clear()
            case OwnCommandStarted():
                self.of(event.agent_id).own_commands[event.call.id] = event.call
            case ToolOutput():
                outputs = self.of(event.agent_id).outputs
                text = outputs.get(event.call_id, "") + event.text
                outputs[event.call_id] = text[-OUTPUT_KEPT:]
            case ToolFinished() | ShellRan():
                self.of(event.agent_id).outputs.pop(event.result.call_id, None)
                self.of(event.agent_id).own_commands.pop(event.result.call_id, None)
