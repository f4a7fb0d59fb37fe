"""Worktrees of ours. Each is a repository of its own, and each step survives a crash."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from tui_agent.files.trash import Trash
from tui_agent.git.command import git, join_with_nul, quiet_reset
from tui_agent.git.git_folders import GitFolder, replace_file
from tui_agent.git.repository import Repository
from tui_agent.git.scratch_index import without_conversion
from tui_agent.git.snapshots import Snapshot
from tui_agent.git.upgrade import registrations, unregister
from tui_agent.process.loan import loan_file, read_loan

CHECKOUTS_AT_ONCE = 3
SURVEYS_AT_ONCE = 3  # Each holds a list of every file: 30 MB for 50,000.
_GIT_FOLDERS = "git-folders"


def ref_name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def related_refs(path: Path) -> list[str]:
    """The refs that a worktree's next commit builds on: its work, its base and its last survey."""
    return [ref_name(path), f"{ref_name(path)}.base", _seen(path)]


def is_ready(path: Path) -> bool:
    """Whether a worktree is complete and may hold work, rather than half made or half removed."""
    return _ready_mark(path).exists() and path.is_dir()


def _ready_mark(path: Path) -> Path:
    return path.with_name(f"{path.name}.ready")


class Worktrees:
    def __init__(self, repository: Repository, folder: Path, *others: Path) -> None:
        self._repository = repository
        self._folders = (folder, *others)
        self._trash = Trash(folder.with_name("trash"))
        self._checkouts = asyncio.Semaphore(CHECKOUTS_AT_ONCE)
        self._surveys = asyncio.Semaphore(SURVEYS_AT_ONCE)
        self._opened: dict[Path, Repository] = {}
        self._last_kept: dict[Path, tuple[str, ...]] = {}  # The ref's commit and what it holds.

    async def open(self, path: Path) -> Repository:
        """The worktree's own repository, which remembers what it has learnt about its index."""
        if path not in self._opened:
            self._opened[path] = Repository.at((await self._git_folder(path)).location(path))
        return self._opened[path]

    async def create(self, path: Path, commit: str) -> None:
        """Check a commit out in a new worktree. The caller sets it up, then calls `mark_ready`."""
        async with self._checkouts:
            await self._remove_folder(path)
            path.mkdir(parents=True)
            folder = await self._git_folder(path)
            await folder.create(commit)
            _attach(path, folder)
            await self._check_out(path, commit)

    async def survey(self, path: Path) -> Snapshot:
        async with self._surveys, (await self._repository.store()).in_use():
            snapshot = await (await self.open(path)).survey(read_loan(path).unreported)
            await self.keep_tree(path, snapshot.tree)
        return snapshot

    async def keep_tree(self, path: Path, tree: str) -> None:
        """Copy a tree of the worktree's to the store, with the commits and stashes made there."""
        own, store, name = await self.open(path), await self._repository.store(), _seen(path)
        made = await own.git("rev-list", "--no-walk", "--ignore-missing", "--reflog", "HEAD")
        if self._last_kept.get(path) == (earlier := await store.ref(name), tree, *made.lines):
            return
        commit = await own.commit(tree, "The workspace's files", earlier, *made.lines)
        await store.keep({name: commit}, (await self._git_folder(path)).path, related_refs(path))
        self._last_kept[path] = commit, tree, *made.lines

    def mark_ready(self, path: Path) -> None:
        _ready_mark(path).touch()

    def mark_stale(self, path: Path) -> None:
        _ready_mark(path).unlink(missing_ok=True)

    async def reset(self, path: Path, commit: str) -> None:
        await self._check_out(path, commit)
        await (await self.open(path)).git("update-ref", "--no-deref", "HEAD", commit)

    async def _check_out(self, path: Path, commit: str) -> None:
        location = await (await self.open(path)).location()
        with without_conversion(location) as env:
            await git(
                path, "read-tree", "-u", "--reset", "--no-recurse-submodules", commit, env=env
            )
            if (location.git_dir / "info/sparse-checkout").exists():
                await self._show_changed(path, commit, env)

    async def mend(self, path: Path, commit: str) -> None:
        """Give a worktree a sound git folder, with its files as they are, if it lacks one."""
        users, folder = await self._repository.location(), await self._git_folder(path)
        if folder.exists:
            await folder.repair()
        elif registration := registrations(users.common_dir).get(path.resolve()):
            await folder.create(await self._keep_registered(path, registration), registration)
        else:
            await folder.create(commit)
        _attach(path, folder)
        unregister(users.common_dir, path)
        if not (folder.path / "index").exists():
            # Unlike `read-tree`, this marks what a sparse checkout lacks, instead of deleting it.
            await (await self.open(path)).git(*await quiet_reset(path))

    async def _keep_registered(self, path: Path, registration: Path) -> str:
        """Save what was committed and staged in a worktree of release 0.1.0. Returns its HEAD."""
        env = replace(
            await self._repository.location(), root=path, git_dir=registration
        ).environment
        head = (await git(path, "rev-parse", "HEAD", env=env)).text
        staged = (await git(path, "write-tree", "--missing-ok", env=env, accept=(0, 128))).text
        commit = await self._repository.commit(staged or head, "The workspace's index", head)
        await self._repository.keep(_seen(path), commit)
        return head

    def git_folders(self) -> list[Path]:
        """The git folders of every session's worktrees."""
        return [each for top in self._folders for each in top.parent.glob(f"{_GIT_FOLDERS}/*/*")]

    async def remove_stray_git_folders(self) -> None:
        """Remove the git folders whose worktrees were deleted by hand."""
        for top in self._folders:
            for session in top.with_name(_GIT_FOLDERS).glob("*"):
                for folder in session.glob("*"):
                    if not (top / session.name / folder.name).exists():
                        await self._trash.discard(folder)
                if not (top / session.name).exists():
                    with suppress(OSError):
                        session.rmdir()

    async def _git_folder(self, path: Path) -> GitFolder:
        top = next((each for each in self._folders if path.is_relative_to(each)), None)
        if top is None:
            raise ValueError(f"{path} is not a worktree of ours")
        place = top.with_name(_GIT_FOLDERS) / path.relative_to(top)
        return GitFolder(place, await self._repository.location())

    async def remove(self, path: Path) -> None:
        """Remove a worktree, whose work the caller has saved to a ref."""
        await self._remove_folder(path)
        loan_file(path).unlink(missing_ok=True)

    async def _remove_folder(self, path: Path) -> None:
        folder = await self._git_folder(path)
        self.mark_stale(path)
        self._opened.pop(path, None)
        self._last_kept.pop(path, None)
        unregister((await self._repository.location()).common_dir, path)
        # In this order a crash leaves the worktree, which is found again.
        for each in (folder.path, path):
            if each.exists():
                await self._trash.discard(each)

    async def aclose(self) -> None:
        await self._trash.empty()

    async def _show_changed(self, path: Path, commit: str, env: dict[str, str]) -> None:
        """Check out the changed files outside a sparse checkout's cone, so they can be tested."""
        if not (head := await self._repository.head()):
            return
        options = ("-r", "-z", "--name-only", "--diff-filter=d")
        if changed := (await git(path, "diff-tree", *options, head, commit, env=env)).fields:
            listed = (
                "--ignore-skip-worktree-bits",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            )
            await git(path, "checkout", *listed, stdin=join_with_nul(changed), env=env)


def _seen(path: Path) -> str:
    return f"{ref_name(path)}.seen"


def _attach(path: Path, folder: GitFolder) -> None:
    note, text = path / ".git", os.fsencode(f"gitdir: {folder.path}\n")
    with suppress(OSError):
        if note.read_bytes() == text:
            return
    if note.is_dir():
        note.rename(path.with_name(f"{path.name}.git"))
    replace_file(note, text)
