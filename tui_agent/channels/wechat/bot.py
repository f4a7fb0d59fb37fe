"""Polling for messages, and sending answers. The cursor moves once a batch is stored."""

import itertools
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from tui_agent.channels.wechat.account import Account, stored_account
from tui_agent.channels.wechat.api import Expired, ILink, Unreachable, connected
from tui_agent.channels.wechat.chat import Chat, LeftChat
from tui_agent.channels.wechat.messages import split_message
from tui_agent.config.sections.channels import WeChatSettings
from tui_agent.domain.base import Json, new_id
from tui_agent.domain.concurrency import in_background
from tui_agent.domain.errors import ConfigError, Refusal, StoreError
from tui_agent.domain.inbox import InboxItem
from tui_agent.domain.state import SessionState
from tui_agent.domain.text import one_line
from tui_agent.runtime.channel_state import ChannelState, own_channel
from tui_agent.runtime.queries import SessionQueries
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.scheduling import clock_of, scheduled_sessions
from tui_agent.runtime.stored_sessions import start_after

MAX_CHARACTERS = 100_000
_EXPIRED_SECONDS = 3600
_REMEMBERED_MESSAGES = 500
_FROM_A_BOT = 2
_logger = logging.getLogger(__name__)


@asynccontextmanager
async def running_wechat(
    runtime: Runtime, account: Account, say: Callable[[str], None]
) -> AsyncIterator[None]:
    async with own_channel("WeChat") as store, connected(account.address, account.token) as api:
        bot = Bot(runtime, account, api, store, say)
        say("WeChat is on.")
        try:
            async with in_background(bot.run()):
                yield
        finally:
            await bot.close()


