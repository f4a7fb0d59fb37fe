"""Small jobs on our store that libgit2 does without the cost of starting a git process.

Each returns None where libgit2 cannot do it, as with SHA-256 or an object that a partial clone
lacks, and the caller then runs git. None of them is given a folder that a child can write to.
"""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from tui_agent.domain.cancellation import in_thread
from tui_agent.git.command import AUTHOR_EMAIL, AUTHOR_NAME
from tui_agent.git.scratch_index import Location

if TYPE_CHECKING:
    import pygit2

T = TypeVar("T")


async def read_refs(location: Location, prefix: str) -> dict[str, str] | None:
    """The commit of each ref whose name starts with the prefix."""

    def read(store: "pygit2.Repository") -> dict[str, str]:
        refs = store.references.iterator()
        return {ref.name: str(ref.target) for ref in refs if ref.name.startswith(prefix)}

    return await _attempt(location, read)


async def read_ref(location: Location, name: str) -> str | None:
    """The ref's commit, or an empty string if there is no such ref."""

    def read(store: "pygit2.Repository") -> str:
        found = store.references.get(name)
        return "" if found is None else str(found.target)

    return await _attempt(location, read)


async def write_refs(location: Location, commits: Mapping[str, str]) -> list[object] | None:
    return await _attempt(
        location,
        lambda store: [store.references.create(*each, force=True) for each in commits.items()],
    )


async def absent_objects(location: Location, ids: Collection[str]) -> set[str] | None:
    """Those of the objects that the store itself lacks."""
    return await _attempt(location, lambda store: {id for id in ids if not store.odb.exists(id)})


async def tree_ids(location: Location, names: Sequence[str]) -> list[str] | None:
    """The tree of each of these commits or trees."""
    return await _attempt(
        location, lambda store: [str(_tree(store, name).id) for name in names], borrow=True
    )


async def write_commit(
    location: Location, tree: str, message: str, parents: Sequence[str], date: int | None
) -> str | None:
    def write(store: "pygit2.Repository") -> str:
        import pygit2

        seconds = int(time.time()) if date is None else date
        author = pygit2.Signature(AUTHOR_NAME, AUTHOR_EMAIL, seconds, 0)
        ids = [store.revparse_single(parent).id for parent in parents]
        content = f"{message}\n", _tree(store, tree).id, [*ids]
        return str(store.create_commit(None, author, author, *content))

    return await _attempt(location, write, borrow=True)


async def builds_on(location: Location, commits: Collection[str], kept: set[str]) -> bool | None:
    """Whether each commit is among `kept`, or adds to those only what the store has.

    Either shows that the store has all that they reach. False leaves the question open.
    """

    def check(store: "pygit2.Repository") -> bool:
        import pygit2

        for name in set(commits) - kept:
            commit = store[name].peel(pygit2.Commit)
            parents = [str(id) for id in commit.parent_ids]
            if not parents or not kept.issuperset(parents):
                return False
            if not _has_changes(store, _tree(store, parents[0]), commit.tree):
                return False
        return True

    return await _attempt(location, check)


def _has_changes(store: "pygit2.Repository", old: "pygit2.Tree | None", new: "pygit2.Tree") -> bool:
    """Whether the store has every object in which the new tree differs from the old one."""
    before = {entry.raw_name: entry for entry in old or ()}
    for entry in new:
        earlier = before.get(entry.raw_name)
        if earlier is not None and earlier.type_str != entry.type_str:
            earlier = None
        if entry.type_str == "commit" or (earlier is not None and earlier.id == entry.id):
            continue
        if not store.odb.exists(entry.id):
            return False
        if entry.type_str == "tree":
            below = None if earlier is None else _tree(store, str(earlier.id))
            if not _has_changes(store, below, _tree(store, str(entry.id))):
                return False
    return True


def _tree(store: "pygit2.Repository", name: str) -> "pygit2.Tree":
    import pygit2

    return store.revparse_single(name).peel(pygit2.Tree)


def open_store(location: Location, *, borrow: bool) -> "pygit2.Repository":
    """With `borrow`, it can read the user's objects too."""
    import pygit2

    store = pygit2.Repository(str(location.store), pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
    for folder in location.borrowed if borrow else ():
        store.odb.add_disk_alternate(str(folder))
    return store


async def _attempt(
    location: Location, job: Callable[["pygit2.Repository"], T], *, borrow: bool = False
) -> T | None:
    def run() -> T | None:
        import pygit2

        try:
            return job(open_store(location, borrow=borrow))
        except (pygit2.GitError, KeyError, ValueError, OSError, RecursionError):
            return None

    if location.object_format != "sha1":
        return None
    return await in_thread(run)
