"""Renaming, replacing, forking and deleting sessions, whether or not they are open."""

from tui_agent.domain.base import new_id
from tui_agent.domain.commands.session import RenameSession
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.session import SessionRenamed
from tui_agent.domain.export import fold_records
from tui_agent.domain.fork import fork_events
from tui_agent.domain.state import SessionState
from tui_agent.domain.text import one_line
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.session import Session
from tui_agent.runtime.worktree import copy_work


async def rename(runtime: Runtime, session_id: str, title: str) -> None:
    """Opening a stored session would set its unfinished children going, so this does not."""
    if session := runtime.open_sessions.get(session_id):
        await session.send(RenameSession(title))
    else:
        await runtime.context.log.append(session_id, [SessionRenamed(one_line(title))])


async def start_after(
    runtime: Runtime, before: SessionState, *, worktree: bool | None = None
) -> Session:
    """Start the session that takes the place of `before`, as `/new` does on every surface.

    Unless `worktree` says otherwise, it has a worktree if `before` has one: the mode that it takes
    over may have been chosen because the checkout was out of reach.
    """
    if worktree is None:
        worktree = before.root.spec.session_worktree
    session = await runtime.new_session(worktree=worktree)
    await session.take_settings_from(before)
    return session


async def fork(runtime: Runtime, session_id: str, title: str = "") -> Session:
    log, fork_id = runtime.context.log, new_id()
    state = fold_records(session_id, await log.read(session_id))
    if not state.root.history:
        raise Refusal("Nothing has been said yet, so there is nothing to fork.")
    title = one_line(title or f"{one_line(state.title, 70)} (fork)")
    cwd = ""
    if state.root.spec.session_worktree:
        await copy_work(runtime.context, runtime.shared, session_id, fork_id)
        cwd = str(runtime.project.cwd)
    await log.append(fork_id, list(fork_events(state, title, cwd)))
    return await runtime.resume(fork_id)


async def delete(runtime: Runtime, session_id: str, *, discard_work: bool = False) -> list[str]:
    """Returns what stays, and why."""
    from tui_agent.features.saved_work.deletion import delete_session

    await runtime.close_session(session_id)
    context = runtime.context
    return await delete_session(
        context.project, context.log, context.repository, session_id, discard_work=discard_work
    )
