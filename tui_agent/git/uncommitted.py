"""Comparing the user's working files with one of their commits."""

from pathlib import Path

from tui_agent.domain.errors import Refusal
from tui_agent.domain.patches import Entry
from tui_agent.git.command import join_with_nul
from tui_agent.git.commit_trees import tree_of
from tui_agent.git.hunks_selection import changed_tree
from tui_agent.git.repository import Repository
from tui_agent.git.scratch_folders import scratch_folder

_PATHS_PER_COMMAND = 500


async def find_commit(repository: Repository, ref: str) -> str:
    """The commit that a branch, tag or other revision names, or an empty string."""
    if (await repository.location()).private or not ref.isprintable():
        return ""
    asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    found = await repository.git(*asked, accept=(0, 1, 128))
    return "" if found.status else found.text


async def changes_since(repository: Repository, ref: str = "") -> tuple[str, str]:
    """The trees of HEAD and of the working files. With `ref`, the first is where HEAD left it."""
    if (await repository.location()).private:
        raise Refusal(
            f"{repository.root} is not a git repository, so it has no commit to compare with. "
            "/diff alone shows the agent's changes."
        )
    start = await repository.head()
    if ref:
        if not (other := await find_commit(repository, ref)):
            raise Refusal(f"There is no branch, tag or commit named {ref!r}.")
        start = start and (await repository.git("merge-base", other, start, accept=(0, 1))).text
        if not start:
            raise Refusal(
                f"This branch and {ref} have no commit in common. In a shallow clone, "
                "`git fetch --unshallow` brings the rest of the history."
            )
    tree = await tree_of(repository, start)
    now = await repository.snapshot()
    return await _as_checked_out(repository, tree, now), now


async def _as_checked_out(repository: Repository, tree: str, now: str) -> str:
    """The tree with git's conversions made, such as that of line endings.

    A snapshot holds the files' own bytes, so every line of a converted file would differ.
    """
    modes = {
        path: header[1:].split()[0]
        for header, path in await repository.raw_diff(tree, now)
        if header.startswith(":100") and header.endswith("M")
    }
    if not (paths := await _possibly_converted(repository, list(modes))):
        return tree
    with scratch_folder() as name:
        index, files = {"GIT_INDEX_FILE": f"{name}/index"}, Path(name, "files")
        await repository.git("read-tree", tree, env=index)
        options = ("-z", "--stdin", f"--prefix={files}/")
        await repository.git("checkout-index", *options, stdin=join_with_nul(paths), env=index)
        blobs: list[str] = []
        for batch in _batches([str(files / path) for path in paths]):
            blobs += (await repository.git("hash-object", "-w", "--no-filters", *batch)).lines
    entries = [Entry(path, modes[path], blob) for path, blob in zip(paths, blobs, strict=True)]
    return await changed_tree(repository, tree, entries)


async def _possibly_converted(repository: Repository, paths: list[str]) -> list[str]:
    """The files that are not plain text with LF endings, apart from filtered ones as in LFS."""
    found = []
    for batch in _batches(paths):
        for row in (await repository.git("ls-files", "-z", "--eol", "--", *batch)).fields:
            endings, path = row.split("\t", 1)
            in_index, on_disk, *_ = endings.split()
            if on_disk != "w/lf" and in_index[2:] != on_disk[2:] and path in batch:
                found.append(path)
    filters = await repository.attribute("filter", found)
    return [path for path, value in filters.items() if value in ("unspecified", "unset")]


def _batches(paths: list[str]) -> list[list[str]]:
    starts = range(0, len(paths), _PATHS_PER_COMMAND)
    return [paths[start : start + _PATHS_PER_COMMAND] for start in starts]
