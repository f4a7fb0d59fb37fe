"""How much of the instruction files an agent is given, and where the character folder is."""

from typing import Annotated, ClassVar

from msgspec import Meta

from tui_agent.config.sections import Section


class InstructionSettings(Section, frozen=True):
    table: ClassVar[str] = "instructions"

    max_characters: Annotated[int, Meta(ge=1000)] = 64_000
    character: str = "character"  # Relative to the configuration folder.