class Bot:
    def __init__(
        self,
        runtime: Runtime,
        account: Account,
        api: ILink,
        store: ChannelState,
        say: Callable[[str], None],
    ) -> None:
        self._runtime, self._api, self._store, self._say = runtime, api, store, say
        self._settings = runtime.settings[WeChatSettings]
        self._clock = clock_of(runtime)
        self._bot, self._allowed = account.bot, {account.owner, *self._settings.allowed}
        self._chats: dict[str, Chat] = {}
        self._left: dict[str, LeftChat] = {}  # By session.
        self._ignored_peers: set[str] = set()

    async def run(self) -> None:
        for peer in filter(lambda peer: self._store.get(self._session_key(peer)), self._allowed):
            with suppress(Refusal):  # The peer is told at their next message.
                await self._chat(peer)
        for peer in self._allowed:
            await self._follow_left(peer)
        failures = 0
        while True:
            try:
                await self._poll()
                failures = 0
            except Exception as error:
                if not isinstance(error, Refusal):
                    _logger.exception("Polling WeChat failed")
                if (failures := failures + 1) == 3 or isinstance(error, Expired):
                    self._say(str(error))
                await self._back_off(error, failures)

    async def close(self) -> None:
        for chat in [*self._chats.values(), *self._left.values()]:
            await chat.close()

    async def _poll(self) -> None:
        began, cursor = self._clock.now(), self._store.get(f"cursor {self._bot}", "")
        batch = await self._api.updates(cursor)
        asked = {peer: chat.asked for peer, chat in self._chats.items()}
        for message in (messages := _objects(batch.get("msgs"))):
            peer = str(message.get("from_user_id"))
            if message.get("message_type") != _FROM_A_BOT and self._is_allowed(peer):
                await self._receive(peer, message, asked.get(peer))
        if (moved := batch.get("get_updates_buf")) and moved != cursor:
            await self._store.put(f"cursor {self._bot}", moved)
        elif not messages or moved == cursor:
            await self._clock.nap(max(0, began + 1 - self._clock.now()))

    def _is_allowed(self, peer: str) -> bool:
        if peer not in self._allowed | self._ignored_peers and len(self._ignored_peers) < 100:
            self._ignored_peers.add(peer)
            self._say(f"WeChat: {one_line(peer)} is ignored. To admit them, see [wechat] allowed.")
        return peer in self._allowed

    async def _receive(self, peer: str, message: Json, asked: InboxItem | None) -> None:
        number = message.get("message_id") or message.get("seq") or new_id()
        input_id, handled = f"wechat {self._bot} {peer} {number}", self._store.get("handled", [])
        if input_id in handled:
            return
        if context := message.get("context_token"):
            await self._store.put(f"context {self._bot} {peer}", context)
        try:
            await self._take(peer, _text(message), input_id, asked)
        except StoreError:
            raise
        except Refusal as refusal:
            with suppress(Refusal):
                await self._api.send(peer, str(refusal), self._context(peer), new_id())
        await self._store.put("handled", [*handled, input_id][-_REMEMBERED_MESSAGES:])

    async def _take(self, peer: str, text: str, input_id: str, asked: InboxItem | None) -> None:
        if not text or len(text) > MAX_CHARACTERS:
            raise Refusal(f"I can read only text and speech, up to {MAX_CHARACTERS:,} characters.")
        if text.lower() != "/new":
            await (await self._chat(peer)).take(text, input_id, asked)
            return
        before = await self._stored_state(peer)
        await self._leave(peer)
        if before:
            session = await start_after(self._runtime, before)
            await self._store.put(self._session_key(peer), session.id)
        (await self._chat(peer)).tell("This is a new session.")

    async def _stored_state(self, peer: str) -> SessionState | None:
        queries, stored = SessionQueries(self._runtime), self._store.get(self._session_key(peer))
        return await queries.state(stored) if stored in await queries.ids() else None

    async def _leave(self, peer: str) -> None:
        session_id = self._store.get(self._session_key(peer))
        scheduled = await scheduled_sessions(self._runtime)
        if (old := self._chats.get(peer)) and not old.closed:
            if old.session.busy or old.waiting:
                raise Refusal("I am still working. Wait, or send /stop first.")
            await old.wait_until_reported()
            if session_id in scheduled:
                await old.close()
            else:
                await self._runtime.close_session(session_id)
        await self._store.put(self._session_key(peer), "")
        left = {session_id, *self._store.get(self._left_key(peer), ())}
        await self._store.put(self._left_key(peer), sorted(left & scheduled))
        await self._follow_left(peer)

    async def _follow_left(self, peer: str) -> None:
        for session_id in self._store.get(self._left_key(peer), ()):
            with suppress(Refusal):  # It is open elsewhere, or has been deleted.
                if session_id in await scheduled_sessions(self._runtime) - self._left.keys():
                    session = await self._runtime.resume(session_id)
                    chat = LeftChat(session, self._store, partial(self._send, peer))
                    await chat.open()
                    self._left[session_id] = chat

    async def _chat(self, peer: str) -> Chat:
        if peer not in self._chats or self._chats[peer].closed:
            session = None
            if stored := self._store.get(self._session_key(peer)):
                with suppress(ConfigError):  # It has been deleted.
                    session = await self._runtime.resume(stored)
            if session is None:
                session = await self._runtime.new_session()
                await self._store.put(self._session_key(peer), session.id)
            chat = Chat(session, self._store, partial(self._send, peer))
            await chat.open()
            self._chats[peer] = chat
        return self._chats[peer]

    async def _send(self, peer: str, text: str) -> None:
        """Waits out a service that is away. What it refuses three times is given up."""
        for piece in split_message(text):
            message_id = new_id()
            for attempt in itertools.count(1):
                try:
                    await self._api.send(peer, piece, self._context(peer), message_id)
                    break
                except Refusal as error:
                    if attempt >= 3 and not isinstance(error, Unreachable):
                        self._say(f"A message to {one_line(peer)} was not delivered. {error}")
                        raise
                    await self._back_off(error, attempt)

    async def _back_off(self, error: Exception, failures: int) -> None:
        if not isinstance(error, Expired):
            await self._clock.nap(2 if failures < 3 else 30)
            return
        token, until = self._api.token, self._clock.now() + _EXPIRED_SECONDS
        while self._api.token == token and self._clock.now() < until:
            await self._clock.nap(10)
            with suppress(Refusal):
                if account := stored_account(self._settings.address):
                    self._api.address, self._api.token = account.address, account.token
                    self._bot, self._allowed = account.bot, {account.owner, *self._settings.allowed}

    def _context(self, peer: str) -> str:
        return str(self._store.get(f"context {self._bot} {peer}", ""))

    def _session_key(self, peer: str) -> str:
        return f"session {self._runtime.project.data_dir.name} {peer}"

    def _left_key(self, peer: str) -> str:
        return f"left {self._session_key(peer)}"


def _objects(listed: Any) -> list[Json]:
    return [each for each in listed if type(each) is dict] if type(listed) is list else []


def _text(message: Json) -> str:
    items = _objects(message.get("item_list"))
    bodies = _objects([item.get("text_item") or item.get("voice_item") for item in items])
    return "\n".join(body["text"] for body in bodies if type(body.get("text")) is str).strip()
