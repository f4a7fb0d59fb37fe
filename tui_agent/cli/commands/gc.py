"""Remove idle sessions' worktrees and long outputs, and free the space that nothing needs."""

import shutil
from collections.abc import Sequence
from contextlib import aclosing, suppress
from pathlib import Path

from tui_agent.cli.arguments import Parser
from tui_agent.cli.stored_sessions import repository_of, with_log
from tui_agent.cli.terminal import say, say_json, warn
from tui_agent.config.paths import Project, starting_folder
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import one_line
from tui_agent.features.orchestration.environments.lending.shared_copies import SharedCopies
from tui_agent.features.saved_work.deletion import free_space, settle_workspace
from tui_agent.features.saved_work.upgrade import carry_over
from tui_agent.git.repository import Repository
from tui_agent.git.saved_work import WorktreeSaver
from tui_agent.git.worktrees import Worktrees
from tui_agent.process.build_tools import remove_unused_build_folders
from tui_agent.process.orphans import end_orphans
from tui_agent.store.erasing import erase_deleted_rows
from tui_agent.store.leases import LeaseHeld, Leases, session_lease
from tui_agent.store.log import EventLog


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
    project, outcomes = Project.at(starting_folder()), []
    repository = repository_of(project)
    worktrees = Worktrees(repository, *project.all_worktrees)
    saver = WorktreeSaver(repository, worktrees)
    for problem in await carry_over(project, log, repository):
        warn(problem)
    async with Leases(log.database) as leases, aclosing(worktrees):
        folders = [
            path for top in (*project.all_worktrees, project.output) for path in top.glob("*/")
        ]
        for session_id in sorted({folder.name for folder in folders}):
            session_folder = project.worktrees_for(session_id) / session_id
            output = project.output / session_id
            try:
                await end_orphans((await leases.acquire(session_lease(session_id))).orphans)
            except LeaseHeld:
                held = (str(folder) for folder in (session_folder, output) if folder.exists())
                outcomes += [_Outcome(session_id, p, False, "its session is running") for p in held]
                continue
            await settle_workspace(project, session_id)
            outcomes += [
                await _remove_worktree(saver, path) for path in sorted(session_folder.glob("*/"))
            ]
            with suppress(OSError):
                session_folder.rmdir()
            outcomes += [_remove_output(output)] if output.exists() else []
        await worktrees.remove_stray_git_folders()
    copies = SharedCopies(project.worktrees)
    if await copies.remove():
        outcomes.append(_Outcome("", str(copies.folder), True, "shared copies of lent folders"))
    remove_unused_build_folders()
    outcomes += await _compact(project, repository, log)
    for problem in await erase_deleted_rows(log.database):
        warn(problem)
    return outcomes


async def _compact(project: Project, repository: Repository, log: EventLog) -> list[_Outcome]:
    try:
        store = await repository.store()
        freed = await free_space(project, repository, Leases(log.database)) >> 20
        owners = {name.partition("/")[0] for name in await store.refs()}
    except (Refusal, OSError) as error:
        return [_Outcome("", str(project.data_dir / "git"), False, one_line(str(error), 300))]
    objects = str(store.folder / "objects")
    outcomes = [_Outcome("", objects, True, f"{freed:,} MiB that nothing needs")] if freed else []
    stored = {row[0] for row in await log.database.fetch("SELECT session_id FROM sessions")}
    for session_id in sorted(owners - stored):
        reason = (
            f"the work of a deleted session, which `tui-agent export --session {session_id}` "
            f"lists and `tui-agent sessions delete {session_id} --discard-work` removes"
        )
        outcomes.append(_Outcome(session_id, str(store.folder), False, reason))
    return outcomes


def _remove_output(folder: Path) -> _Outcome:
    try:
        shutil.rmtree(folder)
    except OSError as error:
        return _Outcome(folder.name, str(folder), False, error.strerror or str(error))
    return _Outcome(folder.name, str(folder), True, "output that was too long for the model")


async def _remove_worktree(saver: WorktreeSaver, path: Path) -> _Outcome:
    session_id = path.parent.name
    if not await saver.owns(path):
        return _Outcome(session_id, str(path), False, "it is no worktree of a stored session")
    try:
        unsaved = await saver.put_away(path)
    except (Refusal, OSError) as error:
        return _Outcome(session_id, str(path), False, one_line(str(error), 300))
    if unsaved:
        return _Outcome(session_id, str(path), False, f"no ref can hold {', '.join(unsaved)}")
    return _Outcome(session_id, str(path), True, "its work is saved")
