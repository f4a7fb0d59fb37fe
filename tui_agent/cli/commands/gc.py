"""Remove the worktrees of sessions that are not running, after saving their work."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tui_agent.cli.arguments import Parser
from tui_agent.cli.stored import with_log
from tui_agent.cli.terminal import say, say_json
from tui_agent.config.paths import Project
from tui_agent.domain.base import Data
from tui_agent.store.leases import Leases, Owned, session_lease
from tui_agent.store.log import EventLog
from tui_agent.workspace.orphans import end_orphans
from tui_agent.workspace.repository import Repository
from tui_agent.workspace.shelf import Shelf
from tui_agent.workspace.worktrees import Worktrees


class _Outcome(Data, frozen=True):
    session_id: str
    path: str
    removed: bool
    reason: str


def main(argv: Sequence[str]) -> int:
    parser = Parser(prog="tui-agent gc", description=__doc__)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(argv)
    outcomes = with_log(_collect)
    if arguments.json:
        say_json(outcomes)
    else:
        lines = [f"{'Removed' if o.removed else 'Kept'} {o.path}: {o.reason}" for o in outcomes]
        say("\n".join(lines) or "There is nothing to remove.")
    return 0


async def _collect(log: EventLog) -> list[_Outcome]:
    project, outcomes = Project.at(Path.cwd()), []
    repository = Repository(project.root, project.data_dir / "git")
    shelf = Shelf(repository, Worktrees(repository, project.worktrees))
    async with Leases(log.database) as leases:
        for folder in sorted(project.worktrees.glob("*/")):
            try:
                await end_orphans((await leases.acquire(session_lease(folder.name))).orphans)
            except Owned:
                outcomes.append(_Outcome(folder.name, str(folder), False, "its session is running"))
                continue
            for path in sorted(entry for entry in folder.iterdir() if entry.is_dir()):
                outcomes.append(await _put_away(shelf, path))
            with suppress(OSError):
                folder.rmdir()
    return outcomes


async def _put_away(shelf: Shelf, path: Path) -> _Outcome:
    session_id = path.parent.name
    if not await shelf.owns(path):
        return _Outcome(session_id, str(path), False, "it is no worktree of ours")
    if unsaved := await shelf.put_away(path):
        return _Outcome(session_id, str(path), False, f"no ref can hold {', '.join(unsaved)}")
    return _Outcome(session_id, str(path), True, f"saved under refs/tui-agent/{session_id}/")
