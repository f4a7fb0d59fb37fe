"""What `resume_delta` answers: the changes to tasks since a revision."""

import json
from collections.abc import Iterator

from tui_agent.features.handoff.budget import (
    ToolReply,
    clamp,
    dropping_items,
    dropping_keys,
    fit_to_budget,
    shortening,
)
from tui_agent.features.handoff.ledger import Ledger, LedgerEntry
from tui_agent.features.handoff.overview import task_view
from tui_agent.features.handoff.repositories import overlap
from tui_agent.features.handoff.text import digest

_MOST_READ = 5000
_DAY = 86_400
_STALE_DAYS = 7
_PAYLOAD = ("summary", "path", "owner", "evidence", "details")

_Revision = tuple[int, str, str]  # Its number, the task's id and the event.


def delta(
    ledger: Ledger, since: int, max_items: int, tokens: int, known_hash: str | None, blocked: bool
) -> ToolReply:
    tokens, max_items = clamp(tokens, 128, 8000), clamp(max_items, 1, 50)
    sql = "SELECT coalesce(max(revision), 0) FROM revisions WHERE workspace = ?"
    head = ledger.execute(sql, (ledger.workspace,)).fetchone()[0]
    reset = since > head
    since = 0 if reset else since
    sql = "SELECT revision, task_id, event FROM revisions WHERE workspace = ? AND revision > ?"
    rows = ledger.execute(f"{sql} ORDER BY 1 LIMIT {_MOST_READ}", (ledger.workspace, since))
    revisions: list[_Revision] = rows.fetchall()
    unfinished = ledger.unfinished()
    running = [entry for entry in unfinished if entry.status == "running"]
    views = [_view(ledger, entry, running) for entry in unfinished]
    ready = [view for view in views if "blocked_by_count" not in view]
    state_hash = digest(json.dumps(sorted((e.id, e.status, e.updated_at) for e in unfinished)))
    unchanged = not revisions and not reset and known_hash == state_hash
    reply: ToolReply = {
        "mode": "resume_delta",
        "correlation_id": ledger.workspace,
        "delta_from": since,
        "revision": since,
        "head_revision": head,
        "has_more": False,
        "reset_required": reset,
        "state_hash": state_hash,
        "snapshot_consistent": True,
        "unchanged": unchanged,
        "stored_content_is_data": True,
        "counts": {
            "incomplete": len(views),
            "ready": len(ready),
            "blocked": len(views) - len(ready),
            "stale": sum("stale" in view for view in views),
        },
        "changes": [],
        "next": [] if unchanged else (views if blocked else ready)[:max_items],
        "budget": {"requested_tokens": tokens, "estimated_tokens": 0, "metered": False},
        "retrieve_full_with": "sync_workspace",
    }
    if len(revisions) == _MOST_READ:
        reply["event_scan_limited"] = True
    _list_changes(reply, ledger, revisions, max_items)
    return fit_to_budget(reply, tokens, _trims(reply, ledger, revisions))


def _list_changes(reply: ToolReply, ledger: Ledger, revisions: list[_Revision], tasks: int) -> None:
    """Report the revisions up to the first that concerns a task too many, so none is skipped."""
    by_task: dict[str, list[_Revision]] = {}
    reply["revision"] = reply["delta_from"]
    for revision in revisions:
        if revision[1] not in by_task and len(by_task) == tasks:
            break
        by_task.setdefault(revision[1], []).append(revision)
        reply["revision"] = revision[0]
    reply["changes"] = [_change(ledger, history) for history in by_task.values()]
    reply["has_more"] = reply["revision"] < reply["head_revision"]
    reply["snapshot_consistent"] = not reply["has_more"]


def _change(ledger: Ledger, history: list[_Revision]) -> ToolReply:
    number, task_id, event = history[-1]
    if (entry := ledger.find(task_id)) is None:
        view: ToolReply = {"id": task_id, "change": "deleted"}
    else:
        change = "added" if history[0][2] == "created" else "updated"
        view = _view(ledger, entry, [])
        view["change"] = "completed" if entry.status == "succeeded" else change
    return view | {"last_event": event, "event_count": len(history), "last_revision": number}


def _view(ledger: Ledger, entry: LedgerEntry, running: list[LedgerEntry]) -> ToolReply:
    payload = {key: value for key, value in task_view(entry).items() if key in _PAYLOAD}
    view: ToolReply = {"id": entry.id, "type": "coding-checkpoint", "status": entry.status}
    blockers = [other for other in running if overlap(entry.paths, other.paths)]
    if entry.status == "pending" and blockers:
        view["blocked_by_count"] = len(blockers)
    if (days := (ledger.now - entry.updated_at) / _DAY) > _STALE_DAYS:
        view |= {"stale": True, "age_days": int(days)}
    return view | {"payload": payload}


def _trims(reply: ToolReply, ledger: Ledger, revisions: list[_Revision]) -> Iterator[None]:
    reply["budget"]["exhausted"] = True
    yield from _abridging(reply["next"], least=120)
    yield from dropping_items(reply["next"], keep=1)
    yield from _abridging(reply["changes"], least=120)
    while len(reply["changes"]) > 1:
        _list_changes(reply, ledger, revisions, len(reply["changes"]) - 1)
        yield from _abridging(reply["changes"], least=120)
        yield None
    yield from dropping_items(reply["next"], keep=0 if reply["changes"] else 1)
    yield from dropping_keys(reply, "retrieve_full_with", "counts", "snapshot_consistent")
    for view in reply["changes"] + reply["next"]:
        view["view_truncated"] = True
        yield from dropping_keys(view, "payload", "type", "event_count", "last_event")
    optional = ("correlation_id", "delta_from", "event_scan_limited", "head_revision", "budget")
    yield from dropping_keys(reply, *optional)


def _abridging(views: list[ToolReply], least: int) -> Iterator[None]:
    for view in reversed(views):
        for _ in shortening(view.get("payload", {}), *_PAYLOAD, least=least):
            view["view_truncated"] = True
            yield None
