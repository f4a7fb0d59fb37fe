"""Three-way merges of trees, computed away from the checkout."""

import asyncio
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct, field

from tui_agent.domain.commands.landing import Resolution
from tui_agent.domain.conflicts import Conflict
from tui_agent.domain.errors import Refusal
from tui_agent.domain.patches import Entry
from tui_agent.git import in_process
from tui_agent.git.command import git_version
from tui_agent.git.diff_listing import parse_raw
from tui_agent.git.hunks_selection import changed_tree, with_content
from tui_agent.git.repository import Repository
from tui_agent.git.scratch_index import Location
from tui_agent.git.text_merge import Versions, merge_text

_MERGE_TREE_SINCE = (2, 38)
_SHA1_LENGTH = 40
_STAGES = {"1": "base", "2": "main", "3": "child"}


class Merge(Struct, frozen=True):
    """The result of a merge. The files named in `conflicts` hold conflict markers in `tree`.

    `versions` has each side's file by conflict and side, even if that side knows it by another
    name. Its path differs from the conflict's where git moved it aside, as for a folder.
    """

    tree: str
    conflicts: tuple[str, ...]
    versions: Mapping[tuple[str, str], Entry] = field(default_factory=dict)

    def versions_of(self, path: str) -> Versions:
        return Versions(*(self.versions.get((path, side)) for side in _STAGES.values()))


async def merge_trees(
    repository: Repository,
    base: str,
    main: str,
    child: str,
    resolutions: Sequence[Resolution] = (),
) -> Merge:
    """Merge two trees. A resolution that takes a side settles only the lines that clash."""
    modern = await git_version(repository.root) >= _MERGE_TREE_SINCE
    merge = await (_merge_with_git if modern else merge_with_libgit2)(repository, base, main, child)
    if not resolutions:
        return merge
    tree, conflicts = merge.tree, list(merge.conflicts)
    by_lines = await text_conflicts(repository, merge, base, main, child)
    for resolution in resolutions:
        if resolution.path not in conflicts:
            listed = ", ".join(conflicts) or "none"
            raise Refusal(f"{resolution.path} is not in conflict. Conflicts: {listed}.")
        conflicts.remove(resolution.path)
        path, use = resolution.path, resolution.use
        aside = [e for (of, _), e in merge.versions.items() if of == path and e.path != path]
        tree = await changed_tree(repository, tree, (), aside)
        side, version = main if use == "main" else child, merge.versions.get((path, use))
        text, versions = by_lines.get(path, (Conflict(path, ""), None))
        if use == "edit":
            text.refuse_leftover_markers(resolution.content)
            tree = await _with_content(repository, tree, resolution)
        elif version and versions:
            content = text.content(dict.fromkeys(range(len(text.clashes)), use))
            settled = await with_content(repository, Entry(path, versions.mode(use), ""), content)
            tree = await changed_tree(repository, tree, [settled])
        elif version and not (await repository.git("ls-tree", side, "--", path)).output:
            tree = await changed_tree(repository, tree, [Entry(path, version.mode, version.blob)])
        else:
            tree = await repository.with_paths_from(tree, side, [path])
    return Merge(tree, tuple(conflicts), merge.versions)


async def text_conflicts(
    repository: Repository, merge: Merge, base: str, main: str, child: str
) -> dict[str, tuple[Conflict, Versions]]:
    """Those of a merge's conflicts whose contents can be merged by lines."""
    paired = {path for path, side in merge.versions if side == "main"}
    paired &= {path for path, side in merge.versions if side == "child"}
    lone = set(merge.conflicts) - paired
    renamed = await _renamed_files(repository, base, main, child) if lone else []
    merged, found = await entries(repository, merge.tree, merge.conflicts), {}
    for path in merge.conflicts:
        versions = merge.versions_of(path)
        if path in lone:  # If the sides gave it different names, each name has one version.
            versions = next((each for each in renamed if path in _names(each)), versions)
        elif merged.get(path) == versions.main and versions.base:
            continue  # Git did not merge it, as when its attributes say that it is binary.
        if text := await merge_text(repository, path, versions):
            found[path] = text, versions
    return found


async def entries(repository: Repository, tree: str, paths: Collection[str]) -> dict[str, Entry]:
    found = {}
    for row in (await repository.git("ls-tree", "-r", "-z", tree, "--", *paths)).fields:
        header, path = row.split("\t", 1)
        mode, _, blob = header.split()
        found[path] = Entry(path, mode, blob)
    return found


def _names(versions: Versions) -> set[str]:
    return {entry.path for entry in (versions.main, versions.child) if entry}


async def _renamed_files(
    repository: Repository, base: str, main: str, child: str
) -> list[Versions]:
    """The files that both sides changed and kept, and that at least one renamed."""

    async def changes(tree: str) -> dict[Entry, Entry]:
        options = ("-r", "-z", "-M", "--diff-filter=MR")
        pairs, _ = parse_raw((await repository.git("diff-tree", *options, base, tree)).fields)
        return {old: new for old, new in pairs if old and new}

    ours, theirs = await asyncio.gather(changes(main), changes(child))
    both = (Versions(old, ours[old], theirs[old]) for old in ours if old in theirs)
    return [each for each in both if each.base and _names(each) != {each.base.path}]


