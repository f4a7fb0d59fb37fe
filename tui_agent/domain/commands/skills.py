"""Skills and custom commands, as surfaces see them."""

from tui_agent.domain.base import Data
from tui_agent.domain.commands import Command


class SkillInfo(Data, frozen=True):
    name: str
    description: str


class ListSkills(Command[list[SkillInfo]], frozen=True):
    pass
