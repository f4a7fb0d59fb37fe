"""Creating, saving and removing the tasks' workspaces."""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from tui_agent.config.paths import Project
from tui_agent.config.resources import prompt
from tui_agent.config.sections.workspaces import WorkspaceSettings
from tui_agent.domain.access import Scope
from tui_agent.domain.errors import Refusal
from tui_agent.domain.plan import listed
from tui_agent.domain.tasks import Task
from tui_agent.domain.text import counted
from tui_agent.features.orchestration.environments.manifests import is_lock_file
from tui_agent.features.orchestration.environments.provisioning import (
    BrokenEnvironment,
    Change,
    Environments,
)
from tui_agent.features.orchestration.environments.setup import SetupResult
from tui_agent.features.orchestration.review.report_checks import path_filter
from tui_agent.git.repository import Repository
from tui_agent.git.saved_work import WorktreeSaver, baseline_ref, is_trial
from tui_agent.git.unseen_files import without_false_deletions
from tui_agent.git.worktree_setup import copy_files, fill_submodules, included_files
from tui_agent.git.worktrees import Worktrees, is_ready
from tui_agent.process.loan import read_loan

SPARE_BYTES = 200 * 2**20


class Workspaces:
    """The children's workspaces.

    Each is named after its child, since a later plan may use a task's id again.
    """

    shared = False

    def __init__(
        self,
        project: Project,
        session_id: str,
        repository: Repository,
        worktrees: Worktrees,
        settings: WorkspaceSettings,
        environments: Environments,
        warn: Callable[[str], None],
    ) -> None:
        self.notes: dict[str, list[str]] = defaultdict(list)  # What each child has yet to be told.
        self._omissions: dict[str, tuple[str, ...]] = {}
        self._project, self._session_id = project, session_id
        self._repository, self._worktrees = repository, worktrees
        self._saved_work = WorktreeSaver(repository, worktrees)
        self._settings, self._environments, self._warn = settings, environments, warn
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._included: list[str] | None = None
        self._size = 0
        self._setups: dict[str, SetupResult] = {}
        self._installed: dict[str, list[str]] = {}  # What set-up left untracked in each trial.

    @property
    def _folder(self) -> Path:
        return self._project.worktrees_for(self._session_id) / self._session_id

    def path(self, name: str) -> Path:
        return self._folder / name

    def cwd(self, name: str) -> Path:
        """The folder in that workspace which corresponds to the one where the user started."""
        return self.path(name) / self._project.cwd.relative_to(self._project.root)

    def merge_base(self, task: Task) -> str:
        """The base for the task's three-way merge.

        A shared workspace holds the report already, so merging takes out what was dropped.
        """
        return task.report.tree if self.shared and task.report else task.base

    async def baseline(self) -> str:
        """A commit of the user's working files as they are now, on top of their HEAD."""
        snapshot, head = await asyncio.gather(self._repository.survey(), self._repository.head())
        self._environments.forget_checkout()
        self._size, self._included = snapshot.size, await included_files(self._repository)
        if snapshot.left_out:
            self._warn(f"Children start without {_describe_omitted(snapshot.left_out)}.")
        commit = await self._repository.commit(snapshot.tree, "The working files at dispatch", head)
        await self._repository.keep(baseline_ref(self._session_id, commit), commit)
        return commit

    async def require_room(self, children: int) -> None:
        """Refuse unless the disk can hold this many workspaces of the last `baseline`."""
        needed = (
            self._size * children + await self._environments.room_needed(children) + SPARE_BYTES
        )
        place = next(folder for folder in self._folder.parents if folder.exists())
        free = shutil.disk_usage(place).free
        if needed > free:
            raise Refusal(
                f"There is too little disk for {counted(children, 'workspace')}: "
                f"{needed >> 20:,} MiB are needed in {place} and "
                f"{free >> 20:,} MiB are free. Dispatch fewer tasks, or run `tui-agent gc`."
            )

    def scope(self, name: str) -> Scope:
        return Scope(self.path(name), self.cwd(name), isolated=True)

    def exists(self, name: str) -> bool:
        return self.path(name) == self._project.root or is_ready(self.path(name))

    def has_loan(self, name: str) -> bool:
        return bool(read_loan(self.path(name)).unreported)

    def relocate(self, text: str, name: str) -> str:
        """Replace the checkout's paths in the text with those of this workspace."""
        return self._environments.relocate(text, self.path(name))

    async def prepare(self, task: Task, *, first_start: bool = False) -> None:
        """Make the task's workspace ready on its base, with any work that it held before.

        On a first start, if `verify` could not run there, the workspace is removed and this
        refuses.
        """
        name, path = task.agent_id, self.path(task.agent_id)
        async with self._turns[name]:
            if task.selection_due:
                report = task.earlier_reports[-1]
                await self._saved_work.revise(path, report.tree, report.kept_tree)
            if (old_base := await self._saved_work.base(path)) != task.base:
                conflicts = await self._saved_work.start_from(path, task.base)
                if old_base and not first_start:
                    self.notes[name].append(await self._base_moved(old_base, task.base, conflicts))
            latest = await self._saved_work.latest(path)
            if is_ready(path):
                await self._worktrees.mend(path, latest)
                return
            setup = await self._check_out(name, latest, (task.base, latest), task.verify)
            if setup.command:
                await self._saved_work.record_setup(path, latest)
            if first_start:
                try:
                    await self._environments.require_usable(self.scope(name), task.verify, setup)
                except BrokenEnvironment:
                    self.notes.pop(name, None)
                    await self._worktrees.remove(path)
                    raise
            self._setups[name] = setup
            self.notes[name] += [setup.text] if setup.text else []
            self._worktrees.mark_ready(path)

    async def _base_moved(self, old: str, new: str, conflicts: Sequence[str]) -> str:
        changed = listed(sorted(await self._repository.changed_paths(old, new)))
        text = prompt(__name__, "base_moved", changed=changed)
        return (
            f"{text} {prompt(__name__, 'base_conflicts', paths=listed(conflicts))}"
            if conflicts
            else text
        )

    async def check_out_trial(
        self, name: str, commit: str, change: Change, verify: str
    ) -> SetupResult:
        """Make a worktree in which merged results are checked."""
        await self._worktrees.remove(path := self.path(name))
        self._environments.forget_checkout()
        setup = await self._check_out(name, commit, change, verify)
        options = ("-z", "--others", "--exclude-standard", "--directory")
        trial = await self._worktrees.open(path)
        self._installed[name] = (await trial.git("ls-files", *options)).fields
        self._worktrees.mark_ready(path)
        return setup

    async def _check_out(self, name: str, commit: str, change: Change, verify: str) -> SetupResult:
        path, root = self.path(name), self._project.root
        await self._worktrees.create(path, commit)
        self._saved_work.bring_back(path)
        await self._add_ignored(name)
        empty = await fill_submodules(root, path) if self._settings.submodules else []
        self.notes[name] += [f"These submodules are empty here: {listed(empty)}."] if empty else []
        return await self._environments.provide(
            self.scope(name), self._included or (), verify, change
        )

    async def follow_dependencies(self, task: Task, tree: str) -> tuple[str, SetupResult]:
        """Install the dependencies that the child changed.

        Return its tree, with any new lock file.
        """
        name, path = task.agent_id, self.path(task.agent_id)
        setup = await self._environments.follow_dependencies(path, (task.base, tree))
        if not setup.command:
            return tree, self._setups.get(name, SetupResult())
        async with self._turns[name]:
            await self._saved_work.record_later_setup(path, tree, is_lock_file)
        self._setups[name] = setup
        return await self.save(task), setup

    async def reset_trial(self, name: str, commit: str) -> None:
        """Put another commit into a worktree for checks, keeping what its set-up installed."""
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        path = self.path(name)
        await self._worktrees.reset(path, commit)
        installed = self._installed.get(name, ())
        spared = (f"--exclude=/{GitIgnoreSpecPattern.escape(each)}" for each in installed)
        await (await self._worktrees.open(path)).git("clean", "--quiet", "--force", "-d", *spared)
        await self._add_ignored(name)

    async def _add_ignored(self, name: str) -> None:
        """Add what no git tree holds: `.worktreeinclude` files and an empty starting folder."""
        self.cwd(name).mkdir(parents=True, exist_ok=True)
        if self._included is None:
            self._included = await included_files(self._repository)
        await asyncio.to_thread(copy_files, self._included, self._project.root, self.path(name))

    async def discard_trials(self) -> None:
        """Remove the worktrees for checks, including those that a killed process left."""
        for path in sorted(self._folder.glob("*/")):
            if is_trial(path.name):
                await self._worktrees.remove(path)

    async def save(self, task: Task) -> str:
        """Put the child's files under a ref, after its earlier attempts. Returns their tree."""
        async with self._turns[task.agent_id]:
            snapshot = await self._saved_work.save(self.path(task.agent_id))
        self._omissions[task.agent_id] = snapshot.left_out
        return snapshot.tree

    def omitted(self, task: Task) -> list[str]:
        """Notes for the reviewer on what the last `save` left out."""
        paths = self._omissions.get(task.agent_id)
        return [f"A merge would leave out {_describe_omitted(paths)}."] if paths else []

    async def keep(self, task: Task, tree: str) -> None:
        async with self._turns[task.agent_id]:
            await self._saved_work.keep(self._folder / task.agent_id, tree)

    async def release(self, task: Task) -> None:
        path = self.path(task.agent_id)
        if task.agent_id and path.exists():
            async with self._turns[task.agent_id]:
                try:
                    if unsaved := await self._saved_work.put_away(path):
                        self._warn(
                            f"{path} stays, since no ref can hold {_describe_omitted(unsaved)}."
                        )
                except (Refusal, OSError) as error:  # Tidying must not fail a merge or a resume.
                    self._warn(f"{path} stays, since it cannot be saved and removed: {error}")


