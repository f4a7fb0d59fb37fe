"""Bringing an agent up to date without touching its prompt's prefix."""

from collections.abc import Iterator, Sequence

from tui_agent.agent.crew import told
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.events import Event
from tui_agent.domain.messages import UserMessage
from tui_agent.store.journal import Journal


async def tell_unheard(
    journal: Journal, agent: AgentState, heading: str, passages: Sequence[str]
) -> None:
    """What the agent has heard is read from its context, so a summary or a rewind resets it."""
    missing = [passage for passage in passages if passage not in agent.system]

    def note() -> Iterator[Event]:
        messages = [*agent.history, *(queued.message for queued in agent.queue.values())]
        notes = [m.text for m in messages if isinstance(m, UserMessage) and m.source == "runtime"]
        if unheard := [each for each in missing if not any(each in text for text in notes)]:
            yield told(agent.spec.id, "\n".join([heading, *unheard]), "note")

    if missing:
        await journal.decide(lambda _: note())
