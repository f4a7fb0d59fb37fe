"""Checks the handoff ledger, and whether each other coding agent is set up to use it."""

from pathlib import Path

from tui_agent.cli.checks import Finding
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import counted
from tui_agent.features.handoff.actors import HOSTS
from tui_agent.features.handoff.hosts.setup import apply, is_installed
from tui_agent.features.handoff.ledger import ledger_path, open_ledger
from tui_agent.features.handoff.repositories import RepositoryIdentity
from tui_agent.session.runtime_context import RuntimeContext


async def check(context: RuntimeContext) -> list[Finding]:
    database = ledger_path()
    return [
        _ledger(database, context.project.root),
        *(_host(name, database) for name in HOSTS),
    ]


def _ledger(database: Path, root: Path) -> Finding:
    if not database.exists():
        return Finding("handoff ledger", "ok", f"{database} is made on first use")
    try:
        with open_ledger(database, RepositoryIdentity.at(root).id) as ledger:
            tasks = counted(len(ledger.unfinished()), "unfinished task")
    except Refusal as problem:
        return Finding("handoff ledger", "failed", str(problem))
    return Finding("handoff ledger", "ok", f"{database}, {tasks} here")


def _host(name: str, database: Path) -> Finding:
    title, needed = f"handoff {name}", apply("setup", name, database, dry_run=True)
    if needed.status == "error":
        return Finding(title, "warning", needed.error)
    if needed.status == "unchanged":
        return Finding(title, "ok", "set up")
    if apply("remove", name, database, dry_run=True).status != "absent":
        detail = (
            f"entries are missing, or name another Python or ledger, in {', '.join(needed.files)}"
        )
        return Finding(title, "warning", f"{detail}; run `tui-agent handoff repair {name}`")
    advice = f"not set up; run `tui-agent handoff setup {name}`"
    return Finding(title, "ok", advice if is_installed(name) else "not installed")
