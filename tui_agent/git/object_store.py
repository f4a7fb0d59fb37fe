"""Our own bare repository, which holds checkpoints, baselines and saved work.

It is a shallow repository that needs nothing of the user's: whatever a ref reaches is copied in,
and history stops at the first commit that is theirs.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from tui_agent.files.locks import folder_lock
from tui_agent.git import in_process
from tui_agent.git.command import GitError, GitResult, git, lines
from tui_agent.git.scratch_index import Location, borrowing

PREFIX = "refs/tui-agent/"
_STALE_LOCK_SECONDS = 2  # Writing a ref takes less than a millisecond.
_USERS_HISTORY = ("--branches", "--tags", "--remotes", "HEAD")


def format_settings(object_format: str) -> str:
    """The start of a repository's `config` file."""
    if object_format == "sha1":
        return "[core]\nrepositoryformatversion = 0\n"
    return f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {object_format}\n"


def create_store(folder: Path, object_format: str) -> None:
    """Create the store in one rename, so that several processes may try at once."""
    if (folder / "HEAD").exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        fresh = Path(name, "git")
        for part in ("objects/pack", "refs"):
            (fresh / part).mkdir(parents=True)
        (fresh / "config").write_text(f"{format_settings(object_format)}[core]\nbare = true\n")
        (fresh / "HEAD").write_text("ref: refs/heads/main\n")
        try:
            fresh.rename(folder)
        except OSError:
            if not (folder / "HEAD").exists():
                raise


