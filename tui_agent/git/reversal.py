"""Taking changes back out of a tree that has moved on since they were made."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from tui_agent.domain.base import Data
from tui_agent.domain.checkpoints import TreeChange
from tui_agent.domain.globs import path_patterns
from tui_agent.git.merge_trees import merge_trees
from tui_agent.git.repository import Repository
from tui_agent.git.unseen_files import BlobChange, blob_changes
from tui_agent.git.working_files import folders_above, is_at_or_below


class Reversal(Data, frozen=True):
    """A tree with some steps taken back. The `spared` files stay, since they changed later."""

    tree: str
    spared: tuple[str, ...]


async def take_back(
    repository: Repository, tree: str, steps: Sequence[TreeChange], *, spare: bool = True
) -> Reversal:
    """Undo the steps in `tree`. Without `spare`, a file that changed later goes back whole."""
    spared: set[str] = set()
    for before, after in reversed(_joined(steps)):
        if tree == after and not spared:
            tree = before
            continue
        ours = await repository.changed_paths(after, before)
        merge = await merge_trees(repository, after, tree, before)
        if set(merge.conflicts) <= ours:
            contested, merged = set(merge.conflicts), merge.tree
        else:
            # Git would move a file that is not ours, to follow a folder or to make room for one.
            contested = _overlap(ours, await repository.changed_paths(after, tree))
            merged = await repository.with_paths_from(tree, before, ours - contested)
        if spare:
            spared |= contested
            tree = await _overlaid(repository, merged, tree, spared)
        else:
            tree = await _overlaid(repository, merged, before, contested)
    return Reversal(tree, tuple(sorted(spared)))


async def narrow_step(
    repository: Repository, step: TreeChange, written: Collection[str]
) -> TreeChange:
    """The step with its changes to these paths alone."""
    # A file system may ignore case, and then git's spelling need not be the agent's.
    own = {path.casefold() for path in written}
    changed = await repository.changed_paths(*step)
    return await without(repository, step, {path for path in changed if path.casefold() not in own})


async def without(repository: Repository, step: TreeChange, paths: set[str]) -> TreeChange:
    """The step without its changes to these paths."""
    before, after = step
    return before, await _overlaid(repository, after, before, paths)


async def unignored(repository: Repository, step: TreeChange) -> set[str]:
    """Files that a step shows only because a .gitignore changed. Rewinds leave ignored files."""
    found: set[str] = set()
    changed = await repository.changed_paths(*step)
    for rules in (path for path in map(PurePosixPath, changed) if path.name == ".gitignore"):
        old = await repository.git("cat-file", "blob", f"{step[0]}:{rules}", accept=(0, 128))
        ignored = path_patterns(old.output.decode("utf-8-sig", "replace").splitlines())
        for path in map(PurePosixPath, await repository.changed_paths(*step, "A")):
            inside = path.is_relative_to(rules.parent)
            if inside and ignored.match_file(path.relative_to(rules.parent)):
                found.add(str(path))
    return found


async def last_copies(
    repository: Repository,
    steps: Sequence[TreeChange],
    rewind: TreeChange,
    unrestored: Collection[str],
) -> set[str]:
    """The files from which `rewind` would take lines that were moved out of `unrestored` ones.

    After `mv a b`, removing `b` is safe only if `a` does come back.
    """
    originals = [
        change
        for before, _ in (steps if unrestored else ())
        for change in await blob_changes(repository, before, rewind[1])
        if change.old and change.path in unrestored
    ]
    if not originals:
        return set()
    changes = [change for change in await blob_changes(repository, *rewind) if change.old]
    lost = await _removed_lines(repository, originals + changes)
    missing = [lines for lines in lost[: len(originals)] if lines]
    return {
        change.path
        for change, removed in zip(changes, lost[len(originals) :], strict=True)
        if any(2 * len(lines & removed) >= len(lines) for lines in missing)
    }


async def _removed_lines(repository: Repository, changes: Sequence[BlobChange]) -> list[set[bytes]]:
    blobs = await repository.blobs(blob for c in changes for blob in (c.old, c.new) if blob)
    lines = {
        blob: {line.strip() for line in content.splitlines()} - {b""}
        for blob, content in (blobs | {"": b""}).items()
    }
    return [lines[change.old] - lines[change.new] for change in changes]


async def _overlaid(repository: Repository, tree: str, source: str, paths: set[str]) -> str:
    return await repository.with_paths_from(tree, source, paths) if paths else tree


def _joined(steps: Sequence[TreeChange]) -> list[TreeChange]:
    """The steps, with those that directly follow each other joined into one."""
    joined: list[TreeChange] = []
    for before, after in steps:
        follows = bool(joined) and joined[-1][1] == before
        joined.append((joined.pop()[0] if follows else before, after))
    return joined


def _overlap(ours: set[str], theirs: set[str]) -> set[str]:
    """Our paths that are, hold or lie in one of theirs."""
    taken = theirs.union(*map(folders_above, theirs))
    return {path for path in ours if path in taken or is_at_or_below(path, theirs)}
