"""Three-way merges of trees, computed away from the checkout and then applied in one step."""

from collections.abc import Sequence
from dataclasses import dataclass

from tui_agent.domain.commands.landing import Resolution
from tui_agent.domain.errors import Refusal
from tui_agent.workspace.git import GitError
from tui_agent.workspace.repository import Repository


@dataclass(frozen=True)
class Merge:
    """Files named in `conflicts` hold conflict markers in `tree`."""

    tree: str
    conflicts: tuple[str, ...]


async def merge_trees(
    repository: Repository,
    base: str,
    main: str,
    child: str,
    resolutions: Sequence[Resolution] = (),
) -> Merge:
    # Before 2.40, git takes no explicit base, so the three trees get a history of their own.
    parent = await repository.commit(base, "base")
    sides = [await repository.commit(tree, "side", parent) for tree in (main, child)]
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    tree, *conflicts = (await repository.git("merge-tree", *options, *sides, accept=(0, 1))).fields
    for resolution in resolutions:
        if resolution.path not in conflicts:
            listed = ", ".join(conflicts) or "none"
            raise Refusal(f"{resolution.path} is not in conflict. Conflicts: {listed}.")
        conflicts.remove(resolution.path)
    if resolutions:
        tree = await _resolved(repository, tree, {"main": main, "child": child}, resolutions)
    return Merge(tree, tuple(conflicts))


async def apply_tree(repository: Repository, before: str, after: str) -> None:
    """Change the working files from one tree to another, unless one concerned was edited since."""
    async with repository.scratch_index() as index:
        await repository.git("read-tree", "--reset", before, env=index)
        await repository.git("update-index", "-q", "--refresh", env=index, accept=(0, 1))
        try:
            await repository.git("read-tree", "-m", "-u", before, after, env=index)
        except GitError as error:
            raise Refusal(f"Nothing was changed, since a file was in the way. {error}") from None


async def _resolved(
    repository: Repository, tree: str, sides: dict[str, str], resolutions: Sequence[Resolution]
) -> str:
    async with repository.scratch_index() as index:
        await repository.git("read-tree", tree, env=index)
        for resolution in resolutions:
            source, path = sides.get(resolution.use, tree), resolution.path
            entry = (await repository.git("ls-tree", source, "--", path)).text.split()
            if resolution.use == "edit":
                stored = await repository.git(
                    "hash-object", "-w", "--stdin", stdin=resolution.content
                )
                entry = [entry[0] if entry else "100644", "blob", stored.text]
            change = ("--add", "--cacheinfo", entry[0], entry[2]) if entry else ("--force-remove",)
            await repository.git("update-index", *change, path, env=index)
        return (await repository.git("write-tree", env=index)).text
