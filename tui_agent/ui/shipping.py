"""Committing and opening a pull request from the interface, where the user edits the text first."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from weakref import WeakKeyDictionary, WeakSet

from msgspec.structs import replace

from tui_agent.domain.commands.shipping import (
    CommitWork,
    OpenPullRequest,
    ProposeCommit,
    ProposePullRequest,
    SelectWork,
    Work,
)
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import counted
from tui_agent.ui.controller import UiController
from tui_agent.ui.widgets.message import fits_a_message

# What the user wrote in place of a proposed text, until that has been used: a hook may fail.
_edited: WeakKeyDictionary[object, dict[str, str]] = WeakKeyDictionary()
_waiting_for_git: WeakSet[object] = WeakSet()  # The sessions in which `_working` is under way.


async def commit(controller: UiController, works: Sequence[Work]) -> bool:
    """One commit for each piece of work, until the user backs out or one fails.

    Returns whether any commit was made.
    """
    session, results = controller.session, []
    try:
        for number, work in enumerate(works, 1):
            with _working(controller, "Preparing the commit…"):
                proposal = await session.send(ProposeCommit(work))
            title = proposal.title + (f" ({number} of {len(works)})" if len(works) > 1 else "")
            shown = (title, proposal.message, "commit", proposal.files, proposal.notes)
            if (message := await _edit(controller, *shown)) is None:
                break
            with (
                _working(controller, "Committing…"),
                controller.terminal_handed_over() if proposal.needs_terminal else nullcontext(),
            ):
                results.append(await session.send(CommitWork(work, message)))
            _edited[session].pop(proposal.message, None)
    except Refusal as refusal:
        await _tell(controller, "Commit", "\n\n".join([*results, str(refusal)]), failed=True)
        return bool(results)
    # A result with more than one sentence has a note that the user should read.
    if len(results) > 1 and not any(". " in result for result in results):
        results = [f"Made {counted(len(results), 'commit')}. /pr opens a pull request."]
    await _tell(controller, "Commit", "\n\n".join(results))
    return bool(results)


async def commit_selected(controller: UiController, argument: str) -> None:
    with _working(controller, "Preparing the commit…"):
        works = await controller.session.send(SelectWork(argument))
    await commit(controller, works)


async def commit_to_branch(controller: UiController, argument: str) -> None:
    await commit(controller, [Work.for_branch(argument)])


async def open_pull_request(controller: UiController, branch: str = "") -> None:
    session = controller.session
    with _working(controller, "Preparing the pull request…"):
        request = await session.send(ProposePullRequest(branch))
    title = f"Pull request: {request.branch} → {request.base}"
    action = "Makes and pushes" if request.is_new_branch else "Pushes"
    commits = counted(len(request.commits), "commit")
    pushes = f"{action} the branch to {request.remote}, with {commits}:"
    proposed = f"{request.title}\n\n{request.body}".strip()
    rows = (pushes, *request.commits)
    if (text := await _edit(controller, title, proposed, "push", rows, request.notes)) is None:
        return
    title, _, body = text.partition("\n")
    try:
        with controller.terminal_handed_over():
            edited = replace(request, title=title.strip(), body=body.strip())
            result = await session.send(OpenPullRequest(edited))
    except Refusal as refusal:
        await _tell(controller, "Pull request", str(refusal), failed=True)
    else:
        await controller.read("Pull request", result)


# These take the place of the session's own slash commands, which use the proposed text unasked.
SLASH_COMMANDS: dict[str, Callable[[UiController, str], Awaitable[None]]] = {
    "commit": commit_selected,
    "branch": commit_to_branch,
    "pr": open_pull_request,
}


@contextmanager
def _working(controller: UiController, message: str) -> Iterator[None]:
    """Say what git is doing, which can take seconds. A key pressed again opens no second dialog."""
    session = controller.session
    if session in _waiting_for_git:
        raise Refusal("Git is still working on your last request.")
    _waiting_for_git.add(session)
    controller.say(message)
    try:
        yield
    finally:
        _waiting_for_git.discard(session)
        controller.withdraw_message(message)


async def _edit(
    controller: UiController,
    title: str,
    proposed: str,
    verb: str,
    rows: Sequence[str],
    notes: Sequence[str],
) -> str | None:
    from tui_agent.ui.screens.message_editor import MessageDialog  # Not before the first frame.

    edited = _edited.setdefault(controller.session, {})
    dialog = MessageDialog(title, edited.get(proposed, proposed), verb, rows, notes)
    answer = await controller.show(dialog)
    edited[proposed] = dialog.field.text.strip() or proposed
    if answer is not None and not answer.strip():
        raise Refusal("The text is empty, so nothing was done.")
    return answer and answer.strip()


async def _tell(controller: UiController, title: str, text: str, *, failed: bool = False) -> None:
    if not fits_a_message(text):
        await controller.read(title, text)
    elif text:
        controller.say(text.replace("`", ""), "error" if failed else "info")
