"""Which of a session's work is not committed yet, and the tree that commits one piece of it."""

from collections.abc import Awaitable, Callable, Iterable, Sequence

from msgspec import Struct

from tui_agent.domain.checkpoints import RootStep, TreeChange
from tui_agent.domain.diff_targets import SESSION, TURN
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.events.review import CheckoutEditBegun, CheckoutEditEnded
from tui_agent.domain.events.shipping import WorkCommitted
from tui_agent.domain.plan import listed
from tui_agent.domain.tasks import Task
from tui_agent.git.command import git
from tui_agent.git.commit_trees import as_staged, tree_of, with_change, without_reverted
from tui_agent.git.merge_trees import Merge
from tui_agent.git.repository import Repository
from tui_agent.store.journal import Journal

RootSteps = Callable[[], Awaitable[list[RootStep]]]


class Change(Struct, frozen=True):
    """The work for one commit. Without a task, it is the root's or the user's own choice."""

    steps: tuple[TreeChange, ...]
    title: str
    body: str = ""
    task: Task | None = None
    is_roots: bool = False

    @property
    def name(self) -> str:
        if self.task:
            return self.task.id
        return "the agent's own work" if self.is_roots else "these changes"

    @property
    def command(self) -> str:
        return f"/commit {self.task.id}" if self.task else "/commit"


