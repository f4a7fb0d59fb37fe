"""Commands for long-term memory."""

from tui_agent.domain.commands import Command
from tui_agent.domain.memory import Memory


class ListMemories(Command[list[Memory]], frozen=True):
    """Every entry, by kind and importance; or those that match `query`, the best first."""

    query: str = ""
