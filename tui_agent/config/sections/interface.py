"""How the terminal interface looks and behaves."""

from typing import ClassVar, Literal

from tui_agent.config.sections import Section


class InterfaceSettings(Section, frozen=True):
    """No key is harmless: a project's choice of keymap could turn a habit into a yes."""

    table: ClassVar[str] = "interface"

    theme: str = "dark"
    keymap: str = "default"
    alert: Literal["bell", "desktop", "off"] = "bell"
    mouse: bool = True
    animation: bool = True
