"""`/mcp`: look at the servers, and add, remove, switch or sign in to one."""

import asyncio
import re
import shlex

from tui_agent.compat.claude_settings import variables
from tui_agent.domain.base import Json
from tui_agent.domain.commands.slash import SlashOption, SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.signals import Notice
from tui_agent.domain.text import code_span, fenced, one_line
from tui_agent.domain.typed_lines import split_first_word
from tui_agent.features.core.trust import report_skipped
from tui_agent.features.mcp.browser import open_page
from tui_agent.features.mcp.definition import read_definition
from tui_agent.features.mcp.discovery import DiscoveredServer, user_file
from tui_agent.features.mcp.saving import save_disabled, save_entry
from tui_agent.features.mcp.server import McpServer
from tui_agent.features.mcp.servers import ServerPool
from tui_agent.features.mcp.shared_servers import load_servers
from tui_agent.session.context import SessionContext

_HINT = (
    "[NAME | add NAME COMMAND-OR-URL | remove|enable|disable|reconnect|login|logout NAME | reload]"
)


def add_mcp_command(session: SessionContext, servers: ServerPool) -> None:
    session.slash.add("mcp", "Show and manage MCP servers", _Command(session, servers).run, _HINT)


class _Command:
    def __init__(self, session: SessionContext, servers: ServerPool) -> None:
        self._session, self._servers = session, servers

    async def run(self, line: str) -> SlashReply:
        verb, rest = split_first_word(line)
        actions = {
            "show": self._show,
            "remove": self._remove,
            "enable": self._enable,
            "disable": self._disable,
            "reconnect": self._reconnect,
            "login": self._log_in,
            "logout": self._log_out,
        }
        if verb == "reload":
            await load_servers(self._session.runtime, self._servers)
            report_skipped(self._session)
        if verb in ("", "list", "reload"):
            return self._overview()
        if verb == "add":
            return await self._add(rest)
        if verb in actions and rest:
            return await actions[verb](self._servers.named(rest))
        if server := self._servers.get(line):
            return await self._show(server)
        raise Refusal(f"There is no MCP server named {line!r}. Usage: /mcp {_HINT}")

    def _overview(self) -> SlashReply:
        options = tuple(
            SlashOption(one_line(each.name), f"/mcp show {each.name}", one_line(each.summary, 200))
            for each in self._servers
        )
        nothing = "No MCP server is configured. Add one with `/mcp add NAME COMMAND-OR-URL`."
        return SlashReply("" if options else nothing, options)

    async def _show(self, server: McpServer) -> SlashReply:
        origin = (
            f"From {code_span(str(server.found.file))}" if server.found.file else "For this run"
        )
        verbs = ["enable"] if server.status == "disabled" else ["reconnect", "disable"]
        if server.definition.url:
            verbs += {"needs-auth": ["login"], "connected": ["logout"]}.get(server.status, [])
        options = [SlashOption(verb.capitalize(), f"/mcp {verb} {server.name}") for verb in verbs]
        description = fenced(server.description, "text")
        text = f"{origin}, over {server.definition.transport}.\n\n{description}"
        return SlashReply(text, () if server.found.withheld else tuple(options))

    async def _add(self, line: str) -> SlashReply:
        name, entry = _read_entry(line)
        definition = read_definition(name, entry)
        self._servers.require_free(name)
        save_entry(name, entry)
        runtime = self._session.runtime
        found = DiscoveredServer(
            definition, user_file(), variables=variables(runtime.project, runtime.trust)
        )
        return await self._outcome(self._servers.add(found))

    async def _remove(self, server: McpServer) -> SlashReply:
        file = server.found.file
        if file not in (None, user_file()):
            raise Refusal(f"{server.name} is defined in {file}. Use /mcp disable {server.name}.")
        if file:
            save_entry(server.name, None)
        await self._servers.remove(server)
        return SlashReply(f"{code_span(server.name)} is removed.")

    async def _enable(self, server: McpServer) -> SlashReply:
        server.start()
        save_disabled(server.name, disabled=False)
        return await self._outcome(server)

    async def _disable(self, server: McpServer) -> SlashReply:
        save_disabled(server.name, disabled=True)
        await server.stop()
        return await self._outcome(server)

    async def _reconnect(self, server: McpServer) -> SlashReply:
        server.start()
        return await self._outcome(server)

    async def _log_in(self, server: McpServer) -> SlashReply:
        """Replies as soon as there is a link. The login goes on in the background."""
        session, link = self._session, asyncio.Future[str]()

        async def show(url: str) -> None:
            link.set_result(url)
            open_page(url)
            if not session.inbox.attended:  # A script prints the reply only at its end.
                session.journal.signal(Notice(f"Open {url} to sign in.", "warning"))

        async def log_in() -> None:
            try:
                await server.log_in(show)
            except Refusal as refusal:
                if link.done():
                    raise Refusal(f"The login to {server.name} failed. {refusal}") from None
                link.set_exception(refusal)
            else:
                await server.settled()
                session.journal.signal(Notice(f"{server.name}: {server.summary}"))

        session.background.spawn(log_in(), daemon=session.inbox.attended)
        return SlashReply(
            f"Sign in within five minutes, in a browser on this machine: {await link}"
        )

    async def _log_out(self, server: McpServer) -> SlashReply:
        await server.log_out()
        return await self._outcome(server)

    async def _outcome(self, server: McpServer) -> SlashReply:
        await server.settled()
        return SlashReply(code_span(one_line(f"{server.name}: {server.summary}", 400)))


def _read_entry(line: str) -> tuple[str, Json]:
    """`NAME URL ["Header: value"…]`, or `NAME [VARIABLE=value…] COMMAND [ARGUMENT…]`."""
    try:
        name, first, *rest = shlex.split(line)
    except ValueError:
        raise Refusal("Write /mcp add NAME COMMAND-OR-URL, with every quote closed.") from None
    if re.match("https?://", first):
        if not all(":" in header for header in rest):
            raise Refusal('After the address come only headers, each written "Name: value".')
        headers = dict(re.split(r":\s*", header, maxsplit=1) for header in rest)
        return name, {"url": first} | ({"headers": headers} if headers else {})
    words, env = [first, *rest], dict[str, str]()
    while words and (words[0] == "--" or re.match(r"\w+=", words[0])):
        variable, _, value = words.pop(0).partition("=")
        env |= {} if variable == "--" else {variable: value}
    command, *args = words or [""]
    return name, {"command": command, "args": args} | ({"env": env} if env else {})
