"""Creating, waking and interrupting a session's agents. An agent runs only while it has input."""

import asyncio
from collections.abc import Awaitable, Iterator
from typing import Any, TypeVar

from tui_agent.agent.background_tasks import BackgroundTasks
from tui_agent.agent.history import settle_open_calls
from tui_agent.agent.hooks import TurnHooks
from tui_agent.agent.loop import Loop
from tui_agent.agent.requester import Requester
from tui_agent.agent.rounds import ExternalTurns
from tui_agent.agent.system_prompt import SystemPrompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT, AgentSpec, Delivery, Input
from tui_agent.domain.events import Event, Record
from tui_agent.domain.events.agent import AgentCreated, InputQueued, TurnEnded
from tui_agent.domain.messages import Topic, UserMessage
from tui_agent.domain.signals import Notice, Signal
from tui_agent.domain.state import SessionState
from tui_agent.store.journal import Journal
from tui_agent.tools.gate import Gate

T = TypeVar("T")


def runtime_message(
    agent_id: str, text: str, delivery: Delivery = "steer", topic: Topic = "", *, summary: str = ""
) -> InputQueued:
    """The event that queues a message from the runtime, for committing together with its cause."""
    message = UserMessage(text, "runtime", topic=topic, summary=summary)
    return InputQueued(agent_id, Input(message, delivery))


class AgentManager:
    def __init__(
        self, journal: Journal, requester: Requester, gate: Gate, background: BackgroundTasks
    ) -> None:
        self.hooks: list[TurnHooks] = []
        self.system_prompt = SystemPrompt()
        self.context = requester.context
        self._journal = journal
        self._background = background
        self._loop = Loop(journal, requester, gate, self.hooks)
        self._turns: dict[str, asyncio.Task[None]] = {}
        self._interruptible_jobs: dict[asyncio.Future[Any], str] = {}
        self._called_again: set[str] = set()
        self._stopping: asyncio.Task[None] | None = None
        journal.subscribe(self._wake_on_input)
        journal.on_write_failure.append(self._stop_run)

    def delegate_turns(self, turns: ExternalTurns) -> None:
        """Have `turns` run the turns of each agent whose role names another program."""
        self._loop.external_turns = turns

    async def creation(self, spec: AgentSpec) -> AgentCreated:
        return AgentCreated(spec.id, spec, await self.system_prompt.build(spec))

    async def tell(
        self, agent_id: str, text: str, delivery: Delivery = "steer", summary: str = ""
    ) -> None:
        await self._journal.record(runtime_message(agent_id, text, delivery, summary=summary))

    def wake(self, agent_id: str) -> None:
        agent = self._journal.state.agents[agent_id]
        if agent_id == ROOT and not self._journal.state.model:
            return  # The user runs the plan by hand. The root reads its queue once it has a model.
        if agent_id in self._turns:
            self._called_again.add(agent_id)
        elif agent.wants_turn and not self._loop.closing:
            turn = self._turns[agent_id] = self._background.spawn(self._loop.run_turn(agent))
            turn.add_done_callback(lambda _: self._finish_turn(agent))

    async def finished(self, agent_id: str) -> None:
        """Wait until the agent has nothing left to do."""
        while turn := self._turns.get(agent_id):
            await asyncio.wait([turn])

    async def interruptible(self, agent_id: str, job: Awaitable[T]) -> T | None:
        """Await a job that interrupting the agent cancels. Return None if it was cancelled."""
        future = asyncio.ensure_future(job)
        self._interruptible_jobs[future] = agent_id
        try:
            await asyncio.wait([future])
        finally:
            del self._interruptible_jobs[future]
            if future.cancel():
                await asyncio.wait([future])
        return None if future.cancelled() else future.result()

    async def interrupt(self, agent_id: str) -> None:
        for future, owner in self._interruptible_jobs.items():
            if owner == agent_id:
                future.cancel()
        self._called_again.discard(agent_id)
        while turn := self._turns.get(agent_id):
            # A task that is cancelled before its first step never runs, and would record no end.
            asyncio.get_running_loop().call_soon(_cancel_once, turn)
            await asyncio.wait([turn])
            # A turn that was already ending counts as done, so queued input starts another.
            if self._journal.state.agents[agent_id].outcome != "done":
                return

    async def settle_crashed_turns(self) -> None:
        def settled(state: SessionState) -> Iterator[Event]:
            for agent in state.agents.values():
                if agent.busy:
                    yield from settle_open_calls(agent, crashed=True)
                    yield TurnEnded(agent.spec.id, "suspended")

        await self._journal.decide(settled)

    async def close(self) -> None:
        self._loop.closing = True
        stops: list[Awaitable[None]] = [self.interrupt(agent_id) for agent_id in self._turns]
        await asyncio.gather(*stops)

    def _stop_run(self, reason: str) -> None:
        """Stop every agent, because the log can no longer be written."""
        if not self._background.busy:
            return  # It was a command's write, and its sender gets the refusal.
        self._background.failures.append(reason)
        self._called_again.clear()
        self._loop.abort_turns(reason)
        if not self._loop.closing and (self._stopping is None or self._stopping.done()):
            self._stopping = self._background.spawn(self._fail_root(reason))

    async def _fail_root(self, reason: str) -> None:
        """Record a failed turn for the root.

        Every surface reads the run's outcome from the root, even if that was only waiting.
        """

        def ending(_: str) -> Iterator[Event]:
            root = self._journal.state.agents.get(ROOT)
            if root and ROOT not in self._turns and root.outcome != "failed":
                yield TurnEnded(ROOT, "failed", reason)

        await self.finished(ROOT)
        await self._journal.conclude(ending)
        # The HTTP event stream reads events from the log, where that ending may be missing.
        self._journal.signal(Notice(reason, "error"))

    def _finish_turn(self, agent: AgentState) -> None:
        """Forget a finished turn, and start the next one if there is input for it.

        After a turn that was stopped or failed, only input that is new since starts another.
        """
        agent_id = agent.spec.id
        del self._turns[agent_id]
        called = agent_id in self._called_again and agent.outcome != "limit"
        self._called_again.discard(agent_id)
        if called or (agent.outcome == "done" and not agent.busy):
            self.wake(agent_id)

    def _wake_on_input(self, update: Record | Signal) -> None:
        event = update.event if isinstance(update, Record) else None
        if isinstance(event, InputQueued) and event.input.delivery != "note":
            self.wake(event.agent_id)


def _cancel_once(turn: asyncio.Task[None]) -> None:
    if not turn.cancelling():
        turn.cancel()
