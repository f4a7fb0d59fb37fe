"""One agent's events, folded."""

from dataclasses import dataclass, field

from tui_agent.domain.agents import AgentSpec, Input, Outcome
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import (
    InputQueued,
    InputTaken,
    InputWithdrawn,
    ReplyReceived,
    ToolFinished,
    ToolStarted,
    TurnEnded,
    TurnStarted,
)
from tui_agent.domain.messages import Message, ToolCall, Usage


@dataclass
class AgentState:
    """`history` is the model's view. The whole transcript stays in the log."""

    spec: AgentSpec
    system: str
    history: list[Message] = field(default_factory=list)
    queue: dict[str, Input] = field(default_factory=dict)
    open_calls: dict[str, ToolCall] = field(default_factory=dict)
    started_calls: set[str] = field(default_factory=set)
    usage: Usage = field(default_factory=Usage)
    requests: int = 0
    context_tokens: int = 0
    last_text: str = ""
    turn_started_at: float | None = None
    seconds_worked: float = 0.0
    outcome: Outcome | None = None  # Of the last turn that ended.
    outcome_detail: str = ""

    @property
    def busy(self) -> bool:
        return self.turn_started_at is not None

    @property
    def wants_turn(self) -> bool:
        return any(queued.delivery != "note" for queued in self.queue.values())

    def apply(self, record: Record) -> None:
        match event := record.event:
            case InputQueued():
                self.queue[event.input.id] = event.input
            case InputTaken():
                self.queue.pop(event.input_id, None)
                self.history.append(event.message)
            case InputWithdrawn():
                self.queue.pop(event.input_id, None)
            case TurnStarted():
                self.turn_started_at, self.last_text = record.at, ""
            case TurnEnded():
                self.seconds_worked += record.at - (self.turn_started_at or record.at)
                self.turn_started_at = None
                self.outcome, self.outcome_detail = event.outcome, event.detail
            case ReplyReceived():
                self._add_reply(event)
            case ToolStarted():
                self.started_calls.add(event.call_id)
            case ToolFinished():
                self.open_calls.pop(event.result.call_id, None)
                self.started_calls.discard(event.result.call_id)
                self.history.append(event.result)

    def _add_reply(self, reply: ReplyReceived) -> None:
        self.history.append(reply.message)
        self.open_calls.update((call.id, call) for call in reply.message.calls)
        self.usage += reply.usage
        self.requests += 1
        self.context_tokens = reply.usage.prompt + reply.usage.output or self.context_tokens
        self.last_text = reply.message.text or self.last_text
