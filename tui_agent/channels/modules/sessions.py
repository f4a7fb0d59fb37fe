"""The sessions that modules talk in. They know each by a UUID, and can reach no other."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from tui_agent.channels.modules.routing import ModuleConversation
from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.agent import InputTaken, ReplyReceived, ToolFinished
from tui_agent.domain.text import one_line
from tui_agent.runtime import stored_sessions
from tui_agent.runtime.channel_state import ChannelState
from tui_agent.runtime.queries import SessionQueries
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.scheduling import scheduled_sessions
from tui_agent.runtime.session import Session

MOST_SESSIONS = 5000


class Sessions:
    """The modules' sessions. Callers must hold the host's lock."""

    def __init__(
        self,
        runtime: Runtime,
        store: ChannelState,
        follow: Callable[[Session], Awaitable[ModuleConversation]],
    ) -> None:
        self._runtime, self._store, self._follow = runtime, store, follow
        self._project = runtime.project.data_dir.name
        self._followed: dict[str, ModuleConversation] = {}

    @property
    def followed(self) -> list[ModuleConversation]:
        return [each for each in self._followed.values() if not each.closed]

    async def resume_followed(self) -> None:
        """Follow the sessions that the last owner did, for the input that waits in them."""
        await self._save("active", await self.active())
        known = await self.ids()
        for uuid in self._load("followed", []):
            if uuid in known:
                with suppress(Refusal):  # It is open elsewhere, and its queue with it.
                    await self.conversation(uuid)

    async def ids(self) -> list[str]:
        """The UUIDs of the modules' sessions, without those that the user has deleted."""
        stored = await SessionQueries(self._runtime).ids()
        return [uuid for uuid in self._load("sessions", []) if _session_id(uuid) in stored]

    async def known(self, written: Any) -> str:
        if (uuid := str(written).lower()) not in await self.ids():
            raise Refusal(f"There is no session {one_line(str(written))!r}.")
        return uuid

    async def new(self) -> str:
        if len(known := await self.ids()) >= MOST_SESSIONS:
            raise Refusal(f"Modules have {MOST_SESSIONS:,} sessions already. Delete some.")
        if known:  # It takes the place of the active one.
            before = await SessionQueries(self._runtime).state(_session_id(await self.active()))
            session = await stored_sessions.start_after(self._runtime, before)
        else:
            session = await self._runtime.new_session()
        moment = f"{time.time_ns() // 1_000_000:012x}"
        uuid = f"{moment[:8]}-{moment[8:]}-7000-8000-{session.id}"
        await self._save("sessions", sorted([*known, uuid]))
        await self._runtime.close_session(session.id)
        return uuid

    async def active(self) -> str:
        known, chosen = await self.ids(), self._load("active", "")
        return chosen if chosen in known else known[-1] if known else await self.new()

    async def activate(self, uuid: str) -> ModuleConversation:
        conversation = await self.conversation(uuid)
        if uuid != self._load("active", ""):
            await self._save("active", uuid)
            await self._close_idle(but=conversation)
        return conversation

    async def conversation(self, uuid: str) -> ModuleConversation:
        if uuid not in self._followed or self._followed[uuid].closed:
            session = await self._runtime.resume(_session_id(uuid))
            await self._save("followed", sorted({*self._load("followed", []), uuid}))
            self._followed[uuid] = await self._follow(session)
        return self._followed[uuid]

    async def history(self, uuid: str) -> list[Json]:
        records = await SessionQueries(self._runtime).records(_session_id(uuid), ROOT)
        return [item for record in records for item in _history_items(record.event)]

    async def delete(self, written: Any) -> None:
        if (uuid := str(written).lower()) in await self.ids():
            if (conversation := self._followed.get(uuid)) and not conversation.closed:
                await conversation.withdraw(lambda _: True)
                await conversation.skip()
                await conversation.wait_until_reported()
            await stored_sessions.delete(self._runtime, _session_id(uuid))

    async def _close_idle(self, but: ModuleConversation) -> None:
        needed = {but.session.id, *await scheduled_sessions(self._runtime)}
        for uuid, each in list(self._followed.items()):
            if each.session.id not in needed and not (
                each.closed or each.session.busy or each.waiting
            ):
                await each.wait_until_reported()
                await self._runtime.close_session(each.session.id)
                del self._followed[uuid]
                await self._save("followed", sorted({*self._load("followed", [])} - {uuid}))

    def _load(self, what: str, default: Any) -> Any:
        return self._store.get(f"{what} {self._project}", default)

    async def _save(self, what: str, value: Any) -> None:
        await self._store.put(f"{what} {self._project}", value)


def _session_id(uuid: str) -> str:
    """The UUID is of version 7, so that they sort by age, and ends with our own id."""
    return uuid.rpartition("-")[2]


def _history_items(event: Event) -> Iterator[Json]:
    match event:
        case InputTaken() if event.message.source == "user":
            yield {"type": "message", "role": "user", "content": event.message.text}
        case ReplyReceived():
            if text := event.message.text:
                content = [{"type": "output_text", "text": text}]
                yield {"type": "message", "role": "assistant", "content": content}
            for call in event.message.calls:
                named = {"type": "function_call", "callId": call.id, "name": call.name}
                yield named | {"arguments": msgspec.json.encode(call.input).decode()}
        case ToolFinished(result=result):
            yield {"type": "function_call_result", "callId": result.call_id, "output": result.text}
