"""Moving the work that release 0.1.0 kept in the user's repository into our store."""

from collections.abc import Mapping

from tui_agent.config.paths import Project
from tui_agent.domain.errors import Refusal
from tui_agent.domain.export import fold_records
from tui_agent.git.repository import Repository
from tui_agent.git.saved_work import baseline_ref, is_trial
from tui_agent.git.upgrade import copy_old_refs, old_refs, remove_old_refs, unregister
from tui_agent.git.worktrees import Worktrees, is_ready, ref_name
from tui_agent.process.orphans import end_orphans
from tui_agent.store.leases import LeaseHeld, Leases, session_lease
from tui_agent.store.log import EventLog
from tui_agent.store.sessions import known_sessions


async def carry_over(
    project: Project, log: EventLog, repository: Repository, held: str = ""
) -> list[str]:
    """Move the old refs of each idle session into the store, and return what went wrong.

    The caller has the lease of the session `held`, if it names one. A running session is passed
    over, since release 0.1.0 may be what runs it. So is one that this project never had: the linked
    worktrees of a repository share its refs, but not their logs.
    """
    try:
        found = await old_refs(repository)
    except Refusal:  # Whatever needs git next will say what is wrong with it.
        return []
    problems: list[str] = []
    for session_id in sorted(found.keys() & await known_sessions(log.database)) if found else ():
        try:
            async with Leases(log.database) as leases:
                if session_id != held:
                    await end_orphans((await leases.acquire(session_lease(session_id))).orphans)
                await _copy(log, repository, session_id, found[session_id])
                await _detach_worktrees(project, repository, session_id)
                await remove_old_refs(repository, found[session_id])
        except LeaseHeld:
            continue
        except (Refusal, OSError) as error:
            problems.append(
                f"The saved work of session {session_id} could not be moved out of your "
                f"repository, and stays under refs/tui-agent/{session_id}/. {error}"
            )
    return problems


async def _copy(
    log: EventLog, repository: Repository, session_id: str, refs: Mapping[str, str]
) -> None:
    await copy_old_refs(repository, refs)
    # The baseline of a task that had not started yet had no ref.
    plan = fold_records(session_id, await log.read(session_id)).plan
    bases = {task.base for task in (plan.tasks if plan else ()) if task.base}
    if bases := bases - await repository.missing(bases):
        await repository.keep_all({baseline_ref(session_id, base): base for base in bases})


async def _detach_worktrees(project: Project, repository: Repository, session_id: str) -> None:
    """Make each worktree a repository of its own, and take it off the user's list of worktrees."""
    folder = project.worktrees_for(session_id) / session_id
    worktrees = Worktrees(repository, *project.all_worktrees)
    for path in filter(is_ready, folder.glob("*/")):
        if not is_trial(path.name) and (latest := await repository.kept(ref_name(path))):
            await worktrees.mend(path, latest)
    unregister((await repository.location()).common_dir, folder)
