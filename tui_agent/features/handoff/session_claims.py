"""One of our own sessions in the ledger: what it holds, takes up and hands over."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from tui_agent.domain.cancellation import uninterrupted
from tui_agent.domain.errors import Refusal
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import WORKING, Task
from tui_agent.domain.text import cut
from tui_agent.features.handoff import claims
from tui_agent.features.handoff.actors import Actor, session_digest
from tui_agent.features.handoff.changes import read_working_tree
from tui_agent.features.handoff.ledger import Ledger, LedgerEntry, ledger_path, open_ledger
from tui_agent.features.handoff.repositories import RepositoryIdentity, overlap
from tui_agent.features.handoff.session_summary import summarise_session

T = TypeVar("T")
_EARLIER = " Earlier evidence: "


class SessionClaims:
    """Claims, takes up and hands over ledger tasks for one of our sessions.

    Only showing a running task or handing work over creates the ledger.
    """

    def __init__(self, state: SessionState, root: Path) -> None:
        self._state = state
        self._database, self._place = ledger_path(), RepositoryIdentity.at(root)
        self._actor = Actor("tui-agent", session_digest(state.session_id))
        self._lock = asyncio.Lock()
        # Of each task handed over, which a second handoff updates. Our own goal is left empty.
        self._goals: dict[str, str] = {}

    @property
    def has_ledger(self) -> bool:
        return self._database.exists()

    @property
    def running(self) -> list[Task]:
        return [task for task in self._state.tasks if task.status in WORKING and not task.paused]

    async def free(self) -> list[LedgerEntry]:
        """The work that others left, the newest first."""
        pending = await self._transact(lambda it: it.entries("pending")) if self.has_ledger else []
        return [e for e in pending if not (e.plan_task and e.owner == self._actor.session)]

    async def take(self, task_id: str) -> LedgerEntry:
        def claim(ledger: Ledger) -> LedgerEntry:
            if (entry := claims.require_task(ledger, task_id)).status == "succeeded":
                raise Refusal("That task has been completed in the meantime.")
            # Our handoff will replace the evidence, so the details take it in.
            notes = filter(None, (entry.details.partition(_EARLIER)[0], entry.evidence))
            details = cut(_EARLIER.join(notes), claims.NOTE_LIMIT) if entry.evidence else ""
            draft = entry._replace(summary=entry.id, details=details)
            _unless_occupied(claims.checkpoint(ledger, self._actor, draft))
            return entry

        return await self._transact(claim)

    async def put_back(self, entry: LedgerEntry) -> None:
        await self._transact(lambda ledger: ledger.save(entry, "released"))

    async def finish(self, task_id: str) -> None:
        await self._transact(
            lambda it: _unless_occupied(
                claims.hand_off(it, self._actor, task_id, "", completed=True)
            )
        )

    async def hand_over(self, next_step: str, *, completed: bool) -> list[LedgerEntry]:
        """Release what the session took up or, with nothing taken, its work as a new task."""
        state, changed = self._state, list[str]()
        with suppress(Refusal):
            changed += (
                await asyncio.to_thread(read_working_tree, self._place.checkout, self._database)
            ).changed
        for task in state.tasks:
            changed += task.report.paths if task.report else []
        files, title = list(dict.fromkeys(changed)), state.plan.title if state.plan else state.title

        def release(ledger: Ledger) -> list[LedgerEntry]:
            self._show(ledger, [])
            again = [entry for entry in ledger.unfinished() if entry.id in self._goals]
            entries = self._held(ledger) or again
            if not entries:
                draft = claims.draft_task(ledger, title or next_step)
                entries = [_unless_occupied(claims.checkpoint(ledger, self._actor, draft))]
                self._goals[entries[0].id] = ""
            return [release_one(ledger, entry) for entry in entries]

        def release_one(ledger: Ledger, entry: LedgerEntry) -> LedgerEntry:
            goal = self._goals.setdefault(entry.id, entry.summary)
            evidence = summarise_session(state, files, next_step, goal)
            return _unless_occupied(
                claims.hand_off(ledger, self._actor, entry.id, evidence, completed=completed)
            )

        return await self._transact(release)

    async def publish(self) -> None:
        """Show the running tasks, and renew every lease."""

        def update(ledger: Ledger) -> None:
            self._show(ledger, self.running)
            claims.renew(ledger, self._actor.session)

        if self.running or self.has_ledger:
            await self._transact(update)

    async def leave(self) -> None:
        def release_all(ledger: Ledger) -> None:
            self._show(ledger, [])
            for entry in self._held(ledger):
                if entry.status == "running":
                    ledger.save(entry._replace(status="pending"), "released")

        if self.has_ledger:
            with suppress(Refusal):  # Then the leases run out.
                await self._transact(release_all)

    async def clashes(self, tasks: Sequence[Task]) -> list[str]:
        """A line for each path of these tasks that another agent holds."""
        if not (any(task.paths for task in tasks) and self.has_ledger):
            return []
        running = await self._transact(lambda ledger: ledger.entries("running"))
        return [
            f"{task.id}: {entry.agent} holds {path!r} for {entry.summary!r}"
            for task in tasks
            for entry in running
            if entry.owner != self._actor.session
            for path in overlap(self._paths(task), entry.paths)
        ]

    def _owned(self, ledger: Ledger) -> list[LedgerEntry]:
        return [entry for entry in ledger.unfinished() if entry.owner == self._actor.session]

    def _held(self, ledger: Ledger) -> list[LedgerEntry]:
        """What the session took up or created, without the tasks of its own plan."""
        return [entry for entry in self._owned(ledger) if not entry.plan_task]

    def _show(self, ledger: Ledger, tasks: Sequence[Task]) -> None:
        shown = {entry.plan_task: entry for entry in self._owned(ledger) if entry.plan_task}
        for task in tasks:
            entry = shown.pop(task.run_id, None)
            if entry is None or entry.lapsed:
                details = f"{task.goal} (`tui-agent --resume {self._state.session_id}`)"
                draft = entry or claims.draft_task(
                    ledger, task.title.strip() or task.id, self._paths(task), details
                )
                draft = claims.lease_task(
                    ledger, draft._replace(plan_task=task.run_id), self._actor
                )
                ledger.save(draft, "claimed" if entry else "created")
        for entry in shown.values():
            ledger.delete(entry)

    def _paths(self, task: Task) -> list[str]:
        return [self._place.relative(path) for path in task.paths]

    async def _transact(self, work: Callable[[Ledger], T]) -> T:
        def in_transaction() -> T:
            with open_ledger(self._database, self._place.id) as ledger:
                return work(ledger)

        async with self._lock:
            return await uninterrupted(asyncio.to_thread(in_transaction))


def _unless_occupied(outcome: claims.ClaimResult) -> LedgerEntry:
    if outcome.state == "occupied":
        raise Refusal(
            f"{outcome.entry.agent} holds this task or one of its paths. It is free again when "
            "that agent hands it over or its lease ends."
        )
    return outcome.entry
