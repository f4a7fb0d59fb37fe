"""The state of one agent, built by applying its events in order."""

from msgspec import Struct, field
from msgspec.structs import replace

from tui_agent.domain.agents import AgentSpec, Input, Outcome
from tui_agent.domain.events import Event, Record
from tui_agent.domain.events.agent import (
    InputQueued,
    InputTaken,
    InputWithdrawn,
    ReplyReceived,
    RoleReplaced,
    ToolFinished,
    ToolStarted,
    TurnEnded,
    TurnStarted,
)
from tui_agent.domain.events.context import (
    ContextReduced,
    HistoryRestored,
    SituationStated,
    ToolsOffered,
    UsageCharged,
)
from tui_agent.domain.events.todos import TodosWritten
from tui_agent.domain.messages import Message, ToolCall, Usage, UserMessage
from tui_agent.domain.todos import Todo
from tui_agent.domain.tokens import history_tokens, message_tokens


class AgentState(Struct):
    """The current state of one agent.

    `history` is what the model sees; the whole transcript stays in the log.
    """

    spec: AgentSpec
    system: str
    history: list[Message] = field(default_factory=list)
    queue: dict[str, Input] = field(default_factory=dict)
    open_calls: dict[str, ToolCall] = field(default_factory=dict)
    started_calls: set[str] = field(default_factory=set)
    usage: Usage = field(default_factory=Usage)
    known_cost: float = 0.0  # Unlike `usage.cost`, it survives a request without a price.
    requests: int = 0
    context_tokens: int = 0  # As the provider last counted it.
    history_tokens: int = 0  # Our estimate, kept up so that no request has to go over the history.
    history_tokens_counted: int = 0  # The part of that which `context_tokens` covers.
    tools_digest: str = ""
    cache_breaks: int = 0
    todos: tuple[Todo, ...] = ()
    last_text: str = ""
    stop_reason: str = ""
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

    @property
    def has_user_input(self) -> bool:
        return any(queued.message.source == "user" for queued in self.queue.values())

    @property
    def prompts(self) -> list[str]:
        """What the user has written in `history`, the earliest first."""
        return [m.text for m in self.history if isinstance(m, UserMessage) and m.source == "user"]

    def apply(self, record: Record) -> None:
        match event := record.event:
            case InputQueued(input=queued) if queued.origin and queued.origin.urgent:
                self.queue = {queued.id: queued} | self.queue
            case InputQueued():
                self.queue[event.input.id] = event.input
            case InputTaken():
                self.queue.pop(event.input_id, None)
                self._append(event.message)
            case InputWithdrawn():
                self.queue.pop(event.input_id, None)
            case TurnStarted():
                self.turn_started_at, self.last_text, self.stop_reason = record.at, "", ""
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
                self._append(event.result)
            case _:
                self._apply_to_context(event)

    def _apply_to_context(self, event: Event) -> None:
        match event:
            case ContextReduced():
                self.history[event.start : event.end] = event.messages
                self._recount(event.size_after)
                self.cache_breaks += event.layers != ("offload",)
            case HistoryRestored():
                self.history = list(event.history)
                self._recount(0)
            case RoleReplaced():
                self.spec = replace(self.spec, role=event.role)
                self.system = event.system or self.system
            case SituationStated():
                self.system += f"\n\n{event.text}"
            case ToolsOffered():
                self.tools_digest = event.digest
                self.cache_breaks += event.breaks_cache
            case UsageCharged():
                self._charge(event.usage)
            case TodosWritten():
                self.todos = event.todos

    def _append(self, message: Message) -> None:
        self.history.append(message)
        self.history_tokens += message_tokens(message)

    def _recount(self, context_tokens: int) -> None:
        self.history_tokens = self.history_tokens_counted = history_tokens(self.history)
        self.context_tokens = context_tokens

    def _charge(self, usage: Usage) -> None:
        self.usage += usage
        self.known_cost += usage.cost or 0
        self.requests += 1

    def _add_reply(self, reply: ReplyReceived) -> None:
        self._append(reply.message)
        for call in (calls := reply.message.calls):
            self.open_calls[call.id] = call
        self._charge(reply.usage)
        if prompt := reply.usage.prompt:
            self.context_tokens = prompt + reply.usage.output
            self.history_tokens_counted = self.history_tokens
        continued = self.last_text if self.stop_reason == "max_tokens" else ""
        self.last_text = continued + reply.message.text or self.last_text
        self.stop_reason = "tool_use" if calls else reply.stop_reason
