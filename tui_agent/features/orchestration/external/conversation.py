"""The conversation that another agent keeps for a child, and what it has yet to be told."""

from tui_agent.agent.system_prompt import built_in_instructions
from tui_agent.config.resources import prompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import SITUATION_HEADING
from tui_agent.domain.base import new_id
from tui_agent.domain.events.agent import InputTaken
from tui_agent.domain.events.external import ExternalConversationBegun
from tui_agent.domain.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from tui_agent.features.orchestration.external.tool_server import SERVER_NAME
from tui_agent.store.journal import Journal


class Conversation:
    """Lasts for one turn. What followed the child's last reply counts as not yet heard."""

    def __init__(
        self,
        journal: Journal,
        agent: AgentState,
        title: str,
        begun: ExternalConversationBegun | None,
    ) -> None:
        self._journal, self._agent, self._title, self._begun = journal, agent, title, begun
        replies = (n for n, m in enumerate(agent.history, 1) if isinstance(m, AssistantMessage))
        self._heard = max(replies, default=0)
        self._unrecorded: list[str] = []  # It goes ahead of the history's messages.
        self._was_cut_off = agent.outcome in ("suspended", "failed")
        if self._last_report_was_cut_off():
            self._unrecorded.append(prompt(__name__, "report_cut_off"))

    @property
    def id(self) -> str:
        return self._begun.conversation_id if self._begun else ""

    @property
    def cost(self) -> float:
        return self._agent.known_cost - (self._begun.cost_before if self._begun else 0)

    @property
    def has_news(self) -> bool:
        return bool(self._unrecorded or self._unheard())

    def take_news(self, *, interrupted: bool) -> list[UserMessage]:
        news = [*map(UserMessage, self._unrecorded), *self._unheard()]
        self._unrecorded, self._heard = [], len(self._agent.history)
        return (
            [*news, UserMessage(prompt(__name__, "interrupted"))]
            if interrupted or not news
            else news
        )

    def add_result(self, call: ToolCall, text: str) -> None:
        """Keep, for the next prompt, an outcome that could not go in the answer to the call."""
        self._unrecorded.append(f"About your call {call.name} ({call.subject}): {text}")

    async def note_resumed(self) -> None:
        if self._was_cut_off:
            self._was_cut_off = False
            await self._journal.record(self._note("resumed"))

    async def begin(self, conversation_id: str) -> None:
        """Start afresh, so that the agent is told everything that the child was ever told."""
        agent = self._agent
        notes = [self._note("restarted")] if self._begun else []
        self._begun = ExternalConversationBegun(agent.spec.id, conversation_id, agent.known_cost)
        self._heard, self._was_cut_off = 0, False
        # Most agents take no system prompt. The situation is that of our own commands.
        guidance = agent.system.removeprefix(built_in_instructions()).partition(SITUATION_HEADING)
        self._unrecorded[:0] = [
            prompt(__name__, "introduction", server=SERVER_NAME),
            guidance[0].strip(),
        ]
        await self._journal.record(self._begun, *notes)

    def _last_report_was_cut_off(self) -> bool:
        """The agent was told that its report had arrived, and so would not send it again."""
        match self._agent.history[max(self._heard - 1, 0) :]:
            case [AssistantMessage(calls=[ToolCall(name="report")]), ToolResult() as result, *_]:
                return result.status in ("interrupted", "unknown")
        return False

    def _unheard(self) -> list[UserMessage]:
        return [m for m in self._agent.history[self._heard :] if isinstance(m, UserMessage)]

    def _note(self, name: str) -> InputTaken:
        message = UserMessage(prompt(__name__, name, title=self._title), "runtime", topic="")
        return InputTaken(self._agent.spec.id, new_id(), message)