class UncommittedWork:
    """A session's uncommitted work. Git is asked each time, as the user may commit or reset."""

    def __init__(
        self, journal: Journal, repository: Repository, root_steps: RootSteps, *, shared: bool
    ) -> None:
        self._state, self._repository = journal.state, repository
        self._root_steps, self._shared = root_steps, shared
        self._merged: dict[str, Task] = {}  # By child, in the order of merging.
        self._commits: list[WorkCommitted] = []
        self._edits: list[tuple[int, TreeChange]] = []  # Made in the review of the root's work.
        self._editing: TreeChange | None = None
        journal.fold(self._follow, TaskChanged, WorkCommitted, CheckoutEditBegun, CheckoutEditEnded)

    def of_task(self, task_id: str) -> Change:
        """A task of an earlier plan counts too, unless the present plan has reused its id."""
        plan = self._state.require_plan()
        earlier = (task for task in reversed(self._merged.values()) if task.id == task_id)
        task = plan.find(task_id) or next(earlier, None) or plan.task(task_id)
        if task.status != "merged":
            raise Refusal(
                f"Task {task_id} is {task.status}, and has no merge in your files. Merge it first."
            )
        return self._change(task)

    async def of_root(self, head: str, *, last_turn: bool = False) -> Change:
        committed = await self._committed_steps(head)
        own = [step for step in await self._root_steps() if step.trees not in committed]
        own = [step for step in own if step.in_last_turn or not last_turn]
        steps = [(step.seq, step.trees) for step in own] + await self._corrections(own, head)
        title, *later = list(dict.fromkeys(step.prompt for step in own)) or [""]
        body = "\n".join(f"- {prompt}" for prompt in later)
        ordered = tuple(trees for _, trees in sorted(steps, key=lambda step: step[0]))
        return Change(ordered, title, body, is_roots=True)

    async def tasks(self, head: str) -> list[Change]:
        """The merged tasks whose change `head` lacks, in the order of merging."""
        committed, parent = await self._committed_steps(head), await tree_of(self._repository, head)
        found, settled = [], set[str]()
        for change in map(self._change, reversed(self._merged.values())):
            if change.steps[0] not in committed:
                merge = await self._apply(parent, change)
                # If a later change to a file is committed, a conflict there means that this is.
                if merge.tree != parent or not settled.issuperset(merge.conflicts):
                    found.append(change)
                elif not merge.conflicts:
                    settled |= await self._repository.changed_paths(*change.steps[0])
        return found[::-1]

    async def tasks_in(self, commits: Iterable[str], head: str) -> list[Task]:
        """The tasks that these commits, the latest of which is `head`, are known to hold."""
        commits = set(commits)
        ids = [each.task_id for each in self._commits if each.commit in commits]
        known = {task.id: task for task in (*self._state.tasks, *self._merged.values())}
        if rewritten := {each.task_id for each in self._commits} - set(ids):
            # An amend or a rebase gives a commit a new id, but the branch still adds its change.
            oldest = await git(
                self._repository.root, "rev-list", "--parents", "--no-walk", *commits
            )
            bases = set(oldest.text.split()) - commits
            lacking = [{c.name for c in await self.tasks(base)} for base in bases]
            gained = rewritten.intersection(*lacking) - {c.name for c in await self.tasks(head)}
            ids += [task.id for task in self._merged.values() if task.id in gained]
        return [known[task_id] for task_id in dict.fromkeys(ids) if task_id in known]

    async def tree_for(self, change: Change, head: str) -> str:
        """The tree of `head` with this change alone. Refuses one that cannot stand alone."""
        parent = await tree_of(self._repository, head)
        nothing = f"There is nothing to commit for {change.name}: "
        if change.steps and (await self._committed_steps(head)).issuperset(change.steps):
            raise Refusal(f"{nothing}it is committed already.")
        merge = await self._apply(parent, change, by_lines=False)
        if merge.conflicts or (change.task and change.task.depends_on):
            if first := await self._needed_first(change, head, parent, merge):
                commands = ", then ".join(each.command for each in first)
                raise Refusal(
                    f"Nothing was committed: {change.name} builds on "
                    f"{listed([each.name for each in first])}, which must be committed first. "
                    f"Use {commands}."
                )
            merge = await self._apply(parent, change)
        if merge.conflicts:
            raise Refusal(
                f"Nothing was committed: in {listed(merge.conflicts)}, {change.name} changed "
                "lines that differ from the last commit. Your own changes to those lines must be "
                "committed first, or with it: /commit working commits all that is uncommitted."
            )
        if merge.tree == parent:
            raise Refusal(f"{nothing}no change of it is uncommitted.")
        return merge.tree

    async def _corrections(self, own: list[RootStep], head: str) -> list[tuple[int, TreeChange]]:
        """What the user changed from Review in the root's lines. It cannot apply without them."""
        repository, found = self._repository, []
        edits = [(seq, edit) for seq, edit in self._edits if own and seq > own[0].seq]
        written = [await repository.changed_paths(*step.trees) for step in own if edits]
        for seq, (before, after) in edits:
            parent = await tree_of(repository, head)
            alone = await with_change(repository, parent, (before, after), by_lines=False)
            if paths := set().union(*written).intersection(alone.conflicts):
                found.append(
                    (seq, (before, await repository.with_paths_from(before, after, paths)))
                )
        return found

    async def _needed_first(
        self, change: Change, head: str, parent: str, merge: Merge
    ) -> list[Change]:
        """The fewest other commits after which this one applies and has what it depends on."""
        others = await self.tasks(head)
        if change in others:
            others = others[: others.index(change)]
        wanted = set(change.task.depends_on if change.task else ())
        for other in reversed(others):
            if other.task and other.name in wanted:
                wanted.update(other.task.depends_on)
        declared = [other for other in others if other.name in wanted]
        if not merge.conflicts:
            return declared
        root = [await self.of_root(head)] if change.task else []
        for by_lines in (False, True):
            for first in (others, [*root, *others], [*others, *root]):
                if await self._applies(parent, [*first, change], by_lines=by_lines):
                    needed = list(first)
                    for other in reversed(first):
                        fewer = [each for each in needed if each is not other]
                        if other not in declared and await self._applies(
                            parent, [*fewer, change], by_lines=by_lines
                        ):
                            needed = fewer
                    return needed
        return declared

    async def _applies(self, tree: str, changes: Sequence[Change], *, by_lines: bool) -> bool:
        """Whether the last of the changes applies after the others."""
        for change in changes[:-1]:
            tree = (await self._apply(tree, change)).tree
        return not (await self._apply(tree, changes[-1], by_lines=by_lines)).conflicts

    async def _apply(self, parent: str, change: Change, *, by_lines: bool = True) -> Merge:
        repository, tree, conflicts = self._repository, parent, set[str]()
        for step in change.steps:
            merge = await with_change(repository, tree, step, by_lines=by_lines)
            if conflicts:  # Where a later step is in the tree already, so are the earlier ones.
                untouched = await repository.changed_paths(*step)
                conflicts -= untouched - await repository.changed_paths(tree, merge.tree)
            tree, conflicts = merge.tree, conflicts | set(merge.conflicts)
        if conflicts or (change.is_roots and tree != parent):
            now = await repository.snapshot()
            # A file with no uncommitted change has nothing left to commit.
            working = await as_staged(repository, parent, now, conflicts)
            conflicts &= await repository.changed_paths(parent, working)
            if change.is_roots:
                tree = await without_reverted(repository, parent, tree, now)
        return Merge(tree, tuple(sorted(conflicts)))

    async def _committed_steps(self, head: str) -> set[TreeChange]:
        if not (head and self._commits):
            return set()
        ids = [each.commit for each in self._commits]
        missing = await self._repository.missing(ids)
        present = [commit for commit in ids if commit not in missing]
        elsewhere = (await git(self._repository.root, "rev-list", *present, f"^{head}")).lines
        held = set(present) - set(elsewhere)
        return {step for each in self._commits if each.commit in held for step in each.steps}

    def _change(self, task: Task) -> Change:
        assert task.landing
        step = task.landing.before, task.landing.after
        step = (task.base, task.approved_tree) if self._shared else step
        return Change((step,), task.title, task.report.summary if task.report else "", task)

    def _follow(self, record: Record) -> None:
        match record.event:
            case WorkCommitted() as committed:
                self._commits.append(committed)
            case CheckoutEditBegun(target, landing):
                self._editing = (
                    (landing.before, landing.after) if target in (SESSION, TURN) else None
                )
            case CheckoutEditEnded(applied=True) if self._editing:
                self._edits.append((record.seq, self._editing))
            case TaskChanged(task) if task.status == "merged" and task.landing:
                self._merged[task.agent_id] = task
            case TaskChanged(task):
                self._merged.pop(task.agent_id, None)
