"""Instruction files, the operator's instructions, the character folder, and `/init`."""

import asyncio

from tui_agent.config.paths import Project
from tui_agent.config.resources import prompt
from tui_agent.config.sections.instructions import InstructionSettings
from tui_agent.config.sources import LoadedFiles
from tui_agent.config.trust import Trust, TrustRequest
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.commands.slash import SlashReply
from tui_agent.features.instructions.character import (
    character_folder,
    character_section,
    operator_section,
)
from tui_agent.features.instructions.delivery import InstructionDelivery
from tui_agent.features.instructions.loading import InstructionLoader
from tui_agent.session.context import SessionContext


def install(session: SessionContext) -> InstructionDelivery:
    runtime, system_prompt = session.runtime, session.agents.system_prompt
    settings = runtime.settings[InstructionSettings]
    instructions = InstructionLoader(
        runtime.project, runtime.sources, runtime.trust, settings.max_characters
    )
    delivery = InstructionDelivery(session.journal, runtime.project, instructions)

    async def operator(_: AgentSpec) -> str:
        return await asyncio.to_thread(operator_section, runtime.sources)

    async def character(agent: AgentSpec) -> str:
        if agent.kind != "root":
            return ""
        return await asyncio.to_thread(character_section, settings, runtime.sources)

    async def draft(extra: str) -> SlashReply:
        await session.router.send(Prompt(f"{prompt(__name__, 'init')}\n{extra}".strip()))
        return SlashReply()

    system_prompt.add(operator, rank=0)
    system_prompt.add(delivery.section, rank=40)
    system_prompt.add(character, rank=45)
    session.policy.open_for_reading(character_folder(settings))
    session.slash.add("init", "Draft an AGENTS.md for this repository", draft, "[INSTRUCTIONS]")
    return delivery


def trust_requests(project: Project) -> list[TrustRequest]:
    instructions = InstructionLoader(project, LoadedFiles(), Trust(project, everything=True), 0)
    instructions.standing()
    return list(instructions.trust_requests)
