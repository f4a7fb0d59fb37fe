"""Permission rules, the mode that a session starts in, and the sandbox."""

from typing import ClassVar, Literal

from tui_agent.config.sections import Section


class PermissionSettings(Section, frozen=True):
    table: ClassVar[str] = "permissions"
    harmless: ClassVar[frozenset[str]] = frozenset({"ask", "deny"})

    mode: str = ""  # Empty: as in Claude Code's settings, or else `default`.
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class SandboxSettings(Section, frozen=True):
    table: ClassVar[str] = "sandbox"
    harmless: ClassVar[frozenset[str]] = frozenset({"hidden"})

    mode: Literal["auto", "on", "off"] = "auto"
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
