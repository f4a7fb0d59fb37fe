"""A checkout and its trees. The user's HEAD, index, branches and stash are never touched."""

import fcntl
import re
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager
from io import BytesIO
from pathlib import Path

from tui_agent.config.checkouts import is_checkout
from tui_agent.domain.tasks import FileChange
from tui_agent.files.locks import folder_lock
from tui_agent.git import in_process
from tui_agent.git.command import GitError, GitResult, git, join_with_nul, lines, quiet_reset
from tui_agent.git.diff_listing import parse_changes
from tui_agent.git.object_store import ObjectStore, create_store
from tui_agent.git.scratch_index import Location, scratch_index
from tui_agent.git.snapshots import Snapshot, Snapshots

_DIFFS_CACHED = 8
OBJECT_ID = re.compile(r"[0-9a-f]{40,64}")
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Repository:
    """A checkout that git reads, while all new objects and refs go to the bare repository `store`.

    A folder that is no repository uses the store as its git folder, and then works like one. A
    workspace needs no store, since its git folder is ours.
    """

    def __init__(self, root: Path, store: Path | None = None) -> None:
        self.root, self._store = root, store
        self._private = bool(store) and not is_checkout(root)
        self._location: Location | None = None
        self._snapshots = Snapshots()
        self._diffs: dict[tuple[str, ...], GitResult] = {}

    @classmethod
    def at(cls, location: Location) -> "Repository":
        """A worktree of ours, whose git folder is known without asking git."""
        repository = cls(location.root)
        repository._location = location
        return repository

    async def location(self) -> Location:
        if self._location is None:
            try:
                self._location = await self._locate()
            except OSError as error:
                raise GitError(f"Cannot make {self._store}: {error.strerror}.") from None
        return self._location

    async def _locate(self) -> Location:
        if self._store and self._private:
            create_store(self._store, "sha1")
            return Location(self.root, self._store, self._store, True, self._store)
        # Naming the git folder keeps git from settling for a repository further up.
        env = {"GIT_DIR": str(self.root / ".git")}
        asked = ("rev-parse", "--git-dir", "--git-common-dir", "--show-object-format")
        *folders, object_format = (await git(self.root, *asked, env=env)).lines
        git_dir, common_dir = (self.root / folder for folder in folders)
        if not (store := self._store):
            return Location(self.root, git_dir, common_dir, False, common_dir, object_format)
        if object_format != "sha1":
            store = store.with_name(f"{store.name}-{object_format}")
        create_store(store, object_format)
        borrowed = [common_dir / "objects"]
        if moved := (await git(self.root, "config", "lfs.storage", env=env, accept=(0, 1))).text:
            borrowed.append(_beside_lfs_folder(store, common_dir / moved))
        return Location(self.root, git_dir, common_dir, False, store, object_format, (*borrowed,))

    async def store(self) -> ObjectStore:
        return ObjectStore(await self.location())

    async def git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        accept: tuple[int, ...] = (0,),
    ) -> GitResult:
        env = {**(await self.location()).environment, **(env or {})}
        return await git(self.root, *arguments, stdin=stdin, env=env, accept=accept)

    @asynccontextmanager
    async def scratch_index(self) -> AsyncIterator[dict[str, str]]:
        """The environment in which git uses a copy of the index, and converts no line ending."""
        async with scratch_index(await self.location()) as env:
            yield env

    async def survey(self, excluded: Collection[str] = ()) -> Snapshot:
        async with folder_lock(self.root, fcntl.LOCK_SH):  # Never in the middle of a landing.
            store = await self.store()
            async with store.in_use():
                return await self._snapshots.take(store.location, excluded)

    async def snapshot(self) -> str:
        """The working files as a tree, byte for byte. `survey` also says what is left out."""
        return (await self.survey()).tree

    async def head(self) -> str:
        """The commit of HEAD, or an empty string before the first commit."""
        return (await self.git("rev-parse", "--verify", "--quiet", "HEAD", accept=(0, 1))).text

    async def operation_in_progress(self) -> str:
        folder = (await self.location()).git_dir
        return next((name for file, name in _OPERATIONS.items() if (folder / file).exists()), "")

    async def commit(self, tree: str, message: str, *parents: str, date: int | None = None) -> str:
        """Write a commit that no ref holds yet. Empty and repeated parents are left out."""
        parents, location = tuple(filter(None, dict.fromkeys(parents))), await self.location()
        if self._store and (
            commit := await in_process.write_commit(location, tree, message, parents, date)
        ):
            return commit
        options = [word for parent in parents for word in ("-p", parent)]
        dates = () if date is None else ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")
        arguments = ("commit-tree", f"{tree}^{{tree}}", *options, "-m", message)
        return (await self.git(*arguments, env=dict.fromkeys(dates, f"@{date} +0000"))).text

    async def keep(self, name: str, commit: str) -> None:
        """Hold a commit in the store, with all that it needs. `name` starts with a session's id."""
        await self.keep_all({name: commit})

    async def keep_all(self, commits: Mapping[str, str], related: Collection[str] = ()) -> None:
        """`related` names the refs that the commits probably build on."""
        await (await self.store()).keep(commits, related=related)

    async def kept(self, name: str) -> str:
        """The commit that `keep` holds under this name, or an empty string."""
        return await (await self.store()).ref(name)

    async def missing(self, ids: Iterable[str]) -> set[str]:
        """Those of these trees or commits that are no longer kept."""
        store = await self.store()
        if not (ids := await store.absent(ids)):
            return set()
        return await store.absent_from(store.location.borrowed, ids)

    async def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The content of each blob, by id."""
        contents = dict.fromkeys(ids, b"")
        if contents:
            found = await self.git("cat-file", "--batch=%(objectsize)", stdin=lines(contents))
            output = BytesIO(found.output)
            for blob in contents:
                if not (size := output.readline().strip()).isdigit():
                    raise GitError(f"A file cannot be read, because git's object {blob} is gone.")
                contents[blob] = output.read(int(size))
                output.readline()
        return contents

    async def attribute(self, name: str, paths: Collection[str]) -> dict[str, str]:
        """The value of a git attribute by path, which may be `set`, `unset` or `unspecified`."""
        if not paths:
            return {}
        found = await self.git("check-attr", "-z", "--stdin", name, stdin=join_with_nul(paths))
        return dict(zip(paths, found.fields[2::3], strict=True))

    async def changed_paths(self, old: str, new: str, kinds: str = "ADMT") -> set[str]:
        """The paths that differ between two trees. `kinds` has git's letters for the changes."""
        return {path for header, path in await self.raw_diff(old, new) if header[-1] in kinds}

    async def raw_diff(self, old: str, new: str) -> list[tuple[str, str]]:
        """The header and path of each row of `git diff-tree --raw`. It reads no file's content."""
        if old == new:
            return []
        if (listed := self._diffs.get((old, new))) is None:
            listed = await self.git("diff-tree", "-r", "-z", "--no-renames", old, new)
            if OBJECT_ID.fullmatch(old) and OBJECT_ID.fullmatch(new):  # A name can move.
                self._diffs[old, new] = listed
                if len(self._diffs) > _DIFFS_CACHED:
                    del self._diffs[next(iter(self._diffs))]
        fields = listed.fields
        return list(zip(fields[::2], fields[1::2], strict=True))

    async def changes(self, old: str, new: str) -> tuple[FileChange, ...]:
        listed = await self.git("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", old, new)
        return parse_changes(listed.fields)

    async def patch(self, old: str, new: str) -> str:
        listed = await self.git("diff-tree", "-r", "-p", "-M", "--no-ext-diff", old, new)
        return listed.output.decode(errors="replace")

    async def with_paths_from(self, tree: str, source: str, paths: Iterable[str]) -> str:
        """`tree`, with these paths as they are in `source`, absent ones included."""
        options = ("--pathspec-file-nul", "--pathspec-from-file=-")
        return await self.edited_tree(
            tree, *await quiet_reset(self.root), *options, source, rows=paths
        )

    async def edited_tree(self, tree: str, *command: str, rows: Iterable[str]) -> str:
        """`tree`, after a command that edits an index has read these rows, if there are any."""
        async with self.scratch_index() as index:
            await self.git("read-tree", tree, env=index)
            if listed := join_with_nul(rows):
                await self.git(*command, stdin=listed, env=index)
            # To check that every blob is there, a partial clone would download them all.
            return (await self.git("write-tree", "--missing-ok", env=index)).text


def _beside_lfs_folder(store: Path, lfs: Path) -> Path:
    """An empty folder of objects. LFS looks for content in an `lfs` beside each borrowed one."""
    (objects := store / "users-lfs" / "objects").mkdir(parents=True, exist_ok=True)
    if (link := objects.with_name("lfs")).resolve() != lfs.resolve():
        link.unlink(missing_ok=True)
        link.symlink_to(lfs)
    return objects
