"""The tools that modules declare, and the built-in tools for working with modules."""

import asyncio
import hashlib
import json
import re
from pathlib import Path
from typing import Any, Protocol

from tui_agent.channels.modules.attachments import Attachment, attachment, receive
from tui_agent.channels.modules.log import log_file
from tui_agent.channels.modules.manifest import modules_dir
from tui_agent.channels.modules.routing import ModuleConversation
from tui_agent.channels.modules.supervisor import Daemon, Supervisor
from tui_agent.config.resources import prompt
from tui_agent.domain.access import Consent, ReadPath
from tui_agent.domain.base import Data, Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import ToolSpec
from tui_agent.domain.text import clip, encodable, one_line
from tui_agent.files.reading import MAX_CHARACTERS, regular_size
from tui_agent.tools.arguments import NoArguments, schema_of
from tui_agent.tools.contract import ROOT_ONLY, Action, Context, Output, SessionTool, Tool
from tui_agent.tools.read import PATH_ALIASES, missing

MAX_ATTACHED_BYTES = 48_000_000
_LONGEST_NAME = 64


class ModuleControls(Protocol):
    """The parts of `ModuleHost` that these tools use."""

    supervisor: Supervisor
    attachments: Path
    character: Path

    async def reload(self) -> None: ...

    async def tell(self, conversation: ModuleConversation, source: str, text: str) -> None: ...


def tools_for(host: ModuleControls, conversation: ModuleConversation) -> list[Tool[Any]]:
    daemons = host.supervisor.daemons.values()
    return [
        *(ModuleTool(host, daemon, tool) for daemon in daemons for tool in daemon.tools),
        RouteMessage(conversation, [d.manifest.name for d in daemons if d.manifest.replyable]),
        RestartModules(host, conversation),
        TurnEnd(),
        AttachImage(),
        AttachFile(),
    ]


class ModuleTool(Tool[Json]):
    audience = ROOT_ONLY

    def __init__(self, host: ModuleControls, daemon: Daemon, declared: ToolSpec) -> None:
        self._host, self._daemon, self._bare_name = host, daemon, declared.name
        self.name = _wire_name(f"{daemon.manifest.name}__{declared.name}")
        self.spec = ToolSpec(self.name, declared.description, declared.schema)

    def parse(self, raw: Json) -> Json:
        return raw

    async def prepare(self, arguments: Json, context: Context) -> Action:
        module, seconds = self._daemon.manifest.name, self._host.supervisor.settings.tool_seconds

        async def run() -> Output:
            try:
                if not (connection := self._daemon.connection):
                    raise Refusal("it is not running")
                result = await connection.call(f"tool/{self._bare_name}", seconds, arguments)
            except Refusal as refusal:
                raise Refusal(f"The module {module} failed: {refusal}") from None
            return await asyncio.to_thread(self._output, result)

        shown = json.dumps(arguments, indent=2, ensure_ascii=False)
        return Action(run, (Consent(f"it calls the module {module}"),), f"use {self.name}", shown)

    def _output(self, result: Any) -> Output:
        kind = result.get("type") if isinstance(result, dict) else None
        if kind in ("image", "file"):
            fields = result[kind] if isinstance(result.get(kind), dict) else result
            if fields.get("data"):
                attached = receive(fields, self._host.attachments)
                return _shown(attached, {key: fields[key] for key in fields if key != "data"})
        return Output(_as_json(result.get("data", result) if kind == "json" else result))


def _wire_name(name: str) -> str:
    """Providers take only these characters. The digest keeps two mended names apart."""
    if re.fullmatch(rf"[A-Za-z0-9_-]{{1,{_LONGEST_NAME}}}", name):
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[: _LONGEST_NAME - 7]}_{digest}"


def _as_json(value: Any) -> str:
    return encodable(clip(json.dumps(value, ensure_ascii=False), MAX_CHARACTERS * 2))


def _shown(attached: Attachment, fields: Json) -> Output:
    facts = fields | attached.facts | {"attached": bool(attached.media)}
    return Output(_as_json(facts), f"{facts['size']:,} bytes", media=attached.media)


class RouteArguments(Data, frozen=True):
    module: str
    text: str


class RouteMessage(SessionTool[RouteArguments]):
    name, arguments, audience = "route_message", RouteArguments, ROOT_ONLY

    def __init__(self, conversation: ModuleConversation, replyable: list[str]) -> None:
        self._conversation = conversation
        description = prompt(__name__, self.name, modules=", ".join(replyable) or "none")
        self.spec = ToolSpec(self.name, description, schema_of(self.arguments))

    async def run(self, arguments: RouteArguments, context: Context) -> Output:
        self._conversation.route(arguments.module, arguments.text)
        return Output(f"Sent. The rest of this turn goes to {arguments.module} too.")


class RestartArguments(Data, frozen=True):
    continuation: str = ""


class RestartModules(Tool[RestartArguments]):
    name, arguments, audience = "restart_modules", RestartArguments, ROOT_ONLY

    def __init__(self, host: ModuleControls, conversation: ModuleConversation) -> None:
        self._host, self._conversation = host, conversation
        places = {"modules": modules_dir(), "character": host.character, "log": log_file("NAME")}
        description = prompt(__name__, self.name, **places)
        self.spec = ToolSpec(self.name, description, schema_of(self.arguments))

    async def prepare(self, arguments: RestartArguments, context: Context) -> Action:
        host, conversation = self._host, self._conversation

        async def run() -> Output:
            await host.reload()
            states = {name: each.state for name, each in host.supervisor.daemons.items()}
            text = "\n".join(["Restarted.", *(f"{name}: {how}" for name, how in states.items())])
            if any(how.startswith("failed") for how in states.values()):
                return Output(text, "a module failed", failed=True)
            if arguments.continuation.strip():
                origin = conversation.turn.origin
                source = origin.source if origin else conversation.target or self.name
                await host.tell(conversation, source, arguments.continuation)
            return Output(text, one_line(text), ends_turn=True)

        need = Consent(f"it runs the programs in {modules_dir()}")
        return Action(run, (need,), "restart the modules")


class TurnEnd(SessionTool[NoArguments]):
    name, arguments, audience = "turn_end", NoArguments, ROOT_ONLY

    async def run(self, arguments: NoArguments, context: Context) -> Output:
        return Output("The turn has ended.", ends_turn=True)


class AttachArguments(Data, frozen=True):
    path: str


class AttachFile(Tool[AttachArguments]):
    name, arguments, aliases, audience = "attach_file", AttachArguments, PATH_ALIASES, ROOT_ONLY

    async def prepare(self, arguments: AttachArguments, context: Context) -> Action:
        path = context.path(arguments.path)

        def read() -> Output:
            if (size := regular_size(path)) is None:
                raise missing(path, context)
            if size > MAX_ATTACHED_BYTES:
                raise Refusal(f"{path.name} is over the limit of {MAX_ATTACHED_BYTES:,} bytes.")
            attached = attachment(path, path.read_bytes())
            self._check(attached)
            return _shown(attached, {})

        title = f"read {context.shown(path)}"
        return Action(lambda: asyncio.to_thread(read), (ReadPath(path),), title)

    def _check(self, attached: Attachment) -> None:
        if not attached.media and not {"content", "beginning"} & attached.facts.keys():
            raise Refusal("Only an image, a PDF of up to 10 MB or text can be attached.")


class AttachImage(AttachFile):
    name = "attach_image"

    def _check(self, attached: Attachment) -> None:
        if not any(each.media_type.startswith("image/") for each in attached.media):
            raise Refusal("That is no image that can be decoded.")
