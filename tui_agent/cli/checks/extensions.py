"""Checks trust, and reads the files that a session would, so that `doctor` lists them."""

from pathlib import Path

from tui_agent.cli.checks import Finding
from tui_agent.compat.imported_rules import ImportedRules
from tui_agent.compat.unsupported import note_unread
from tui_agent.config.sections.instructions import InstructionSettings
from tui_agent.config.settings import user_settings_file
from tui_agent.features.hooks.definitions import find_hooks
from tui_agent.features.instructions.character import character_section, operator_section
from tui_agent.features.instructions.loading import InstructionLoader
from tui_agent.features.orchestration.plan.roles import file_roles
from tui_agent.features.skills.loading import SkillLoader
from tui_agent.features.trust_requests import all_trust_requests
from tui_agent.session.runtime_context import RuntimeContext


async def check(context: RuntimeContext) -> list[Finding]:
    _read_files(context)
    trust_requests = all_trust_requests(context.project)
    withheld = [request for request in trust_requests if not context.trust.allows(request)]
    waiting = {str(context.project.root / request.file) for request in withheld}
    for file in list(context.sources):
        if file.loaded and file.path in waiting:
            note = "; ".join(filter(None, (file.note, "some of this file waits for trust")))
            context.sources.loaded(file.kind, Path(file.path), note)
    if not withheld:
        return [Finding("trust", "ok", "all is trusted" if trust_requests else "nothing needs it")]
    return [
        Finding("trust", "warning", f"Withheld until `tui-agent trust`: {each.text} ({each.file})")
        for each in withheld
    ]


def _read_files(context: RuntimeContext) -> None:
    project, sources, settings = (
        context.project,
        context.sources,
        context.settings[InstructionSettings],
    )
    for path in (user_settings_file(), project.settings_file):
        if path.exists():
            sources.loaded("settings", path)
    operator_section(sources)
    instructions = InstructionLoader(project, sources, context.trust, settings.max_characters)
    instructions.list_nested()
    instructions.standing()
    character_section(settings, sources)
    SkillLoader(project, sources).scan()
    file_roles(context)
    ImportedRules.read(project, sources)
    find_hooks(project, sources)
    note_unread(project, sources)
