"""The protocol's methods. Each one finds or opens a session, and hands the work to it."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from acp import PROTOCOL_VERSION, Agent, Client, RequestError, run_agent, schema

from tui_agent import __version__
from tui_agent.acp.editor_session import EditorSession
from tui_agent.acp.outbox import Outbox
from tui_agent.acp.prompts import Block
from tui_agent.acp.transport import LineTransport
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError, Refusal
from tui_agent.runtime.queries import SessionQueries
from tui_agent.runtime.runtime import Runtime

# It takes a folder, more folders to work in, and MCP servers as the JSON of `--mcp-config`.
RuntimeFactory = Callable[[Path, Sequence[str], Sequence[str]], Runtime]
McpServer = schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio

_AUTH_REQUIRED, _NOT_FOUND, _INVALID_PARAMS, _FAILED = -32000, -32002, -32602, -32603
_CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
    mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(),
        resume=schema.SessionResumeCapabilities(),
        close=schema.SessionCloseCapabilities(),
        additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
    ),
)

P = ParamSpec("P")
R = TypeVar("R")


def _refusals_as_errors(
    method: Callable[P, Coroutine[Any, Any, R]],
) -> Callable[P, Coroutine[Any, Any, R]]:
    """The reason goes into the error's message, since that is the part which editors show."""

    @wraps(method)
    async def answer(*arguments: P.args, **named: P.kwargs) -> R:
        try:
            return await method(*arguments, **named)
        except Refusal as refusal:
            code = _INVALID_PARAMS if isinstance(refusal, ConfigError) else _FAILED
            raise RequestError(code, str(refusal)) from None

    return answer


class EditorAgent:
    """Each session has a runtime of its own, since its folder and MCP servers are its own too."""

    _client: Client

    def __init__(self, new_runtime: RuntimeFactory) -> None:
        self._new_runtime = new_runtime
        self._sessions: dict[str, EditorSession] = {}
        self._shows_notices = False

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            await run_agent(cast(Agent, self), LineTransport(reader, writer))
        finally:
            await asyncio.gather(*map(self.close_session, list(self._sessions)))

    def on_connect(self, client: Client) -> None:
        self._client = client

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        declared = client_capabilities and client_capabilities.session
        self._shows_notices = bool(declared and declared.notices)
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=_CAPABILITIES,
            agent_info=schema.Implementation(name="tui-agent", version=__version__),
            auth_methods=[],
        )

    @_refusals_as_errors
    async def new_session(self, **request: Any) -> schema.NewSessionResponse:
        request["session_id"] = None
        opened = await self._open(**request, replay=False)
        return schema.NewSessionResponse(session_id=opened.id, **opened.settings.announcement())

    @_refusals_as_errors
    async def load_session(self, **request: Any) -> schema.LoadSessionResponse:
        opened = await self._open(**request, replay=True)
        return schema.LoadSessionResponse(**opened.settings.announcement())

    @_refusals_as_errors
    async def resume_session(self, **request: Any) -> schema.ResumeSessionResponse:
        opened = await self._open(**request, replay=False)
        return schema.ResumeSessionResponse(**opened.settings.announcement())

    async def close_session(self, session_id: str, **_: Any) -> None:
        if opened := self._sessions.pop(session_id, None):
            await opened.close()

    @_refusals_as_errors
    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        """Without a folder, it lists the projects of the open sessions, or else the current one."""
        in_use = {opened.runtime.project.root for opened in self._sessions.values()}
        rows = []
        for folder in [_folder(cwd)] if cwd else in_use or [Path.cwd()]:
            async with self._new_runtime(folder, (), ()) as runtime:
                rows += await SessionQueries(runtime).listed()
        sessions = [
            schema.SessionInfo(
                session_id=row.session_id,
                cwd=cwd or row.cwd,
                title=row.title,
                updated_at=datetime.fromtimestamp(row.updated_at, UTC).isoformat(),
            )
            for row in sorted(rows, key=lambda row: -row.updated_at)
            if not cwd or Path(row.cwd) == _folder(cwd)
        ]
        return schema.ListSessionsResponse(sessions=sessions)

    @_refusals_as_errors
    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        return schema.PromptResponse(stop_reason=await self._session(session_id).prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if opened := self._sessions.get(session_id):
            await opened.cancel()

    @_refusals_as_errors
    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        await self._session(session_id).settings.change("mode", mode_id)

    @_refusals_as_errors
    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        settings = self._session(session_id).settings
        await settings.change(config_id, str(value))
        return schema.SetSessionConfigOptionResponse(config_options=settings.options())

    def _session(self, session_id: str) -> EditorSession:
        if session_id not in self._sessions:
            raise RequestError(_NOT_FOUND, f"The session {session_id!r} is not open. Load it.")
        return self._sessions[session_id]

    async def _open(
        self,
        *,
        session_id: str | None,
        cwd: str,
        additional_directories: list[str] | None,
        mcp_servers: list[McpServer] | None,
        config_options: list[schema.InitialSessionConfigOption2] | None,
        replay: bool,
        **_: Any,
    ) -> EditorSession:
        folders = [str(_folder(each)) for each in additional_directories or ()]
        servers = json.dumps({"mcpServers": dict(map(_server_entry, mcp_servers or ()))})
        async with AsyncExitStack() as cleanup:
            runtime = self._new_runtime(_folder(cwd), folders, [servers])
            await cleanup.enter_async_context(runtime)
            if session_id is None:
                await _require_model(runtime)
                session = await runtime.new_session()
            elif session_id in await SessionQueries(runtime).ids():
                await self.close_session(session_id)  # It may now have other MCP servers.
                session = await runtime.resume(session_id)
            else:
                raise RequestError(_NOT_FOUND, f"{cwd} has no session {session_id!r}.")
            outbox = Outbox(self._client, session.id, notices=self._shows_notices)
            opened = EditorSession(runtime, session, outbox, cleanup.pop_all())
            cleanup.push_async_callback(opened.close)
            for option in config_options or ():
                await opened.settings.change(option.config_id, str(option.value))
            await opened.start(replay=replay)
            cleanup.pop_all()
        self._sessions[opened.id] = opened
        return opened


def _folder(path: str) -> Path:
    if not Path(path).is_absolute() or not Path(path).is_dir():
        raise ConfigError(f"{path!r} is not the absolute path of a folder.")
    return Path(path).resolve()


async def _require_model(runtime: Runtime) -> None:
    try:
        await runtime.warm_up(runtime.default_model)
    except ConfigError as problem:
        advice = (
            "An editor may not pass on your shell's variables. To store a key for it, run "
            "`tui-agent` in a terminal and use /connect."
        )
        raise RequestError(_AUTH_REQUIRED, f"{problem} {advice}") from None


def _server_entry(server: McpServer) -> tuple[str, Json]:
    match server:
        case schema.McpServerStdio():
            variables = {each.name: each.value for each in server.env}
            # As a list, so that a space in the program's path does not split it.
            return server.name, {"command": [server.command, *server.args], "env": variables}
        case schema.HttpMcpServer() | schema.SseMcpServer():
            headers = {each.name: each.value for each in server.headers}
            return server.name, {"type": server.type, "url": server.url, "headers": headers}
    raise ConfigError(f"The MCP server {server.name!r} must use stdio, http or sse.")
