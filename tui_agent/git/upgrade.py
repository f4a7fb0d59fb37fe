"""Taking over what release 0.1.0 put in the user's repository: refs, and registered worktrees."""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tui_agent.git.command import lines
from tui_agent.git.object_store import PREFIX
from tui_agent.git.repository import Repository


async def old_refs(repository: Repository) -> dict[str, dict[str, str]]:
    """The commit of each ref, by session. A folder that is no repository has them in place."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    if _may_have_old_refs(repository.root / ".git") and not (await repository.location()).private:
        listed = await repository.git("for-each-ref", "--format=%(refname) %(objectname)", PREFIX)
        for name, commit in (row.removeprefix(PREFIX).split() for row in listed.lines):
            found[name.partition("/")[0]][name] = commit
    return dict(found)


def _may_have_old_refs(git_folder: Path) -> bool:
    """A quick look, which spares nearly every session from starting git to ask."""
    if not (git_folder / "refs/heads").is_dir():  # The refs are elsewhere, or in another format.
        return git_folder.exists()
    try:
        return (git_folder / PREFIX).exists() or (
            PREFIX.encode() in (git_folder / "packed-refs").read_bytes()
        )
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


async def copy_old_refs(repository: Repository, refs: Mapping[str, str]) -> None:
    """Copy refs into the store, and check that it alone has all that they reach."""
    store = await repository.store()
    kept = await store.refs()
    # After a downgrade both places may have a ref of one name. Neither gives way.
    await store.keep(
        {
            name if kept.get(name, commit) == commit else f"{name}.{commit}": commit
            for name, commit in refs.items()
        }
    )
    await store.objects(set(refs.values()))


async def remove_old_refs(repository: Repository, refs: Mapping[str, str]) -> None:
    """Delete the refs from the user's repository, or none of them if one has moved."""
    deletions = (f"delete {PREFIX}{name} {commit}" for name, commit in refs.items())
    await repository.git("update-ref", "--stdin", stdin=lines(deletions))
    top = (await repository.location()).common_dir
    for folder in (top / PREFIX, top / "logs" / PREFIX):
        for session_id in {name.partition("/")[0] for name in refs}:
            for empty in (folder / session_id / "drafts", folder / session_id, folder):
                with suppress(OSError):
                    empty.rmdir()


def registrations(common_dir: Path) -> dict[Path, Path]:
    """The folder in which git registered each linked worktree, by that worktree's real path."""
    found = {}
    for note in common_dir.glob("worktrees/*/gitdir"):
        with suppress(OSError, ValueError):
            found[(note.parent / note.read_text().strip()).parent.resolve()] = note.parent
    return found


def unregister(common_dir: Path, folder: Path) -> None:
    """Unregister the worktrees in a folder. `git worktree prune` would drop the user's too."""
    for worktree, registration in registrations(common_dir).items():
        if worktree.is_relative_to(folder.resolve()):
            shutil.rmtree(registration)
            with suppress(OSError):
                registration.parent.rmdir()
