"""A worktree's work, kept in our store so that the folder can come and go."""

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from tui_agent.config.checkouts import is_checkout
from tui_agent.domain.patches import SUBMODULE_MODE
from tui_agent.git.command import git, join_with_nul
from tui_agent.git.diff_listing import parse_raw
from tui_agent.git.merge_trees import merge_trees
from tui_agent.git.repository import Repository
from tui_agent.git.snapshots import LIST_IGNORED, Snapshot
from tui_agent.git.unseen_files import without_false_deletions
from tui_agent.git.working_files import is_at_or_below
from tui_agent.git.worktrees import Worktrees, is_ready, ref_name, related_refs
from tui_agent.process.loan import read_loan

_TRIAL = "merge.trial"


def baseline_ref(session_id: str, commit: str) -> str:
    return f"{session_id}/baselines/{commit}"


def trial_name(number: int) -> str:
    return f"{_TRIAL}{number or ''}"


def is_trial(name: str) -> bool:
    """Whether a worktree is one in which merged results are checked. Those hold no work."""
    return name.rstrip("0123456789") == _TRIAL


class WorktreeSaver:
    """Saves a worktree's work as the ref `SESSION/NAME`, and its start as `SESSION/NAME.base`."""

    def __init__(self, repository: Repository, worktrees: Worktrees) -> None:
        self._repository = repository
        self._worktrees = worktrees

    async def owns(self, path: Path) -> bool:
        return is_trial(path.name) or bool(await self.latest(path))

    async def latest(self, path: Path) -> str:
        return await self._repository.kept(ref_name(path))

    async def base(self, path: Path) -> str:
        return await self._repository.kept(f"{ref_name(path)}.base")

    async def save(self, path: Path) -> Snapshot:
        """Save the worktree's files under its ref, with the commits that were made in it."""
        latest = await self.latest(path)
        await self._worktrees.mend(path, latest)
        own = await self._worktrees.open(path)
        snapshot, head = await self._worktrees.survey(path), await own.head()
        start = await self.base(path) or latest
        tree = await without_false_deletions(self._repository, start, snapshot.tree, own)
        if tree != snapshot.tree:
            await self._worktrees.keep_tree(path, tree)
        tree = await self._without_setup_output(path, await self._without_lent(path, tree))
        # The commits and edits in a submodule exist in this folder alone.
        changed = [each for each in snapshot.submodules if await _was_changed(path, each, latest)]
        changed = sorted({*changed, *await self._removed_submodules(latest, tree)})
        if changed:
            tree = await self._repository.with_paths_from(tree, latest, changed)
        commit = await self._repository.commit(tree, "Work so far", latest, head)
        await self._set_ref(path, "", commit)
        return replace(snapshot, tree=tree, left_out=(*snapshot.left_out, *changed))

    async def copy(self, path: Path, other: Path) -> None:
        """Save a worktree's work and its base as those of another, which is yet to be made."""
        if is_ready(path):
            await self.save(path)
        kept = {end: await self._repository.kept(ref_name(path) + end) for end in ("", ".base")}
        await self._repository.keep_all(
            {ref_name(other) + end: commit for end, commit in kept.items() if commit}
        )

    async def _removed_submodules(self, old: str, new: str) -> list[str]:
        """The submodules that `new` lacks. A merge keeps them, as they may hold the user's work."""
        if not (self._repository.root / ".gitmodules").exists():
            return []
        options = ("-r", "-z", "--diff-filter=DT", "--ignore-submodules=none")
        pairs, _ = parse_raw((await self._repository.git("diff-tree", *options, old, new)).fields)
        return [before.path for before, _ in pairs if before and before.mode == SUBMODULE_MODE]

    async def record_setup(self, path: Path, start: str) -> None:
        """Record what the set-up command made of the commit `start`: that is nobody's work."""
        snapshot = await self._worktrees.survey(path)
        commit = await self._repository.commit(snapshot.tree, "Set up", start)
        await self._set_ref(path, ".setup", commit)

    async def record_later_setup(
        self, path: Path, before: str, is_work: Callable[[str], bool]
    ) -> None:
        """Record what a later set-up command made of the tree `before`, apart from `is_work`."""
        repository, after = self._repository, (await self._worktrees.survey(path)).tree
        earlier, base = await repository.kept(f"{ref_name(path)}.setup"), await self.base(path)
        made = await repository.changed_paths(before, after)
        made -= await repository.changed_paths(base, before)
        if made := {name for name in made if not is_work(name)}:
            tree = await repository.with_paths_from(earlier or base, after, made)
            commit = await repository.commit(tree, "Set up", f"{earlier}^" if earlier else base)
            await self._set_ref(path, ".setup", commit)

    async def _without_lent(self, path: Path, tree: str) -> str:
        """The tree without the lent files that a child's `git add --force` brought into it."""
        if not (lent := set(read_loan(path).unreported)):
            return tree
        base = await self.base(path)
        added = await self._repository.changed_paths(base, tree, "A")
        unwanted = [name for name in added if is_at_or_below(name, lent)]
        return await self._repository.with_paths_from(tree, base, unwanted) if unwanted else tree

    async def _without_setup_output(self, path: Path, tree: str) -> str:
        if not (set_up := await self._repository.kept(f"{ref_name(path)}.setup")):
            return tree
        made = await self._repository.changed_paths(f"{set_up}^", set_up)
        made -= await self._repository.changed_paths(set_up, tree)
        return await self._repository.with_paths_from(tree, f"{set_up}^", made)

    async def put_away(self, path: Path) -> tuple[str, ...]:
        """Save and remove a worktree. If some files cannot be saved, keep it and return them."""
        holds_work = is_ready(path) and not is_trial(path.name)
        if holds_work and (left_out := (await self.save(path)).left_out):
            return left_out
        await self._worktrees.remove(path)
        return ()

    async def discard_if_saved(self, path: Path) -> str:
        """Remove a worktree that holds nothing beyond its last save. Otherwise say why it stays."""
        if not await self.owns(path):
            return "it is no worktree of ours"
        if is_ready(path) and not is_trial(path.name):
            latest = await self.latest(path)
            snapshot = await self.save(path)
            if snapshot.left_out or await self._repository.changed_paths(latest, snapshot.tree):
                await self._set_ref(path, "", latest)
                return "it holds files that were never saved. Delete it when you have what you need"
        await self._worktrees.remove(path)
        return ""

    async def start_from(self, path: Path, base: str) -> tuple[str, ...]:
        """Carry any earlier work onto `base`. Returns the files left with conflict markers."""
        old_base, start, conflicts = await self.base(path), base, tuple[str, ...]()
        if old_base:
            if is_ready(path):
                unsaved = [*(await self.save(path)).left_out, *await _ignored(path)]
                _move(unsaved, path, _aside(path))
            self._worktrees.mark_stale(path)
            work = await self.latest(path)
            merge = await merge_trees(self._repository, old_base, base, work)
            start = await self._repository.commit(merge.tree, "Work on a new base", base, work)
            conflicts = merge.conflicts
        await self._repository.keep_all(
            {ref_name(path): start, f"{ref_name(path)}.base": base},
            [*related_refs(path), baseline_ref(path.parent.name, base)],
        )
        return conflicts

    async def revise(self, path: Path, old: str, new: str) -> None:
        """Make the change from `old` to `new` in a worktree's work. Repeating this is harmless."""
        repository, ready = self._repository, is_ready(path)
        if ready:
            await self.save(path)
        work = await self.latest(path)
        merge = await merge_trees(repository, old, work, new)
        tree = await repository.with_paths_from(merge.tree, new, merge.conflicts)
        commit = await repository.commit(tree, "Revised in review", work)
        await self._set_ref(path, "", commit)
        if ready and (paths := await repository.changed_paths(work, tree)):
            own = await self._worktrees.open(path)
            options = (f"--source={commit}", "--pathspec-file-nul", "--pathspec-from-file=-")
            async with own.scratch_index() as index:
                await own.git("read-tree", work, env=index)
                await own.git("restore", *options, stdin=join_with_nul(paths), env=index)

    def bring_back(self, path: Path) -> None:
        """Return to a new worktree what `start_from` had to take out of the old one."""
        if (aside := _aside(path)).exists():
            _move([""], aside, path)
            shutil.rmtree(aside)

    async def keep(self, path: Path, tree: str) -> None:
        """Hold on to another tree that the log refers to, such as a selection or a merge."""
        name = f"{ref_name(path)}.kept"
        commit = await self._repository.commit(tree, "Kept", await self._repository.kept(name))
        await self._set_ref(path, ".kept", commit)

    async def _set_ref(self, path: Path, suffix: str, commit: str) -> None:
        name = ref_name(path) + suffix
        await self._repository.keep_all({name: commit}, {name, *related_refs(path)})


async def _was_changed(path: Path, submodule: str, commit: str) -> bool:
    if not is_checkout(path / submodule):
        return any((path / submodule).glob("*"))
    options = ("--name-only", "--ignore-submodules=none")
    return bool((await git(path, "diff", *options, commit, "--", submodule)).output)


async def _ignored(path: Path) -> list[str]:
    return [*(await Repository(path).git(*LIST_IGNORED)).fields, *read_loan(path).unreported]


def _aside(path: Path) -> Path:
    return path.with_name(f"{path.name}.unsaved")


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in (each for each in names if os.path.lexists(source / each)):
        old, new = source / name, target / name
        if old.is_dir() and not old.is_symlink() and new.is_dir():
            _move([entry.name for entry in old.iterdir()], old, new)
        else:
            new.parent.mkdir(parents=True, exist_ok=True)
            old.replace(new)