class ObjectStore:
    """The store's refs and objects. A ref is named without its prefix, as `SESSION/NAME`."""

    def __init__(self, location: Location) -> None:
        self.location, self.folder = location, location.store

    async def git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        borrowed: Sequence[Path] = (),
        accept: tuple[int, ...] = (0,),
    ) -> GitResult:
        """Run git on the store. It sees no other objects, except those in `borrowed` folders."""
        env = {"GIT_DIR": str(self.folder), **borrowing(self.folder / "objects", borrowed)}
        return await git(self.folder, *arguments, stdin=stdin, env=env, accept=accept)

    def in_use(self) -> AbstractAsyncContextManager[None]:
        """A lock under which no object is deleted."""
        return folder_lock(self.folder, fcntl.LOCK_SH)

    async def refs(self, session_id: str = "") -> dict[str, str]:
        """The commit of each ref of one session, or of all."""
        prefix = f"{PREFIX}{session_id}/" if session_id else PREFIX
        if (found := await in_process.read_refs(self.location, prefix)) is None:
            listed = await self.git("for-each-ref", "--format=%(refname) %(objectname)", prefix)
            found = dict(row.split() for row in listed.lines)
        return {name.removeprefix(PREFIX): found[name] for name in sorted(found)}

    async def ref(self, name: str) -> str:
        """The commit of one ref, or an empty string if there is no such ref."""
        if (found := await in_process.read_ref(self.location, PREFIX + name)) is not None:
            return found
        asked = ("rev-parse", "--verify", "--quiet", PREFIX + name)
        return (await self.git(*asked, accept=(0, 1))).text

    async def keep(
        self,
        commits: Mapping[str, str],
        workspace: Path | None = None,
        related: Collection[str] = (),
    ) -> None:
        """Point refs at commits, after copying in all that the commits reach.

        `workspace` is the git folder of a worktree whose objects they may need. `related` names
        the refs that they probably build on, which saves reading every ref in the store.
        """
        async with self.in_use():
            tips = list(dict.fromkeys(commits.values()))
            kept = await self._kept_commits(related)
            if not await self._has_all_of(tips, kept):
                await self._copy_in(tips, kept, workspace)
            if workspace:
                await asyncio.to_thread(_copy_lfs_files, workspace, self.folder)
            refs = {PREFIX + name: commit for name, commit in commits.items()}
            if await in_process.write_refs(self.location, refs) is None:
                await self._remove_stale_locks(commits)
                updates = (f"update {name} {commit}" for name, commit in refs.items())
                await self.git("update-ref", "--stdin", stdin=lines(updates))

    async def _kept_commits(self, names: Collection[str] = ()) -> set[str]:
        """The commits of these refs, or of all. The store has everything that they reach."""
        if not names:
            return set((await self.refs()).values())
        return {commit for name in names if (commit := await self.ref(name))}

    async def _has_all_of(self, tips: Sequence[str], kept: set[str]) -> bool:
        if await in_process.builds_on(self.location, tips, kept):
            return True
        if await in_process.absent_objects(self.location, tips):
            return False
        check = ("rev-list", "--objects", "--quiet", "--stdin")
        return not (await self.git(*check, stdin=lines(_range(tips, kept)), accept=(0, 128))).status

    async def drop(self, names: Iterable[str]) -> None:
        """Delete refs. Their objects stay until the store is compacted."""
        if names := list(names):
            async with self.in_use():
                await self._remove_stale_locks(names)
                deletions = lines(f"delete {PREFIX}{name}" for name in names)
                await self.git("update-ref", "--stdin", stdin=deletions)

    async def _remove_stale_locks(self, names: Iterable[str]) -> None:
        """A process that is killed while it writes a ref leaves a lock, which git never removes."""
        for lock in (self.folder / f"{PREFIX}{name}.lock" for name in names):
            with suppress(FileNotFoundError):
                made = lock.stat().st_mtime
                await asyncio.sleep(
                    min(made + _STALE_LOCK_SECONDS - time.time(), _STALE_LOCK_SECONDS)
                )
                if lock.stat().st_mtime == made:
                    lock.unlink()

    def end_history_at(self, commits: Iterable[str]) -> None:
        """Mark commits as shallow, so their parents are not needed. The caller holds `in_use`."""
        if listed := lines(commits):
            with (self.folder / "shallow").open("ab") as file:
                file.write(listed)
                file.flush()
                os.fsync(file.fileno())

    async def absent(self, ids: Iterable[str]) -> set[str]:
        """Those of these objects that the store lacks."""
        ids = list(ids)
        if (absent := await in_process.absent_objects(self.location, ids)) is not None:
            return absent
        return await self.absent_from((), ids)

    async def absent_from(self, borrowed: Sequence[Path], ids: Iterable[str]) -> set[str]:
        """Those of these objects that are in neither the store nor the `borrowed` folders."""
        asked = ("cat-file", "--buffer", "--batch-check")
        found = await self.git(*asked, stdin=lines(ids), borrowed=borrowed)
        return {row.split()[0] for row in found.lines if row.endswith(" missing")}

    async def objects(self, revisions: Iterable[str], borrowed: Sequence[Path] = ()) -> list[str]:
        """A row for each object that they reach: its id, then any name. All must be there."""
        walk = ("rev-list", "--objects", "--missing=print", "--stdin")
        listed = await self.git(*walk, stdin=lines(revisions), borrowed=borrowed)
        missing = [row[1:] for row in listed.lines if row.startswith("?")]
        # What a partial clone never downloaded stays with its remote.
        if missing and not any(self.location.common_dir.glob("objects/pack/*.promisor")):
            raise GitError(f"The work cannot be saved, because git's object {missing[0]} is gone.")
        return [row for row in listed.lines if not row.startswith("?")]

    async def _copy_in(self, tips: Sequence[str], kept: set[str], workspace: Path | None) -> None:
        borrowed = [*self.location.borrowed, *([workspace / "objects"] if workspace else [])]
        try:
            ends = await self._users_commits(tips, kept, borrowed)
        except GitError:  # Another ref may hold a commit whose parents the user has pruned.
            kept = await self._kept_commits()
            ends = await self._users_commits(tips, kept, borrowed)
        self.end_history_at(await self.absent(ends))
        rows = await self.objects(_range(tips, kept), borrowed)
        absent = await self.absent(row.split()[0] for row in rows)
        if not absent:
            return
        pack = ("pack-objects", "--quiet", "--window=0", "--delta-base-offset")
        wanted = lines(row for row in rows if row.split()[0] in absent)
        if workspace:  # A child can write anything there, and unpacking computes each id afresh.
            packed = await self.git(*pack, "--stdout", stdin=wanted, borrowed=borrowed)
            await self.git("unpack-objects", "-q", stdin=packed.output)
            if await self.absent(absent):
                raise GitError(f"The work cannot be saved, because {workspace} is damaged.")
        else:
            await self.git(*pack, "objects/pack/pack", stdin=wanted, borrowed=borrowed)

    async def _users_commits(
        self, tips: Sequence[str], kept: set[str], borrowed: Sequence[Path]
    ) -> set[str]:
        """Where the history of `tips` meets the user's, or what is kept already."""
        asked = lines(_range(tips, kept))
        env = self.location.environment | borrowing(self.folder / "objects", borrowed)
        walk = ("rev-list", "--boundary", "--ignore-missing", "--stdin", "--not", *_USERS_HISTORY)
        walked = await git(self.location.root, "--no-replace-objects", *walk, stdin=asked, env=env)
        new = {row for row in walked.lines if not row.startswith("-")}
        boundary = {row[1:] for row in walked.lines if row.startswith("-")}
        return boundary | (set(tips) - new) | (new & set(shallow_commits(self.location.common_dir)))


def _range(tips: Iterable[str], excluded: Iterable[str]) -> list[str]:
    """The revisions that select what `tips` reach and `excluded` do not."""
    return [*tips, *(f"^{commit}" for commit in excluded)]


def shallow_commits(git_folder: Path) -> list[str]:
    file = git_folder / "shallow"
    return file.read_text().split() if file.exists() else []


def _copy_lfs_files(workspace: Path, store: Path) -> None:
    """Copy the LFS content that a child's `git add` left in its git folder to the store."""
    for file in workspace.glob("lfs/objects/*/*/*"):
        target = store / file.relative_to(workspace)
        if file.is_file() and not target.exists():
            with file.open("rb") as content:
                if hashlib.file_digest(content, "sha256").hexdigest() != file.name:
                    continue
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, partial := target.with_suffix(f".{workspace.name}.part"))
            partial.replace(target)
