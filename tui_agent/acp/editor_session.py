"""One session that an editor has open: its prompts, and what the editor hears of it."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack
from typing import Any, Literal

from tui_agent.acp.inbox import EditorInbox
from tui_agent.acp.outbox import Outbox
from tui_agent.acp.prompts import Block, EditorPrompt, read_prompt
from tui_agent.acp.settings import SessionSettings
from tui_agent.acp.status import Status
from tui_agent.acp.transcript import Transcript
from tui_agent.acp.trust import ask_for_trust
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.slash import SlashReply
from tui_agent.domain.concurrency import first_of
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.public_types import RunResult
from tui_agent.domain.run_tracker import RunTracker, failure_message
from tui_agent.domain.signals import Notice, Signal
from tui_agent.domain.text import code_span, escaped, fenced
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.session import Session
from tui_agent.runtime.workspace import (
    has_new_trust_requests,
    require_idle_for_reload,
    trust_requests,
    wait_for_mcp_servers,
)

StopReason = Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"]


class EditorSession:
    """`cleanup` closes the runtime, which has no other session."""

    def __init__(
        self, runtime: Runtime, session: Session, outbox: Outbox, cleanup: AsyncExitStack
    ) -> None:
        self.id, self.runtime = session.id, runtime
        self._outbox, self._cleanup = outbox, cleanup
        self._turns: set[asyncio.Task[Any]] = set()
        self._background: set[asyncio.Task[Any]] = set()
        self._trackers: list[RunTracker] = []
        self._stopping = asyncio.Lock()
        self._had_prompt = False
        self._use(session)

    def _use(self, session: Session) -> None:
        self._session, self.settings = session, SessionSettings(session)
        self._transcript = Transcript(session.state, self._outbox)
        self._status = Status(self.runtime, session, self.settings, self._outbox)
        self._inbox = EditorInbox(session, self._outbox, self._transcript, self.cancel)
        self._unsubscribe = session.subscribe(self._hear_notice)

    def _hear_notice(self, update: Record | Signal) -> None:
        """A notice is not stored, so one that comes while the session opens must be kept."""
        if isinstance(update, Notice):
            self._transcript.hear(update)

    async def start(self, *, replay: bool) -> None:
        """Call it from the request that opens the session."""
        await self.settings.find_models()
        seen = 0
        while replay and (records := await self._session.records(ROOT, after=seen)):
            seen = records[-1].seq
            for record in records:
                self._transcript.replay(record)
            await self._outbox.flush()
        if replay and (notice := self._session.cut_off_notice):
            self._outbox.notify(notice)
        _spawn(self._send_after(asyncio.current_task()), self._background)

    async def _send_after(self, request: asyncio.Task[Any] | None) -> None:
        """An editor drops the updates of a session that it has not been given yet."""
        await asyncio.wait(filter(None, [request]))
        await self._follow()
        await self._outbox.keep_sending()

    async def _follow(self) -> None:
        state = self._session.state
        self._unsubscribe()
        self._unsubscribe = self._session.subscribe(self._hear)
        self._status.show_stored()
        for task in state.tasks:
            self._transcript.show_task(task)
        for item in state.inbox.values():
            self._inbox.show(item)
        await self._status.show_commands()

    def _hear(self, update: Record | Signal) -> None:
        self._transcript.hear(update)
        if isinstance(update, Record):
            self._status.hear(update.event)
            self._inbox.hear(update.event)
            for tracker in self._trackers:
                tracker.hear(update)

    async def prompt(self, blocks: Sequence[Block]) -> StopReason:
        """Returns when every agent is idle, or when one waits for words from the user."""
        turn = _spawn(self._run_turn(read_prompt(blocks)), self._turns)
        await asyncio.wait([turn])
        async with self._stopping:  # The editor takes our answer to mean that all has stopped.
            await self._outbox.flush()
        return "cancelled" if turn.cancelled() else turn.result()

    async def cancel(self) -> None:
        await asyncio.shield(_spawn(self._stop(), self._background))

    async def _stop(self) -> None:
        async with self._stopping:
            await _cancel_all(self._turns)
            await self._session.interrupt()
            await self._inbox.decline_all()

    async def close(self) -> None:
        """Work that is under way is suspended, and goes on when the session is opened again."""
        async with self._stopping:
            self._unsubscribe()
            self._inbox.close()
            await _cancel_all(self._turns | self._background)
            await self._cleanup.aclose()

    async def _run_turn(self, prompt: EditorPrompt) -> StopReason:
        if prompt.line == "/trust":
            await self._review_trust()
            return "end_turn"
        if not self._had_prompt:
            await self._before_first_prompt()
        session = self._session
        tracker = RunTracker(session.state, session.watch_failures())
        self._trackers.append(tracker)
        try:
            await self._submit(prompt)
            await first_of(session.idle(), self._inbox.needs_words.wait())
        finally:
            self._trackers.remove(tracker)
        await self._status.show_commands()
        return "end_turn" if self._inbox.needs_words.is_set() else self._ending(tracker.result())

    async def _submit(self, prompt: EditorPrompt) -> None:
        asked = self._inbox.needs_words
        if self._session.classify(prompt.line) != "prompt":
            if prompt.media:
                raise Refusal("An image or a PDF can go with a prompt, but not with a command.")
            # It may itself ask for words, and must then outlast this turn.
            command = _spawn(self._run_command(prompt.line), self._turns)
            await first_of(asyncio.wait([command]), *([] if asked.is_set() else [asked.wait()]))
            if command.done():
                command.result()
        elif asked.is_set():
            if prompt.media:
                raise Refusal("An answer can hold only text. Send the attachment afterwards.")
            await self._inbox.take_words(prompt.command().text)
        else:
            await self._session.send(prompt.command())

    async def _run_command(self, line: str) -> None:
        try:
            self._outbox.say(_reply_text(await self._session.submit(line) or SlashReply()))
        except Refusal as refusal:
            self._outbox.say(escaped(str(refusal)))

    def _ending(self, result: RunResult) -> StopReason:
        if result.outcome == "failed":
            raise Refusal(f"{failure_message(result.outcome, result.detail)} /retry carries on.")
        if result.outcome == "limit":
            self._outbox.say(escaped(result.detail))
            return "max_turn_requests" if result.limit == "requests" else "end_turn"
        if result.stop_reason == "max_tokens":
            return "max_tokens"
        return "refusal" if result.stop_reason == "refusal" else "end_turn"

    async def _before_first_prompt(self) -> None:
        """Trust is asked for here, since an editor can show no request while a session opens."""
        self._had_prompt = True
        if not self._session.busy and await has_new_trust_requests(self.runtime):
            await self._review_trust()
        # An editor opens a session and prompts it at once, and expects its tools to be there.
        await wait_for_mcp_servers(self.runtime)
        for warning in self._session.warnings:
            self._outbox.notify(warning, "warning")

    async def _review_trust(self) -> None:
        require_idle_for_reload([self._session])
        if not await trust_requests(self.runtime):
            self._outbox.say("Nothing here waits for trust.")
        elif await ask_for_trust(self.runtime, self._outbox):
            async with self._stopping:  # A cancellation must not leave the runtime half open.
                self._unsubscribe()
                await self.runtime.reload()
                self._use(await self.runtime.resume(self.id))
                await self.settings.find_models()
                await self._follow()


def _spawn(work: Coroutine[Any, Any, Any], group: set[asyncio.Task[Any]]) -> asyncio.Task[Any]:
    task = asyncio.create_task(work)
    group.add(task)
    task.add_done_callback(group.discard)
    return task


async def _cancel_all(group: set[asyncio.Task[Any]]) -> None:
    tasks = list(group)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _reply_text(reply: SlashReply) -> str:
    options = [f"- {code_span(x.line)} {escaped(x.detail or x.label)}" for x in reply.options]
    draft = f"The prompt was:\n\n{fenced(reply.draft)}" if reply.draft else ""
    return "\n\n".join(filter(None, [reply.text, "\n".join(options), draft])) or "Done."