async def _merge_with_git(repository: Repository, base: str, main: str, child: str) -> Merge:
    async def commit(tree: str, *parent: str) -> str:
        # Git names a file that it moves aside after a commit, so the id must not vary by date.
        return await repository.commit(tree, "A side of a merge", *parent, date=0)

    match await in_process.tree_ids(await repository.location(), (base, main, child)):
        case [old, ours, theirs] if old in (ours, theirs):  # At most one side has changed.
            return Merge(theirs if ours == old else ours, ())

    # Before 2.40, git takes no explicit base, so the three trees get a history of their own.
    parent = await commit(base)
    sides = await asyncio.gather(commit(main, parent), commit(child, parent))
    options = ("--write-tree", "--no-messages", "-z")
    tree, *rows = (await repository.git("merge-tree", *options, *sides, accept=(0, 1))).fields
    conflicts, versions = [], {}
    for row in rows:
        header, name = row.split("\t", 1)
        mode, blob, stage = header.split()
        conflicts.append(path := name.removesuffix(f"~{sides[0]}").removesuffix(f"~{sides[1]}"))
        versions[path, _STAGES[stage]] = Entry(name, mode, blob)
    return Merge(tree, tuple(dict.fromkeys(conflicts)), versions)


async def merge_with_libgit2(repository: Repository, base: str, main: str, child: str) -> Merge:
    """The merge for git older than 2.38. It does not follow a renamed folder."""

    def merge(location: Location) -> tuple[list[Entry], list[Entry], dict[tuple[str, str], Entry]]:
        import pygit2

        opened = in_process.open_store(location, borrow=True)
        trees = [opened.revparse_single(name).peel(pygit2.Tree) for name in (base, main, child)]
        index, versions = opened.merge_trees(trees[0], trees[1], trees[2]), {}
        for sides in list(index.conflicts or ()):
            path = next(entry.path for entry in sides if entry)
            del index.conflicts[path]
            kept, name = sides[1] or sides[2], path
            if kept and any(
                path in tree and isinstance(tree[path], pygit2.Tree) for tree in trees[1:]
            ):
                name = f"{path}~{kept.id}"  # As git does, move a file aside for a folder.
            for side, entry in zip(_STAGES.values(), sides, strict=True):
                if entry:
                    versions[path, side] = Entry(name, f"{entry.mode:o}", str(entry.id))
            if kept:
                index.add(pygit2.IndexEntry(name, kept.id, kept.mode))
        changes = list(index.diff_to_tree(trees[1]).deltas)
        written, removed = (
            [Entry(file.path, f"{file.mode:o}", str(file.id)) for file in files if file.mode]
            for files in ([each.new_file for each in changes], [each.old_file for each in changes])
        )
        return written, removed, versions

    names = (f"{name}^{{tree}}" for name in (base, main, child))
    old, ours, theirs = (await repository.git("rev-parse", *names)).lines
    if old in (ours, theirs):
        return Merge(theirs if ours == old else ours, ())
    if len(ours) > _SHA1_LENGTH:
        raise Refusal(
            "Both sides changed, and merging them in a SHA-256 repository needs git 2.38."
        )
    written, removed, versions = await asyncio.to_thread(merge, await repository.location())
    # Git writes the tree, since libgit2 refuses one with blobs that a partial clone lacks.
    tree = await changed_tree(repository, ours, written, removed)
    merged = Merge(tree, tuple(sorted({path for path, _ in versions})), versions)
    if not merged.conflicts:
        return merged
    renamed = await _renamed_files(repository, base, main, child)
    return await _with_markers(repository, await _under_new_names(repository, merged, renamed))


async def _under_new_names(repository: Repository, merge: Merge, renamed: list[Versions]) -> Merge:
    """The merge with a renamed file under its new name alone, as git lists it. libgit2 has both."""
    # The old name of a file that one side renamed and the other deleted has only a base.
    listed = {path for path, side in merge.versions if side != "base"}
    listed |= {file.base.path for file in renamed if file.base}
    versions = {key: entry for key, entry in merge.versions.items() if key[0] in listed}
    stale = []
    for file in renamed:
        assert file.base
        names, old = _names(file), file.base.path
        if old in names and names <= set(merge.conflicts):
            (new,) = names - {old}
            if sum(path == new for path, _ in versions) > 1:
                continue  # The other side has another file of that name.
            stale.append(file.base)
            for side in _STAGES.values():
                versions.pop((old, side), None)
                versions[new, side] = Entry(new, getattr(file, side).mode, getattr(file, side).blob)
    tree = await changed_tree(repository, merge.tree, (), stale)
    return Merge(tree, tuple(sorted({path for path, _ in versions})), versions)


async def _with_markers(repository: Repository, merge: Merge) -> Merge:
    """The merge with conflict markers written in, which pygit2 can do only for UTF-8 text."""
    written = []
    for path in merge.conflicts:
        versions = merge.versions_of(path)
        if text := await merge_text(repository, path, versions):
            file = Entry(path, versions.mode("main"), "")
            written.append(await with_content(repository, file, text.content({})))
        elif versions.main and versions.child:
            written.append(versions.main)
    return Merge(
        await changed_tree(repository, merge.tree, written), merge.conflicts, merge.versions
    )


async def _with_content(repository: Repository, tree: str, resolution: Resolution) -> str:
    entry = (await repository.git("ls-tree", tree, "--", resolution.path)).text.split()
    file = Entry(resolution.path, entry[0] if entry else "100644", "")
    written = await with_content(repository, file, resolution.content)
    return await changed_tree(repository, tree, [written])
