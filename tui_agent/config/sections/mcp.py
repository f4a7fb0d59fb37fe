"""Which MCP servers are used, and how much of a request their tools may take."""

from typing import Annotated, ClassVar

from msgspec import Meta

from tui_agent.config.sections import Section


class McpSettings(Section, frozen=True):
    table: ClassVar[str] = "mcp"
    harmless: ClassVar[frozenset[str]] = frozenset({"disabled", "schema_budget"})

    other_tools: bool = True  # Also use the servers of Claude Code, Codex and opencode.
    disabled: tuple[str, ...] = ()
    wait: Annotated[float, Meta(ge=0)] = 15  # Seconds, in runs that nobody attends.
    schema_budget: Annotated[int, Meta(ge=0)] = 32_000  # Bytes.
