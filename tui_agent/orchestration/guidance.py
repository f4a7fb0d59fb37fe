"""What the root and the children are told about working together."""

from tui_agent.config.resources import prompt
from tui_agent.domain.agents import AgentSpec


async def guidance(agent: AgentSpec) -> str:
    return "" if agent.kind == "subagent" else prompt(__name__, f"guidance_{agent.kind}")
