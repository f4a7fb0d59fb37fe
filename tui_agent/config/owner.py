"""The mark that this process leaves on each program it starts, to find them after a crash."""

from tui_agent.domain.base import new_id

OWNER_VARIABLE = "TUI_AGENT_OWNER"
OWNER_MARK = new_id(16)
