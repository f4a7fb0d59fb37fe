"""Carrying out what was chosen in the switcher."""

import shlex

from tui_agent.domain.commands.session import SetModel
from tui_agent.domain.errors import Refusal
from tui_agent.domain.export import session_markdown
from tui_agent.domain.text import clip, one_line
from tui_agent.runtime import stored_sessions
from tui_agent.runtime.queries import Archive, Hit, SessionQueries, export_session
from tui_agent.runtime.session import Session
from tui_agent.ui.controller import PickerRow, UiController
from tui_agent.ui.screens.sessions.rows import Entry
from tui_agent.ui.screens.sessions.switcher import NEW_SESSION_VERBS, SessionSwitcher, SwitcherState

_MOST_READ = 40_000


async def browse_sessions(controller: UiController, query: str) -> None:
    """The list comes back after an operation that leaves the same session on screen."""
    view = SwitcherState(query)
    async with SessionQueries(controller.runtime).archive() as archive:
        while chosen := await controller.show(SessionSwitcher(archive, view)):
            verb, entry = chosen
            if entry is None or verb in NEW_SESSION_VERBS:
                controller.run(f"app.{verb}")
                return
            try:
                if verb in ("open", "fork") and archive.is_own(entry.session_id):
                    async with controller.changing_session():
                        forking = verb == "fork"
                        await (
                            fork_session(controller, entry.session_id)
                            if forking
                            else _open(controller, entry)
                        )
                    return
                view.notice = await _carry_out(controller, archive, view, verb, entry)
            except Refusal as refusal:
                view.notice = str(refusal)


async def bring_forward(controller: UiController, session: Session) -> None:
    controller.focus("prompt")
    if session is not controller.session:
        await controller.switch(session)


async def new_session(controller: UiController, *, worktree: bool | None = None) -> None:
    """Start a session in place of the one on screen. It goes on with that one's model too."""
    before = controller.session.state
    model = before.model
    session = await stored_sessions.start_after(controller.runtime, before, worktree=worktree)
    await bring_forward(controller, session)
    if session.state.root.spec.session_worktree:
        controller.say("This session has a worktree of its own. Merge its work in Review.")
    if model and model != session.state.model:
        await session.send(SetModel(model))


async def fork_session(controller: UiController, session_id: str, title: str = "") -> None:
    await bring_forward(
        controller, await stored_sessions.fork(controller.runtime, session_id, title)
    )
    state = controller.session.state
    files = "a copy of the original's worktree" if state.root.spec.session_worktree else ""
    controller.say(
        f"This is “{state.title}”. It works on {files or 'the same files as the original'}."
    )


async def _carry_out(
    controller: UiController, archive: Archive, view: SwitcherState, verb: str, entry: Entry
) -> str:
    """Returns what to tell the user."""
    if verb == "export":
        return await _export(controller, archive, entry)
    if verb == "open":
        await _read(controller, archive, entry)
    elif not archive.is_own(entry.session_id):
        return f"That session belongs to {entry.cwd}. Start tui-agent there."
    elif verb == "delete":
        # A worktree may hold all that the session ever did.
        await _delete(controller, entry, keeps_work=entry.session_id in view.worktrees)
    elif (title := await controller.ask("Rename the session", entry.title)) and title.strip():
        await stored_sessions.rename(controller.runtime, entry.session_id, title)
    return ""


async def _open(controller: UiController, entry: Entry) -> None:
    await bring_forward(controller, await controller.runtime.resume(entry.session_id))
    if isinstance(entry, Hit):
        controller.watch(entry.agent_id)
        controller.focus("transcript", str(entry.seq))


async def _read(controller: UiController, archive: Archive, entry: Entry) -> None:
    """Another project's session can be read here, but its agents belong in its own folder."""
    if isinstance(entry, Hit):
        around = await archive.messages(entry.session_id, entry.agent_id, up_to=entry.seq)
        text = "\n".join(f"    {line}" for _, message in around for line in message.split("\n"))
    else:
        text = session_markdown(*await archive.read(entry.session_id))
    command = f"cd {shlex.quote(entry.cwd)} && tui-agent --resume {entry.session_id}"
    await controller.read(
        entry.title, f"To go on with it:\n\n    {command}\n\n---\n\n{clip(text, _MOST_READ)}"
    )


async def _export(controller: UiController, archive: Archive, entry: Entry) -> str:
    name = await controller.ask(
        "Export as (FILE.md or FILE.json)", f"session-{entry.session_id}.md"
    )
    if name is None:
        return ""
    session_id, records = await archive.read(entry.session_id)
    path = export_session(session_id, records, name.strip(), controller.runtime.project.cwd)
    return f"Saved as {path}."


async def _delete(controller: UiController, entry: Entry, *, keeps_work: bool) -> None:
    session = controller.runtime.open_sessions.get(entry.session_id)
    effect = (
        "stops its agents; cannot be undone" if session and session.busy else "cannot be undone"
    )
    effect += "; unmerged work is kept" if keeps_work else "; unmerged work goes too"
    choices = [PickerRow(False, "Keep it"), PickerRow(True, "Delete it", effect)]
    if await controller.pick(f"Delete “{one_line(entry.title, 50)}”?", choices):
        if session is controller.session:
            await new_session(controller)
        runtime = controller.runtime
        if notes := await stored_sessions.delete(
            runtime, entry.session_id, discard_work=not keeps_work
        ):
            controller.say(" ".join(notes))