class SharedWorkspaces(Workspaces):
    """By the user's explicit choice, children work in the checkout itself, unisolated."""

    shared = True

    def path(self, name: str) -> Path:
        return self._folder / name if is_trial(name) else self._project.root

    async def require_room(self, children: int) -> None:
        """Do nothing, since a shared workspace takes no disk space."""

    async def prepare(self, task: Task, *, first_start: bool = False) -> None:
        await self.keep(task, task.base)

    async def follow_dependencies(self, task: Task, tree: str) -> tuple[str, SetupResult]:
        return tree, SetupResult()

    async def save(self, task: Task) -> str:
        """Save the task's changes to the checkout, and return their tree.

        Only a task's `paths` can tell its changes from those of its siblings.
        """
        tree = await self._repository.snapshot()
        tree = await without_false_deletions(self._repository, task.base, tree)
        if task.paths:
            covered = path_filter(task, self._project.root, self._project.cwd)
            own = filter(covered, await self._repository.changed_paths(task.base, tree))
            tree = await self._repository.with_paths_from(task.base, tree, own)
        await self.keep(task, tree)
        return tree

    async def release(self, task: Task) -> None:
        """Do nothing, since the user's checkout must not be removed."""


def _describe_omitted(paths: tuple[str, ...]) -> str:
    more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
    return f"{', '.join(paths[:5])}{more} (too large, unreadable, or a repository of its own)"
