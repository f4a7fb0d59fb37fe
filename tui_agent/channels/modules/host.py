"""Starts and reloads the modules, and handles their events and `sessions` requests."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any

from tui_agent.channels.modules.attachments import receive
from tui_agent.channels.modules.envelope import TEXT_EVENT, envelope
from tui_agent.channels.modules.manifest import Manifest, discover, modules_dir
from tui_agent.channels.modules.routing import ModuleConversation, ModuleRouter
from tui_agent.channels.modules.sandbox import ModuleSandbox
from tui_agent.channels.modules.sessions import Sessions
from tui_agent.channels.modules.supervisor import Supervisor
from tui_agent.channels.modules.tools import tools_for
from tui_agent.config.sections.channels import ModuleSettings
from tui_agent.domain.agents import Origin
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import Media
from tui_agent.domain.text import one_line
from tui_agent.process.sandbox import Sandbox, find_sandbox
from tui_agent.runtime.channel_state import ChannelState, own_channel
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.scheduling import clock_of
from tui_agent.runtime.session import Session
from tui_agent.runtime.workspace import character_folder, character_greeting

MOST_WAITING = 100  # Events of one module.


@asynccontextmanager
async def running_modules(
    runtime: Runtime, say: Callable[[str], None]
) -> AsyncIterator["ModuleHost"]:
    sandbox = await asyncio.to_thread(_sandbox, runtime.sandbox_mode)
    async with own_channel("your modules") as store:
        host = ModuleHost(runtime, store, sandbox, say)
        try:
            await host.start()
            yield host
        finally:
            await host.stop()


def _sandbox(mode: str) -> Sandbox | None:
    if mode == "off":
        return None
    if isinstance(found := find_sandbox(), str):
        raise Refusal(f"Modules need a sandbox, or --sandbox off. {found}")
    return found


class ModuleHost:
    def __init__(
        self,
        runtime: Runtime,
        store: ChannelState,
        sandbox: Sandbox | None,
        say: Callable[[str], None],
    ) -> None:
        self._runtime = runtime
        confined = ModuleSandbox(runtime.settings[ModuleSettings], sandbox, runtime.project.root)
        clock = clock_of(runtime)
        self.supervisor = Supervisor(confined, clock, self._handle, self._offer_tools, say)
        self.attachments = runtime.project.data_dir / "attachments"
        self.character = character_folder(runtime)
        self._store, self._say = store, say
        self._router = ModuleRouter(self.supervisor, store)
        self._sessions = Sessions(runtime, store, self._follow)
        self._lock = asyncio.Lock()
        self._reloading: asyncio.Task[None] | None = None

    async def start(self) -> None:
        manifests, problems = await asyncio.to_thread(discover)
        for problem in problems.values():
            self._say(f"A module is left out. {problem}")
        async with self._lock:
            self.supervisor.start(manifests)
            await self._sessions.resume_followed()

    async def stop(self) -> None:
        """A turn that ends from now on is reported at the next start."""
        if self._reloading:
            await asyncio.wait([self._reloading])
        await self._unfollow()
        await self.supervisor.stop()
        await self._unfollow()

    async def reload(self) -> None:
        """Nothing is stopped unless every manifest can be read."""
        manifests, problems = await asyncio.to_thread(discover)
        if problems:
            raise Refusal("Nothing was restarted. " + " ".join(problems.values()))

        async def replace_all() -> None:
            await self.supervisor.stop()
            self.supervisor.start(manifests)
            await self.supervisor.started()
            self._offer_tools()

        if not self._reloading or self._reloading.done():
            self._reloading = asyncio.create_task(replace_all())
        await asyncio.shield(self._reloading)

    async def queue(
        self, conversation: ModuleConversation, origin: Origin, sent: Json | None = None
    ) -> None:
        """`sent` holds the data of a media event, which `origin` is stored without."""
        params = origin.data["params"]
        media: tuple[Media, ...] = ()
        waiting = [each.origin.source for each in conversation.waiting if each.origin]
        if waiting.count(origin.source) >= MOST_WAITING and not origin.urgent:
            raise Refusal(f"{MOST_WAITING} events of this module are waiting already.")
        if sent:
            attached = await asyncio.to_thread(receive, sent, self.attachments)
            params, media = params | attached.facts, attached.media
        text = envelope(origin.source, origin.data["timestamp"], params)
        await conversation.name(one_line(f"{origin.source}: {params.get('text', 'an event')}", 60))
        await conversation.accept(text, origin, media)

    async def tell(self, conversation: ModuleConversation, source: str, text: str) -> None:
        await self.queue(conversation, _origin(source, {"type": TEXT_EVENT, "text": text}))

    async def _unfollow(self) -> None:
        for conversation in self._sessions.followed:
            await conversation.close()

    async def _follow(self, session: Session) -> ModuleConversation:
        conversation = ModuleConversation(session, self._store, self._router, self._say)
        for folder in (self.attachments, self.character, modules_dir()):
            conversation.link.allow_reading(folder)
        conversation.link.offer_tools(tools_for(self, conversation))
        await conversation.open()
        # A module may have started meanwhile, when `_offer_tools` did not know this session yet.
        conversation.link.offer_tools(tools_for(self, conversation))
        return conversation

    def _offer_tools(self) -> None:
        for conversation in self._sessions.followed:
            conversation.link.offer_tools(tools_for(self, conversation))

    async def _handle(self, module: Manifest, method: str, params: Json) -> Any:
        async with self._lock:
            if method == "event":
                return await self._event(module, params)
            return await self._request(module, str(params.get("type")), params)

    async def _event(self, module: Manifest, params: Json, *, urgent: bool = False) -> None:
        has_media = params["type"] != TEXT_EVENT
        kept = {key: value for key, value in params.items() if key != "data" or not has_media}
        origin = _origin(module.name, kept, urgent=urgent)
        try:
            conversation = await self._sessions.activate(await self._sessions.active())
            if module.replyable:
                await self._router.remember(module.name)
            if urgent:
                await conversation.withdraw(lambda each: bool(each.origin and each.origin.urgent))
            fresh = conversation.empty
            await self.queue(conversation, origin, params if has_media else None)
        except Refusal as refusal:
            self._router.dropped(origin, str(refusal))
            return
        if fresh:
            await self._send_greeting(conversation, module)

    async def _send_greeting(self, conversation: ModuleConversation, module: Manifest) -> None:
        try:
            if text := character_greeting(self._runtime):
                await self.tell(conversation, module.name, text)
        except Refusal as refusal:
            self._say(f"INIT.md is left out. {refusal}")

    async def _request(self, module: Manifest, kind: str, params: Json) -> Any:
        sessions = self._sessions
        match kind:
            case "sessions.new.v1":
                return {"id": await sessions.new()}
            case "sessions.active.v1":
                return {"id": await sessions.active()}
            case "sessions.list.v1":
                return {"ids": await sessions.ids()}
            case "sessions.get.v1":
                return {"history": await sessions.history(await sessions.known(params.get("id")))}
            case "sessions.switch.v1":
                conversation = await sessions.activate(await sessions.known(params.get("id")))
                if conversation.empty and not module.timetable:
                    await self._send_greeting(conversation, module)
            case "sessions.delete.v1":
                await sessions.delete(params.get("id"))
            case _:
                return await self._control_queue(module, kind, params)
        return "ok"

    async def _control_queue(self, module: Manifest, kind: str, params: Json) -> str:
        followed = self._sessions.followed
        match kind:
            case "sessions.interrupt.v1":
                await self._event(module, params | {"type": TEXT_EVENT}, urgent=True)
            case "sessions.skip.v1":
                running = [each for each in followed if each.running]
                await asyncio.gather(*(each.skip() for each in running))
                return "ok" if running else "no-op"
            case "sessions.kill.v1":
                await asyncio.gather(*(each.withdraw(lambda _: True) for each in followed))
            case _:
                raise Refusal(f"Unsupported sessions request {one_line(kind)!r}.")
        return "ok"


def _origin(source: str, params: Json, *, urgent: bool = False) -> Origin:
    timestamp = datetime.now().astimezone().isoformat(timespec="seconds")
    return Origin(source, {"timestamp": timestamp, "params": params}, urgent)
