"""Taking, keeping and giving up tasks. Nothing else changes who owns one."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from tui_agent.domain.errors import Refusal
from tui_agent.features.handoff.actors import Actor
from tui_agent.features.handoff.ledger import Ledger, LedgerEntry
from tui_agent.features.handoff.repositories import overlap
from tui_agent.features.handoff.text import clean_for_ledger

LEASE_SECONDS = 600
SHORTEST_LEASE, LONGEST_LEASE = 10, 3600
SUMMARY_LIMIT = PATH_LIMIT = 500
NOTE_LIMIT = 2000


class ClaimResult(NamedTuple):
    """The result of trying to claim a task.

    When `state` is `occupied`, the entry is the one that stands in the way.
    """

    state: str
    entry: LedgerEntry


def draft_task(
    ledger: Ledger, summary: str, paths: Iterable[str] = (), details: str = ""
) -> LedgerEntry:
    """A task that is not saved yet."""
    if not (summary := clean_for_ledger(summary, SUMMARY_LIMIT)):
        raise Refusal("The summary is empty. Say in a few words what the task is.")
    kept = tuple(clean_for_ledger(path, PATH_LIMIT) for path in paths)
    task_id = os.urandom(6).hex()
    return LedgerEntry(
        task_id, ledger.workspace, "pending", summary, kept, clean_for_ledger(details, NOTE_LIMIT)
    )


def lease_task(
    ledger: Ledger, entry: LedgerEntry, actor: Actor, seconds: float = LEASE_SECONDS
) -> LedgerEntry:
    seconds = min(max(seconds, SHORTEST_LEASE), LONGEST_LEASE)
    return entry._replace(
        status="running",
        owner=actor.session,
        agent=actor.agent,
        server_pid=actor.server_pid,
        lease_seconds=seconds,
        expires_at=ledger.now + seconds,
    )


def checkpoint(
    ledger: Ledger, actor: Actor, draft: LedgerEntry, seconds: float = LEASE_SECONDS
) -> ClaimResult:
    """Claim the unfinished task that the draft names, or else the draft as a new one."""
    known = _meant_by(draft, ledger.unfinished())
    entry = known._replace(details=draft.details or known.details) if known else draft
    others = [each for each in ledger.entries("running") if each.owner != actor.session]
    for other in sorted(others, key=lambda each: each.id != entry.id):
        if other.id == entry.id or overlap(entry.paths, other.paths):
            return ClaimResult("occupied", other)
    state = "resumed" if entry.status == "running" else "claimed"
    entry = lease_task(ledger, entry._replace(plan_task=""), actor, seconds)
    return ClaimResult(state, ledger.save(entry, state if known else "created"))


def hand_off(
    ledger: Ledger, actor: Actor, task_id: str, evidence: str, *, completed: bool = False
) -> ClaimResult:
    entry = require_task(ledger, task_id)
    if entry.status == "running" and entry.owner != actor.session:
        return ClaimResult("occupied", entry)
    if completed and entry.status == "succeeded":
        raise Refusal(f"Task {entry.id} is completed already.")
    status = "succeeded" if completed or entry.status == "succeeded" else "pending"
    event = "completed" if completed else "released" if entry.status == "running" else "noted"
    evidence = clean_for_ledger(evidence, NOTE_LIMIT) or entry.evidence
    entry = entry._replace(
        status=status, owner="", agent=actor.agent, evidence=evidence, plan_task=""
    )
    return ClaimResult(status, ledger.save(entry, event))


def require_task(ledger: Ledger, task_id: str) -> LedgerEntry:
    task_id = clean_for_ledger(task_id, 80)
    if (entry := ledger.find(task_id)) is None:
        raise Refusal(f"This repository has no task {task_id!r} in the handoff ledger.")
    return entry


def renew(ledger: Ledger, *sessions: str) -> None:
    for entry in ledger.entries("running"):
        if entry.owner in sessions:
            ledger.renew(entry)


def _meant_by(draft: LedgerEntry, unfinished: list[LedgerEntry]) -> LedgerEntry | None:
    """The task that a draft names. Its id serves too, since a reply may have cut its summary."""
    for entry in unfinished:
        same = (entry.summary, ", ".join(entry.paths)) == (draft.summary, ", ".join(draft.paths))
        if same or entry.id == draft.summary:
            return entry
    namesakes = [entry for entry in unfinished if entry.summary == draft.summary]
    return namesakes[0] if len(namesakes) == 1 and not draft.paths else None
