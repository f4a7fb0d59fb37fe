"""Reading who is to compete for a task, from `/candidates` or from the `candidate` tool."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from tui_agent.domain.agents import Role
from tui_agent.domain.contests import Entrant
from tui_agent.domain.errors import Refusal
from tui_agent.domain.prefixed_names import find_named, resolve_name
from tui_agent.domain.tasks import Task
from tui_agent.providers.models import Models


class EntrantReader:
    def __init__(self, roles: Mapping[str, Role], models: Models) -> None:
        self._roles, self._models = roles, models

    def split(self, words: Sequence[str]) -> tuple[list[str], list[str]]:
        """The roles and the angles in `ROLE ROLE [-- ANGLE | ANGLE]` or in `ANGLE | ANGLE`."""
        text = " ".join(words)
        before, dashes, after = text.partition(" -- ")
        names = before.replace(",", " ").split()
        if "|" not in text and not dashes:
            return names, [] if names else ["", ""]
        # An angle may itself hold two dashes, as in `git log -- src`.
        if dashes and len(names) > 1 and all(map(self._is_known, names)):
            return names, after.split("|")
        angles = [angle.strip() for angle in text.split("|")]
        # `claude | codex` can only mean the agents, whereas `reviewer | researcher` are angles.
        named = (self._role(angle) for angle in angles)
        if all(map(self._is_known, angles)) and any(role and role.agent for role in named):
            return angles, []
        return [], angles

    def entrants(self, task: Task, names: Sequence[str], angles: Sequence[str]) -> list[Entrant]:
        """Each of `names` is a role or a model."""
        if names and angles and len(names) != len(angles):
            raise Refusal(
                f"Give as many angles as roles, or none. The roles number {len(names)}, "
                f"and the angles {len(angles)}."
            )
        pairs = zip_longest(names, angles, fillvalue="")
        return [self._entrant(task, name.strip(), angle.strip()) for name, angle in pairs]

    def _entrant(self, task: Task, name: str, angle: str) -> Entrant:
        if not name:
            return Entrant(angle)
        if role := resolve_name(name, self._roles):
            return Entrant(angle, role)
        if not self._is_known(name):
            raise Refusal(
                f"There is no role or model {name!r}. The roles: {', '.join(self._roles)}. "
                "Write a model as PROVIDER/ID. To give angles instead, put | between 2 or 3."
            )
        model, own = self._models.full_name(name), self._role(task.role)
        self._models.provider(model)
        return Entrant(angle, "general" if own and own.agent else "", model)

    def _role(self, name: str) -> Role | None:
        return find_named(name, self._roles)

    def _is_known(self, name: str) -> bool:
        return self._role(name) is not None or "/" in self._models.full_name(name)
