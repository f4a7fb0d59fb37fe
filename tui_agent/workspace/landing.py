"""Three-way merges of trees, computed away from the checkout."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tui_agent.domain.commands.landing import Resolution
from tui_agent.domain.errors import Refusal
from tui_agent.domain.patches import Entry
from tui_agent.workspace.git import git_version
from tui_agent.workspace.hunks_selection import changed_tree, with_content
from tui_agent.workspace.repository import Repository

_MERGE_TREE_SINCE = (2, 38)
_STAGES = {"2": "main", "3": "child"}
# Git names a file that it moves aside after a commit, and that name must not vary between tries.
_TIMELESS = {"GIT_AUTHOR_DATE": "@0 +0000", "GIT_COMMITTER_DATE": "@0 +0000"}


@dataclass(frozen=True)
class Merge:
    """Files named in `conflicts` hold conflict markers in `tree`.

    `versions` has each side's file by conflict and side, even if that side knows it by another
    name. Its path differs from the conflict's where git moved it aside, as for a folder.
    """

    tree: str
    conflicts: tuple[str, ...]
    versions: Mapping[tuple[str, str], Entry] = field(default_factory=dict)


async def merge_trees(
    repository: Repository,
    base: str,
    main: str,
    child: str,
    resolutions: Sequence[Resolution] = (),
) -> Merge:
    modern = await git_version(repository.root) >= _MERGE_TREE_SINCE
    merge = await (_merge_with_git if modern else merge_with_libgit2)(repository, base, main, child)
    tree, conflicts = merge.tree, list(merge.conflicts)
    for resolution in resolutions:
        if resolution.path not in conflicts:
            listed = ", ".join(conflicts) or "none"
            raise Refusal(f"{resolution.path} is not in conflict. Conflicts: {listed}.")
        conflicts.remove(resolution.path)
        path, use = resolution.path, resolution.use
        aside = [e for (of, _), e in merge.versions.items() if of == path and e.path != path]
        tree = await changed_tree(repository, tree, (), aside)
        side, version = main if use == "main" else child, merge.versions.get((path, use))
        if use == "edit":
            tree = await _with_content(repository, tree, resolution)
        elif version and not (await repository.git("ls-tree", side, "--", path)).output:
            tree = await changed_tree(repository, tree, [Entry(path, version.mode, version.blob)])
        else:
            tree = await repository.with_paths_from(tree, side, [path])
    return Merge(tree, tuple(conflicts), merge.versions)


async def _merge_with_git(repository: Repository, base: str, main: str, child: str) -> Merge:
    async def commit(tree: str, *parent: str) -> str:
        arguments = ("commit-tree", f"{tree}^{{tree}}", *parent, "-m", "A side of a merge")
        return (await repository.git(*arguments, env=_TIMELESS)).text

    # Before 2.40, git takes no explicit base, so the three trees get a history of their own.
    parent = await commit(base)
    sides = await asyncio.gather(commit(main, "-p", parent), commit(child, "-p", parent))
    options = ("--write-tree", "--no-messages", "-z")
    tree, *rows = (await repository.git("merge-tree", *options, *sides, accept=(0, 1))).fields
    conflicts, versions = [], {}
    for row in rows:
        header, name = row.split("\t", 1)
        mode, blob, stage = header.split()
        conflicts.append(path := name.removesuffix(f"~{sides[0]}").removesuffix(f"~{sides[1]}"))
        if stage in _STAGES:
            versions[path, _STAGES[stage]] = Entry(name, mode, blob)
    return Merge(tree, tuple(dict.fromkeys(conflicts)), versions)


async def merge_with_libgit2(repository: Repository, base: str, main: str, child: str) -> Merge:
    """For git older than 2.38. It does not follow a renamed folder."""

    def merge(git_dir: Path) -> Merge:
        import pygit2

        opened = pygit2.Repository(str(git_dir))
        trees = [opened.revparse_single(name).peel(pygit2.Tree) for name in (base, main, child)]
        index, paths = opened.merge_trees(trees[0], trees[1], trees[2]), set[str]()
        for sides in list(index.conflicts or ()):
            ancestor, ours, theirs = sides
            named = {entry.path for entry in sides if entry}
            for path in named - paths:
                del index.conflicts[path]
            paths |= named
            kept = ours or theirs
            if ours and theirs:
                marked = opened.merge_file_from_index(ancestor, ours, theirs)
                if marked and marked.contents:
                    blob = opened.create_blob(marked.contents.encode())
                    kept = pygit2.IndexEntry(ours.path, blob, ours.mode)
            if kept:
                index.add(kept)
        return Merge(str(index.write_tree(opened)), tuple(sorted(paths)))

    return await asyncio.to_thread(merge, (await repository.location()).common_dir)


async def _with_content(repository: Repository, tree: str, resolution: Resolution) -> str:
    entry = (await repository.git("ls-tree", tree, "--", resolution.path)).text.split()
    file = Entry(resolution.path, entry[0] if entry else "100644", "")
    written = await with_content(repository, file, resolution.content)
    return await changed_tree(repository, tree, [written])
