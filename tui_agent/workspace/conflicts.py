"""Reading the conflicts of a merge, so that the user can settle them one by one."""

from tui_agent.domain.conflicts import Conflict, find_clashes
from tui_agent.domain.patches import Entry
from tui_agent.workspace.hunks import read_blobs
from tui_agent.workspace.landing import merge_trees
from tui_agent.workspace.repository import Repository


async def read_conflicts(
    repository: Repository, base: str, main: str, child: str
) -> tuple[Conflict, ...]:
    merge = await merge_trees(repository, base, main, child)
    if not merge.conflicts:
        return ()
    trees = [await _entries(repository, t, merge.conflicts) for t in (merge.tree, main, child)]
    for (path, side), version in merge.versions.items():
        trees[1 if side == "main" else 2].setdefault(path, version)
    blobs = await read_blobs(repository, (entry for tree in trees for entry in tree.values()))
    conflicts = []
    for path in merge.conflicts:
        _, ours, theirs = entries = [tree.get(path) for tree in trees]
        clashes, rest = find_clashes(*(blobs.get(e.blob, b"") if e else b"" for e in entries))
        folder = any(name.startswith(f"{path}/") for name in trees[0])
        reason = "" if clashes else _reason(ours, theirs, folder)
        conflicts.append(Conflict(path, ours.blob if ours else "", clashes, rest, reason))
    return tuple(conflicts)


async def _entries(repository: Repository, tree: str, paths: tuple[str, ...]) -> dict[str, Entry]:
    entries = {}
    for row in (await repository.git("ls-tree", "-r", "-z", tree, "--", *paths)).fields:
        header, path = row.split("\t", 1)
        mode, _, blob = header.split()
        entries[path] = Entry(path, mode, blob)
    return entries


def _reason(ours: Entry | None, theirs: Entry | None, folder: bool) -> str:
    if folder:
        owners = ("your files", "the task") if ours else ("the task", "your files")
        return "This is a file in {}, and a folder in {}. Only one can stay.".format(*owners)
    if ours and theirs:
        return "Both sides changed this file, and it cannot be merged by lines."
    if ours:
        return "The task deleted or moved this file, and yours has changed."
    if theirs:
        return "The task changed this file, and yours was deleted or moved."
    return "The two sides moved this file, or its folder, differently."
