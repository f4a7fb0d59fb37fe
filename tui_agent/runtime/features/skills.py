"""Skills and custom commands."""

from collections.abc import Iterator
from functools import partial

from tui_agent.config.paths import Project
from tui_agent.config.sources import Sources
from tui_agent.config.trust import Wish
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.commands.skills import ListSkills, SkillInfo
from tui_agent.domain.commands.slash import SlashInfo, SlashOption, SlashReply
from tui_agent.domain.text import one_line
from tui_agent.extensions.skill_use import SkillTool, SkillUse
from tui_agent.extensions.skills import Recipe, Recipes
from tui_agent.runtime.slash import SlashCommand
from tui_agent.runtime.wiring import Wiring


def install(wiring: Wiring) -> None:
    host = wiring.host
    recipes = Recipes(host.project, host.sources)
    use = SkillUse(wiring.journal, wiring.gate, wiring.policy, host.project, recipes, host.trust)

    async def run(recipe: Recipe, line: str) -> SlashReply:
        try:
            await wiring.router.send(Prompt(await use.load(recipe, line, wiring.state.root.spec)))
        except BaseException:
            use.revoke()
            raise
        return SlashReply()

    def commands() -> Iterator[SlashCommand]:
        for name, recipe in recipes.scan().items():
            hint = one_line(recipe.document.text("argument-hint"))
            if recipe.for_user:
                info = SlashInfo(name, one_line(recipe.description), hint)
                yield SlashCommand(info, partial(run, recipe))

    async def choose(name: str) -> SlashReply:
        if name:
            return SlashReply(draft=f"/{name} ")
        infos = (command.info for command in commands())
        options = (SlashOption(info.name, f"/skills {info.name}", info.summary) for info in infos)
        return SlashReply(options=tuple(options))

    async def listed(_: ListSkills) -> list[SkillInfo]:
        return [SkillInfo(command.info.name, command.info.summary) for command in commands()]

    wiring.router.on(ListSkills, listed)
    wiring.gate.toolbox.add(SkillTool(use))
    wiring.crew.system_prompt.add(use.section, rank=30)
    wiring.crew.hooks.append(use)
    wiring.slash.add_source(commands)
    wiring.slash.add("skills", "Pick a skill or a custom command", choose)


def wishes(project: Project) -> list[Wish]:
    return Recipes(project, Sources()).wishes()
