"""One session's part of the log: decide, commit, fold, then tell the subscribers."""

import asyncio
import logging
from collections.abc import Callable, Iterable

from tui_agent.domain.cancellation import uninterrupted
from tui_agent.domain.events import Event, Record
from tui_agent.domain.signals import Signal
from tui_agent.domain.state import SessionState
from tui_agent.store.leases import Lease
from tui_agent.store.log import EventLog

Fold = Callable[[Record], None]
Subscriber = Callable[[Record | Signal], None]
Decision = Callable[[SessionState], Iterable[Event]]

_logger = logging.getLogger(__name__)


class Journal:
    def __init__(self, log: EventLog, session_id: str, lease: Lease | None = None) -> None:
        self.log = log
        self._lease = lease
        self.state = SessionState(session_id)
        self._folds: dict[type[Event], list[Fold]] = {}
        self._subscribers: list[Subscriber] = []
        self._turn = asyncio.Lock()

    def fold(self, apply: Fold, *kinds: type[Event]) -> None:
        """Keep a feature's own state: `apply` gets each record of `kinds`, stored and new.

        Call it before `load`. Naming the kinds keeps a long session quick to open.
        """
        for kind in kinds:
            self._folds.setdefault(kind, []).append(apply)

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """A subscriber must not block. Returns the function that ends the subscription."""
        self._subscribers.append(subscriber)
        return lambda: self._subscribers.remove(subscriber)

    async def load(self) -> None:
        for record in await self.log.read(self.state.session_id, after=self.state.seq):
            self._apply(record)

    async def record(self, *events: Event) -> None:
        await self.decide(lambda _: events)

    async def decide(self, decision: Decision) -> None:
        """Commit what `decision` makes of the state, which cannot change in between.

        A cancelled caller does not stop the commit, or state and log would part ways.
        """
        await uninterrupted(self._commit(decision))

    def signal(self, signal: Signal) -> None:
        self._publish(signal)

    async def _commit(self, decision: Decision) -> None:
        async with self._turn:
            events = list(decision(self.state))
            if not events:
                return
            records = await self.log.append(self.state.session_id, events, self._lease)
            for record in records:
                self._apply(record)
            for record in records:
                self._publish(record)

    def _apply(self, record: Record) -> None:
        self.state.apply(record)
        for apply in self._folds.get(type(record.event), ()):
            apply(record)

    def _publish(self, update: Record | Signal) -> None:
        for subscriber in tuple(self._subscribers):
            try:
                subscriber(update)
            except Exception:
                _logger.exception("A subscriber failed")
