"""Installs `/grep`, and the commands that find definitions and references."""

from tui_agent.domain.commands.navigation import FindDefinitions, FindReferences
from tui_agent.domain.commands.slash import SlashReply
from tui_agent.domain.locations import Locations, OpenEarly, PreciseSource, SymbolQuery, Wanted
from tui_agent.session.context import SessionContext


def install(session: SessionContext, precise: PreciseSource | None = None) -> None:
    async def find(wanted: Wanted, query: SymbolQuery, early: OpenEarly | None = None) -> Locations:
        from tui_agent.features.navigation.sources import best_answer

        return await best_answer(wanted, query, precise, early)

    async def grep(argument: str) -> SlashReply:
        from tui_agent.features.navigation.grep import grep_reply

        return await grep_reply(session, argument)

    session.slash.add("grep", "Search the project's files", grep, "TEXT [-- FILES]")
    session.router.on(
        FindDefinitions, lambda asked: find("definitions", asked.query, asked.open_early)
    )
    session.router.on(FindReferences, lambda asked: find("references", asked.query))
