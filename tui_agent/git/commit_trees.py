"""The tree for a commit: a change between two snapshots, and nothing else, on top of a parent.

Snapshots hold the working files' own bytes and all that is uncommitted, so no file is ever taken
from one whole. Its change is converted as `git add` would convert it, and merged with the parent.
"""

import asyncio
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from tui_agent.domain.checkpoints import TreeChange
from tui_agent.domain.line_edits import apply_lines, without_reverted_lines
from tui_agent.domain.patches import Entry
from tui_agent.git.command import git, join_with_nul
from tui_agent.git.hunks_selection import changed_tree, with_content
from tui_agent.git.merge_trees import Merge, merge_trees
from tui_agent.git.repository import Repository
from tui_agent.git.scratch_folders import scratch_folder
from tui_agent.git.scratch_index import without_conversion

_REGULAR_FILE = "100"  # How the mode of a file starts, unlike a link's or a submodule's.
_MAX_TEXT_BYTES = 4 * 2**20


async def tree_of(repository: Repository, commit: str) -> str:
    """The empty tree stands in for a commit that does not exist yet."""
    asked = ("rev-parse", f"{commit}^{{tree}}") if commit else ("mktree",)
    return (await repository.git(*asked)).text


async def changed_entries(
    repository: Repository, old: str, new: str
) -> dict[str, tuple[Entry, Entry]]:
    """Both sides of each path that differs. An absent side has a mode and a blob of zeros."""
    found = {}
    for header, path in await repository.raw_diff(old, new):
        old_mode, new_mode, old_blob, new_blob, _ = header.removeprefix(":").split()
        found[path] = Entry(path, old_mode, old_blob), Entry(path, new_mode, new_blob)
    return found


async def as_staged(
    repository: Repository, parent: str, snapshot: str, paths: Collection[str]
) -> str:
    """`parent`, with these paths as `git add` would store the snapshot's files."""
    differing = await changed_entries(repository, parent, snapshot)
    taken = [new for path, (_, new) in differing.items() if path in paths]
    tree = await changed_tree(repository, parent, taken)
    files = [entry for entry in taken if entry.mode.startswith(_REGULAR_FILE)]
    if not files or not await _converts(repository, [entry.path for entry in files]):
        return tree
    return await changed_tree(repository, tree, await _converted(repository, parent, files))


async def with_change(
    repository: Repository, parent: str, step: TreeChange, *, by_lines: bool = True
) -> Merge:
    """`parent` with the change between two snapshots. See `merge_change` for the rest."""
    paths = await repository.changed_paths(*step)
    before, after = [await as_staged(repository, parent, tree, paths) for tree in step]
    return await merge_change(repository, parent, (before, after), by_lines=by_lines)


async def merge_change(
    repository: Repository, target: str, step: TreeChange, *, by_lines: bool = True
) -> Merge:
    """`target` with a change. A file in `conflicts` stays as `target` has it.

    With `by_lines`, a change still applies when the lines next to it differ.
    """
    merge = await merge_trees(repository, step[0], target, step[1])
    if not merge.conflicts:
        return merge
    settled = []
    for path in merge.conflicts if by_lines else ():
        versions = merge.versions_of(path)
        before, after, ours = versions.base, versions.child, versions.main
        if before and after and ours and (texts := await _texts(repository, before, after, ours)):
            content = await asyncio.to_thread(apply_lines, *texts)
            if content is not None:
                mode = ours.mode if after.mode == before.mode else after.mode
                settled.append(await with_content(repository, Entry(path, mode, ""), content))
    conflicts = tuple(sorted(set(merge.conflicts) - {entry.path for entry in settled}))
    moved_aside = {entry.path for entry in merge.versions.values()}
    tree = await repository.with_paths_from(merge.tree, target, {*conflicts, *moved_aside})
    return Merge(await changed_tree(repository, tree, settled), conflicts)


async def without_reverted(repository: Repository, parent: str, tree: str, snapshot: str) -> str:
    """`tree`, less those of its changes to `parent` that have been taken out of the snapshot."""
    changes = await changed_entries(repository, parent, tree)
    now = await as_staged(repository, tree, snapshot, changes)
    kept = []
    for path, (new, current) in (await changed_entries(repository, tree, now)).items():
        old = changes.get(path, (new,))[0]
        if current == old:
            kept.append(old)
        elif int(new.mode) and int(current.mode):
            entry = replace(new, mode=old.mode) if current.mode == old.mode else new
            if texts := await _texts(repository, old, new, current):
                content = await asyncio.to_thread(without_reverted_lines, *texts)
                kept.append(await with_content(repository, entry, content))
    return await changed_tree(repository, tree, kept)


async def _texts(repository: Repository, *entries: Entry) -> list[bytes] | None:
    """The contents, unless one cannot be merged by lines. An absent file is empty."""
    contents = []
    for entry in entries:
        if not int(entry.mode):
            contents.append(b"")
            continue
        if not entry.mode.startswith(_REGULAR_FILE):
            return None
        content = (await repository.git("cat-file", "blob", entry.blob)).output
        is_pointer = content.startswith(b"version https://git-lfs")
        if b"\0" in content or is_pointer or len(content) > _MAX_TEXT_BYTES:
            return None
        contents.append(content)
    return contents


async def _converts(repository: Repository, paths: Sequence[str]) -> bool:
    names = ("text", "crlf", "eol", "ident", "working-tree-encoding")
    found = await repository.git("check-attr", "-z", "--stdin", *names, stdin=join_with_nul(paths))
    if set(found.fields[2::3]) - {"unspecified", "unset"}:
        return True
    autocrlf = await repository.git("config", "core.autocrlf", accept=(0, 1))
    return autocrlf.text not in ("", "false")


async def _converted(repository: Repository, parent: str, files: Sequence[Entry]) -> list[Entry]:
    """Git converts only files, so these are written to a scratch folder and added from there.

    The index holds `parent`, since `text=auto` leaves alone a file that is stored with CRLF.
    Filters are off, because a snapshot has applied them already.
    """
    location = await repository.location()
    with (
        without_conversion(location, "* -filter\n") as env,
        scratch_folder() as name,
    ):
        folder = Path(name)
        env |= {"GIT_WORK_TREE": name, "GIT_INDEX_FILE": f"{env['GIT_COMMON_DIR']}/scratch-index"}
        blobs = await repository.blobs(entry.blob for entry in files)
        for entry in files:
            (folder / entry.path).parent.mkdir(parents=True, exist_ok=True)
            (folder / entry.path).write_bytes(blobs[entry.blob])
        for above in {each for entry in files for each in PurePosixPath(entry.path).parents}:
            if (rules := repository.root / above / ".gitattributes").is_file():
                copy = folder / above / rules.name
                if not copy.exists():
                    copy.write_bytes(rules.read_bytes())
        plain = ("-c", "core.sparseCheckout=false", "-c", "core.safecrlf=false")
        add = ("update-index", "--add", "--replace", "-z", "--stdin")
        await git(folder, *plain, "read-tree", parent, env=env)
        await git(folder, *plain, *add, stdin=join_with_nul(e.path for e in files), env=env)
        rows = (await git(folder, *plain, "ls-files", "-z", "--stage", env=env)).fields
    stored = {row.partition("\t")[2]: row.split()[1] for row in rows}
    return [replace(entry, blob=stored[entry.path]) for entry in files]
