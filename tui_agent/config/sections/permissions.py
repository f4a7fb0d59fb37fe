"""Permission rules and the mode that a session starts in."""

from typing import ClassVar

from tui_agent.config.sections import Section


class PermissionSettings(Section, frozen=True):
    table: ClassVar[str] = "permissions"
    harmless: ClassVar[frozenset[str]] = frozenset({"ask", "deny"})

    mode: str = "default"
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
