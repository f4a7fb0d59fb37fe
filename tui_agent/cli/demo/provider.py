"""The scripted model. It follows the session in the log, as any other process could."""

import asyncio
import re
from pathlib import Path

from tui_agent.cli.demo.script import ReplyChooser
from tui_agent.cli.demo.story import STORY
from tui_agent.config.paths import Project
from tui_agent.domain.messages import Part, Text, ToolCall, Usage
from tui_agent.providers.contract import OnDelta, Reply, Request
from tui_agent.providers.wire import make_reply
from tui_agent.store.database import Database
from tui_agent.store.journal import Journal
from tui_agent.store.log import EventLog

_WORD_SECONDS = 0.03
_CALL_SECONDS = 0.2
_ROOT_PAUSE_SECONDS = 0.4


class ScriptedProvider:
    """`pace` scales its pauses: 1 is for watching, 0 is as fast as possible."""

    def __init__(self, repository: Path, pace: float) -> None:
        self._repository, self._pace = repository, pace
        self._database: Database | None = None
        self._journals: dict[str, Journal] = {}
        self._reading = asyncio.Lock()

    async def warm_up(self) -> None:
        """A script has nothing to load."""

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        session_id, _, agent_id = request.cache_key.partition("-")
        child = STORY.children.get(agent_id.rpartition("-")[0])
        await asyncio.sleep(self._pace * (child.pause if child else _ROOT_PAUSE_SECONDS))
        parts = await asyncio.shield(self._next_reply(session_id, agent_id))
        for part in parts:
            if isinstance(part, ToolCall):
                on_delta("call", part.name)
                await asyncio.sleep(self._pace * _CALL_SECONDS)
                continue
            for word in re.findall(r"\S+\s*", f"{part.text}\n\n"):
                on_delta("text", word)
                await asyncio.sleep(self._pace * _WORD_SECONDS)
        return make_reply(parts, Usage(), "end_turn")

    async def close(self) -> None:
        async with self._reading:
            if self._database:
                await self._database.close()

    async def _next_reply(self, session_id: str, agent_id: str) -> list[Part]:
        async with self._reading:
            if self._database is None:
                self._database = await Database.open(Project.at(self._repository).database)
            if session_id not in self._journals:
                self._journals[session_id] = Journal(EventLog(self._database), session_id)
            await self._journals[session_id].load()
            state = self._journals[session_id].state
        if agent_id not in state.agents:  # A request outside any conversation, as for a summary.
            return [Text(STORY.goal)]
        return ReplyChooser(state, state.agents[agent_id]).next_reply()
