"""Writing the tree that holds only the changes which the user kept."""

from collections.abc import Sequence

from msgspec.structs import replace

from tui_agent.domain.errors import Refusal
from tui_agent.domain.patches import Entry, Patch
from tui_agent.domain.patches_selection import selected_content, selected_entry
from tui_agent.domain.review import Draft
from tui_agent.git.repository import Repository
from tui_agent.git.working_files import folders_above


async def selected_tree(repository: Repository, patch: Patch, draft: Draft) -> str:
    removed, written, every = [], [], []
    for file in patch.files:
        dropped = draft.dropped_in(file)
        entry = selected_entry(file, dropped)
        every += [entry.path] if entry else []
        if dropped and file.new:
            removed.append(file.new)
        if dropped and entry:
            whole = dropped == file.changes
            content = b"" if whole else selected_content(file, dropped)
            written.append(entry if whole else await with_content(repository, entry, content))
    _refuse_file_in_place_of_folder(every)
    return await changed_tree(repository, patch.new_tree, written, removed)


async def with_content(repository: Repository, entry: Entry, content: bytes) -> Entry:
    stored = await repository.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
    return replace(entry, blob=stored.text)


async def changed_tree(
    repository: Repository, tree: str, written: Sequence[Entry], removed: Sequence[Entry] = ()
) -> str:
    rows = [f"0 {entry.blob}\t{entry.path}" for entry in removed]
    rows += [f"{entry.mode} {entry.blob}\t{entry.path}" for entry in written]
    if not rows:
        return tree
    return await repository.edited_tree(tree, "update-index", "-z", "--index-info", rows=rows)


def _refuse_file_in_place_of_folder(paths: list[str]) -> None:
    """Refuse a file and a folder of one name, since git would silently drop one of them."""
    files = set(paths)
    for path in paths:
        for folder in folders_above(path):
            if folder in files:
                raise Refusal(f"This selection has both the file {folder} and {path}. Drop one.")
