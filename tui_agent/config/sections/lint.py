"""Commands that check a file after an agent changes it."""

from typing import Annotated, ClassVar

from msgspec import Meta, field

from tui_agent.config.sections import Section


class LintSettings(Section, frozen=True):
    table: ClassVar[str] = "lint"

    commands: dict[str, str] = field(default_factory=dict)  # By file pattern.
    timeout: Annotated[float, Meta(gt=0)] = 30
