"""What is remembered, and which model decides it."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from tui_agent.config.sections import Section


class MemorySettings(Section, frozen=True):
    table: ClassVar[str] = "memory"

    enabled: bool = True
    model: str = ""
    extract: Literal["auto", "always", "never"] = "auto"
    extract_in_print: bool = False
    recall_tokens: Annotated[int, Meta(ge=0, le=20_000)] = 600
