"""Committing a given tree on the user's behalf: their identity, hooks and signing apply.

`git commit` would commit whatever a hook stages, so its steps are taken here one by one.
"""

import fcntl
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from tui_agent.domain.base import Data
from tui_agent.domain.cancellation import uninterrupted
from tui_agent.domain.errors import Refusal
from tui_agent.domain.patches import Entry
from tui_agent.domain.text import fenced, printable
from tui_agent.files.locks import folder_lock
from tui_agent.git.command import git, join_with_nul
from tui_agent.git.commit_hooks import CommitHooks, installed_hooks
from tui_agent.git.commit_trees import changed_entries, merge_change, tree_of
from tui_agent.git.exporting import copy_to_checkout
from tui_agent.git.repository import Repository
from tui_agent.git.scratch_folders import scratch_folder
from tui_agent.process.user_programs import run_as_user

# With an entry outside the cone, git 2.39 writes a sparse index that it then crashes on.
_UPDATE_INDEX = ("-c", "index.sparse=false", "update-index")


class Commit(Data, frozen=True):
    """`left_out` names the files that a hook staged, and that the commit does not take from it."""

    id: str
    left_out: list[str]


async def require_committable(repository: Repository) -> None:
    root = repository.root
    if (await repository.location()).private:
        raise Refusal(f"{root} is not a git repository, so there is nothing to commit to.")
    if operation := await repository.operation_in_progress():
        raise Refusal(f"A git {operation} is in progress in {root}. Finish or abort it first.")
    if (await git(root, "ls-files", "--unmerged")).output:
        raise Refusal(f"Git has unresolved conflicts in {root}. Resolve them first.")


@asynccontextmanager
async def commit_lock(repository: Repository) -> AsyncIterator[None]:
    """Keeps every other session and process of ours from committing in this checkout.

    Hold it from reading HEAD until the commit is made.
    """
    await require_committable(repository)
    async with folder_lock((await repository.location()).git_dir, fcntl.LOCK_EX):
        yield


async def may_need_terminal(root: Path) -> bool:
    """Whether a commit runs a program of the user's, which might ask them something."""
    return await _signs(root) or bool(await installed_hooks(root))


async def commit_tree(
    repository: Repository, head: str, tree: str, message: str, new_branch: str = ""
) -> Commit:
    """Commit `tree` on top of `head`. Whatever else is staged stays staged.

    With `new_branch`, the commit starts that branch, and HEAD and the index stay as they are.
    The hooks that look at the working files are then not run, since the change is not there.
    """
    root, parent = repository.root, await tree_of(repository, head)
    installed = await installed_hooks(root)
    if new_branch:
        installed = {name: path for name, path in installed.items() if name.endswith("-msg")}
    await copy_to_checkout(repository, head, tree)
    with scratch_folder() as scratch:
        hooks, file = CommitHooks(repository, installed, Path(scratch)), Path(scratch, "message")
        await hooks.stage(tree)
        # No merge may change the files while a hook has some of them stashed.
        async with folder_lock(root, fcntl.LOCK_SH):
            checked, left_out = await hooks.check_files(parent, tree)
        if checked != tree:
            await copy_to_checkout(repository, head, checked)
        file.write_text(f"{printable(message).strip()}\n", encoding="utf-8")
        await hooks.check_message(file)
        commit, subject = await _write_commit(root, head, checked, file)
        if new_branch:
            await _move_ref(root, f"refs/heads/{new_branch}", commit, "", subject)
        else:
            await uninterrupted(_advance_head(repository, head, commit, (parent, checked), subject))
        await hooks.announce()
    return Commit(commit, left_out)


async def _signs(root: Path) -> bool:
    return (await git(root, "config", "--bool", "commit.gpgSign", accept=(0, 1))).text == "true"


async def _write_commit(root: Path, head: str, tree: str, file: Path) -> tuple[str, str]:
    """Returns the commit's id and subject."""
    message = (await git(root, "stripspace", stdin=file.read_bytes())).output
    if not message:
        raise Refusal("Nothing was committed, because the message is empty.")
    file.write_bytes(message)
    options = [*(("-p", head) if head else ()), *(("-S",) if await _signs(root) else ())]
    result = await run_as_user(root, "git", "commit-tree", tree, *options, "-F", str(file))
    if result.status:
        raise Refusal(f"Git made no commit:\n{fenced(result.message)}")
    return result.output.strip(), message.partition(b"\n")[0].decode(errors="replace")


async def _advance_head(
    repository: Repository, head: str, commit: str, change: tuple[str, str], subject: str
) -> None:
    """The index gains the commit's change too, or it would seem to stage the reverse."""
    root = repository.root
    async with repository.scratch_index() as index:
        staged = (await repository.git("write-tree", "--missing-ok", env=index)).text
    merged = (await merge_change(repository, staged, change)).tree
    if merged not in (staged, change[1]):
        await copy_to_checkout(repository, commit, merged)
    entries = (await changed_entries(repository, staged, merged)).values()
    await _set_entries(root, (new for _, new in entries))
    try:
        await _move_ref(root, "HEAD", commit, head, subject)
    except Refusal:
        await _set_entries(root, (old for old, _ in entries))
        raise
    await git(root, *_UPDATE_INDEX, "-q", "--refresh", accept=(0, 1, 128))


async def _set_entries(root: Path, entries: Iterable[Entry]) -> None:
    rows = join_with_nul(f"{entry.mode} {entry.blob}\t{entry.path}" for entry in entries)
    await git(root, *_UPDATE_INDEX, "-z", "--index-info", stdin=rows)


async def _move_ref(root: Path, ref: str, commit: str, expected: str, subject: str) -> None:
    """Git refuses if something else has moved the ref meanwhile."""
    reason = f"commit: {subject[:200]}"
    result = await run_as_user(root, "git", "update-ref", "-m", reason, ref, commit, expected)
    if result.status:
        raise Refusal(f"Git made no commit:\n{fenced(result.message)}")
