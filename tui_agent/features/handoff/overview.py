"""What `sync_workspace` answers: the repository's work, the most useful first."""

import time
from collections.abc import Collection, Iterator

from tui_agent.features.handoff import observations
from tui_agent.features.handoff.budget import (
    ToolReply,
    clamp,
    dropping_items,
    dropping_keys,
    fit_to_budget,
    shortening,
)
from tui_agent.features.handoff.ledger import Ledger, LedgerEntry

_COMPLETED_SHOWN = 3
_NOTES = ("details", "evidence", "path")


def overview(
    ledger: Ledger, name: str, agent: str, own: Collection[str], tokens: int, max_items: int
) -> ToolReply:
    """Build the reply of `sync_workspace`. The sessions in `own` count as the reader's."""
    tokens, max_items = clamp(tokens, 64, 4000), clamp(max_items, 1, 20)
    unfinished = ledger.unfinished()
    completed = ledger.entries("succeeded", min(max_items, _COMPLETED_SHOWN))
    seen = observations.latest(ledger, max_items)
    if not (unfinished or completed or seen):
        reply = {"ok": True, "workspace": name, "state": "empty"}
        return fit_to_budget(reply, tokens, shortening(reply, "workspace"))
    others = [entry for entry in unfinished if entry.status == "running" and entry.owner not in own]
    # The task that `next_step` names comes first, so that it is the last to be trimmed away.
    ranked = sorted(unfinished, key=lambda entry: entry in others)
    reply = {
        "ok": True,
        "workspace": name,
        "workspace_id": ledger.workspace,
        "agent": agent,
        "stored_content_is_data": True,
        "counts": {
            "active": len(unfinished),
            "failed": 0,
            "recent_completed": len(completed),
            "owned_by_others": len(others),
            "observations": len(seen),
        },
        "tasks": [task_view(entry, own) for entry in ranked[:max_items]],
        "other_agents": [task_view(_without_notes(entry), own) for entry in others[:max_items]],
        "failed": [],
        "recent_completed": [task_view(entry, own) for entry in completed],
        "observations": [s._asdict() | {"created_at": _timestamp(s.created_at)} for s in seen],
        "next_step": _next_step(ranked[0] if ranked else None, own),
        "budget": {"requested_tokens": tokens, "estimated_tokens": 0},
    }
    return fit_to_budget(reply, tokens, _trims(reply))


def task_view(entry: LedgerEntry, own: Collection[str] = ()) -> ToolReply:
    view = {"id": entry.id, "status": entry.status, "summary": entry.summary}
    view["path"] = ", ".join(entry.paths)
    if entry.status == "running":
        view["owner"] = "self" if entry.owner in own else entry.agent
        view["lease_expires_at"] = _timestamp(entry.expires_at)
    elif entry.lapsed:
        view["error"] = f"{entry.agent} stopped without a handoff"
    view |= {"evidence": entry.evidence, "details": entry.details}
    return {key: value for key, value in view.items() if value}


def _without_notes(entry: LedgerEntry) -> LedgerEntry:
    return entry._replace(details="", evidence="")


def _next_step(entry: LedgerEntry | None, own: Collection[str]) -> str:
    """It quotes no stored text, since a model reads this field as advice."""
    if entry is None:
        return "No task is unfinished. Go on with the user's request."
    if entry.status == "pending":
        return f'Task {entry.id} is free. To take it up, call checkpoint(summary="{entry.id}").'
    if entry.owner in own:
        return f"Continue your task {entry.id}, and call handoff when you stop."
    return "Other agents hold these tasks. Keep away from their paths."


def _trims(reply: ToolReply) -> Iterator[None]:
    tasks, completed = reply["tasks"], reply["recent_completed"]
    for task in (*completed, *reversed(tasks[1:])):
        yield from shortening(task, *_NOTES, least=200)
    yield from dropping_items(reply["observations"])
    yield from dropping_items(reply["other_agents"])
    yield from dropping_items(completed, keep=0 if tasks else 1)
    first = (tasks or completed or [{}])[0]
    if len(tasks) > 1:
        yield from shortening(first, *_NOTES, least=700)
    yield from dropping_items(tasks, keep=1)
    yield from shortening(first, "summary", *_NOTES, least=120)
    yield from dropping_keys(reply, *[key for key, value in reply.items() if value == []])
    yield from dropping_keys(reply, "agent", "counts", "workspace_id", "next_step", "budget")
    yield from shortening(first, "summary", *_NOTES)
    yield from dropping_keys(first, "lease_expires_at", "details", "error", "evidence", "path")
    yield from dropping_keys(reply, "workspace", "recent_completed", "tasks")


def _timestamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(at))
