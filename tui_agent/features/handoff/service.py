"""The four tools, for one agent in one repository."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tui_agent.domain.errors import Refusal
from tui_agent.features.handoff import claims
from tui_agent.features.handoff.actors import Actor
from tui_agent.features.handoff.budget import ToolReply
from tui_agent.features.handoff.changes import record_change
from tui_agent.features.handoff.delta import delta
from tui_agent.features.handoff.ledger import open_ledger
from tui_agent.features.handoff.overview import overview
from tui_agent.features.handoff.repositories import RepositoryIdentity
from tui_agent.features.handoff.text import clean_for_ledger


class HandoffService(NamedTuple):
    """Carries out the handoff tools for one agent. Each call renews the agent's leases."""

    database: Path
    place: RepositoryIdentity
    actor: Actor

    def sync_workspace(self, token_budget: int = 500, max_items: int = 6) -> ToolReply:
        with suppress(Refusal):  # The tasks are worth having even when git fails.
            record_change(self.database, self.place, self.actor)
        with open_ledger(self.database, self.place.id) as ledger:
            claims.renew(ledger, self.actor.session)
            own = [self.actor.session]
            return overview(ledger, self.place.name, self.actor.agent, own, token_budget, max_items)

    def checkpoint(
        self,
        summary: str,
        path: str | None = None,
        details: str | None = None,
        lease_seconds: int = claims.LEASE_SECONDS,
    ) -> ToolReply:
        written = clean_for_ledger(path or "", claims.PATH_LIMIT * 2)
        paths = [self.place.relative(written)] if written else []
        with open_ledger(self.database, self.place.id) as ledger:
            claims.renew(ledger, self.actor.session)
            draft = claims.draft_task(ledger, summary, paths, details or "")
            outcome = claims.checkpoint(ledger, self.actor, draft, lease_seconds)
        return _claim_reply(outcome) | {"workspace": self.place.name}

    def handoff(self, task_id: str, evidence: str, completed: bool = False) -> ToolReply:
        with open_ledger(self.database, self.place.id) as ledger:
            claims.renew(ledger, self.actor.session)
            outcome = claims.hand_off(ledger, self.actor, task_id, evidence, completed=completed)
        return _claim_reply(outcome)

    def resume_delta(
        self,
        correlation_id: str,
        since_revision: int = 0,
        max_items: int = 5,
        token_budget: int = 600,
        known_state_hash: str | None = None,
        include_blocked: bool = False,
    ) -> ToolReply:
        """A folder serves as `correlation_id` too."""
        if not (named := correlation_id.strip()) or len(named) > claims.PATH_LIMIT:
            return {"error": "correlation_id must be the workspace_id that sync_workspace gave."}
        if since_revision < 0:
            return {"error": "since_revision must be 0 or more."}
        workspace = named if named.startswith("repo:") else RepositoryIdentity.at(named).id
        with open_ledger(self.database, workspace) as ledger:
            claims.renew(ledger, self.actor.session)
            return delta(
                ledger, since_revision, max_items, token_budget, known_state_hash, include_blocked
            )


def _claim_reply(outcome: claims.ClaimResult) -> ToolReply:
    reply: ToolReply = {"ok": True, "task_id": outcome.entry.id, "state": outcome.state}
    if outcome.state == "occupied":
        reply |= {"ok": False, "owner": outcome.entry.agent, "continue_coding": True}
    return reply
