"""The `/lsp` command."""

import asyncio

from tui_agent.domain.commands.slash import SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.features.language_servers.pool import ServerPool
from tui_agent.features.language_servers.status import NO_SOURCES, OFF, statuses
from tui_agent.features.language_servers.trust import REQUEST
from tui_agent.session.context import SessionContext


async def run_lsp_command(session: SessionContext, pool: ServerPool, argument: str) -> SlashReply:
    if argument not in ("", "allow", "restart"):
        raise Refusal("Write /lsp, /lsp allow or /lsp restart.")
    if not pool.catalogue.enabled:
        return SlashReply(OFF)
    if argument == "allow":
        session.runtime.trust.answer([REQUEST], trusted=True)
    elif argument == "restart":
        await pool.stop_all()
    workspace = session.runtime.repository.root
    found = await asyncio.to_thread(statuses, pool, workspace, "/lsp allow")
    text = "\n".join(f"{each.name}: {each.detail}".replace("`", "") for each in found)
    return SlashReply.verbatim(text or NO_SOURCES)
