"""Using a skill or a command, by the `skill` tool or as `/name`."""

import asyncio
from collections.abc import Collection
from types import MappingProxyType

from tui_agent.agent.hooks import TurnHooks
from tui_agent.agent.notes import tell_changed_passages
from tui_agent.compat.locations import user_path
from tui_agent.compat.roles import role_for
from tui_agent.config.paths import Project
from tui_agent.config.resources import prompt
from tui_agent.config.trust import Trust
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT, AgentSpec
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import TurnEnded
from tui_agent.domain.prefixed_names import SelectsByName, find_named
from tui_agent.domain.signals import Signal
from tui_agent.features.skills.loading import Skill, SkillLoader, skill_index
from tui_agent.permissions.policy import Policy
from tui_agent.store.journal import Journal
from tui_agent.tools.contract import Context, Output, SessionTool
from tui_agent.tools.gate import Gate, scope_of

_GRANTED = "allowed-tools, for this turn"


class SkillRunner(TurnHooks):
    """Lists the skills for the model, loads one, and grants its `allowed-tools` for the turn."""

    def __init__(
        self,
        journal: Journal,
        gate: Gate,
        policy: Policy,
        project: Project,
        skills: SkillLoader,
        trust: Trust,
        roles: Collection[str],
    ) -> None:
        self.skills, self._roles = skills, roles
        self._journal, self._gate, self._policy, self._project = journal, gate, policy, project
        # Settled now, so that not even --trust lets an agent write itself a permission.
        self._trusted = {request for request in skills.trust_requests() if trust.allows(request)}
        journal.subscribe(self._revoke_at_end_of_turn)

    async def section(self, agent: AgentSpec) -> str:
        lines = await self._index(agent)
        return "\n".join([prompt(__name__, "skills"), *lines.values()]) if lines else ""

    async def before_turn(self, agent: AgentState) -> None:
        if agent.spec.id == ROOT or agent.history:
            heading = prompt(__name__, "skills_changed")
            await tell_changed_passages(
                self._journal, agent, heading, await self._index(agent.spec)
            )

    async def after_turn(self, agent: AgentState) -> None:
        if agent.spec.id == ROOT:  # In case the end of the turn could not be stored.
            self.revoke()

    def _revoke_at_end_of_turn(self, update: Record | Signal) -> None:
        """With the event itself, so that no slow or interrupted hook can prolong the grant."""
        event = update.event if isinstance(update, Record) else None
        if isinstance(event, TurnEnded) and event.agent_id == ROOT:
            self.revoke()

    def revoke(self) -> None:
        self._policy.rules.drop(_GRANTED)

    async def load(self, skill: Skill, line: str, agent: AgentSpec) -> str:
        from tui_agent.features.skills.templates import fill_template

        async def run(command: str) -> str:
            output = await self._gate.perform(agent, scope_of(agent), "bash", {"command": command})
            return output.text.strip()

        if agent.id == ROOT and (skill.own or skill.trust_request(self._project) in self._trusted):
            self._policy.add("allow", skill.allowed_tools, _GRANTED)
        if skill.plugin and (skill.own or skill.plugin.root.is_relative_to(user_path("~/.claude"))):
            self._policy.open_for_reading(skill.plugin.root)
        body = await fill_template(skill, line, run, self._journal.state.session_id)
        text = self._with_its_folder(skill, body) if skill.is_skill else body
        role = role_for(skill.delegate, self._roles) if agent.id == ROOT else ""
        return prompt(__name__, "skill_delegated", role=role, body=text) if role else text

    def _with_its_folder(self, skill: Skill, body: str) -> str:
        folder = skill.document.path.parent
        if skill.own or folder.resolve().is_relative_to(self._project.root):
            self._policy.open_for_reading(folder)
        return prompt(__name__, "skill_loaded", name=skill.name, folder=folder, body=body)

    async def _index(self, agent: AgentSpec) -> dict[str, str]:
        offered = any(tool.name == "skill" for tool in self._gate.toolbox.offered_to(agent))
        return skill_index(await asyncio.to_thread(self.skills.scan)) if offered else {}


class SkillArguments(Data, frozen=True):
    name: str
    arguments: str = ""


class SkillTool(SessionTool[SkillArguments], SelectsByName):
    name, arguments = "skill", SkillArguments
    aliases = MappingProxyType({"skill": "name", "args": "arguments"})

    def __init__(self, use: SkillRunner) -> None:
        self._use = use

    async def known_names(self) -> dict[str, Skill]:
        skills = await asyncio.to_thread(self._use.skills.scan)
        return {name: skill for name, skill in skills.items() if skill.for_model}

    async def run(self, arguments: SkillArguments, context: Context) -> Output:
        skills = await self.known_names()
        skill = find_named(arguments.name, skills)
        if skill is None:
            raise Refusal(f"There is no skill {arguments.name!r}. Yours are: {', '.join(skills)}.")
        return Output(await self._use.load(skill, arguments.arguments, context.agent), "loaded")
