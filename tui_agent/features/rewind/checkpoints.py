"""A checkpoint for each turn of the root: a snapshot before it first writes, and one at its end."""

import asyncio
import time
from pathlib import Path

from tui_agent.agent.hooks import TurnHooks
from tui_agent.config.paths import relative_if_inside
from tui_agent.domain.access import Consent, RunCommand, WritePath
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.checkpoints import CheckpointBook, OpenCheckpoint, RootStep, TreeChange
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.rewind import CheckpointClosed, CheckpointOpened
from tui_agent.domain.messages import ToolCall
from tui_agent.domain.modes import Modes
from tui_agent.domain.signals import Notice
from tui_agent.git.apply import Applier
from tui_agent.git.file_inventory import Inventory, not_shown_to_be_new, take_inventory
from tui_agent.git.repository import Repository
from tui_agent.git.reversal import narrow_step, take_back, unignored, without
from tui_agent.git.unseen_files import blob_changes, without_false_deletions
from tui_agent.permissions.policy import Policy
from tui_agent.store.journal import Journal
from tui_agent.tools.contract import Action, Context
from tui_agent.tools.hooks import CallHooks


class Checkpoints(CallHooks, TurnHooks):
    """Opens and closes the root's checkpoints.

    `inventory_file` holds the open checkpoint's inventory, so that it outlasts a crash.
    """

    def __init__(
        self,
        journal: Journal,
        repository: Repository,
        policy: Policy,
        inventory_file: Path,
        applier: Applier,
    ) -> None:
        self._inventory_file, self._applier = inventory_file, applier
        self.book = CheckpointBook()
        self.lock = asyncio.Lock()  # While it is held, the root neither starts a turn nor writes.
        self._journal, self._repository, self._policy = journal, repository, policy
        self._written: dict[Path, bool] = {}  # With whether the file existed.
        self._writes_anywhere = True  # Also when a crash has left a checkpoint open.
        self._failed_this_turn = self._warned = False
        journal.fold(self.book.apply, *self.book.KINDS)

    async def before_turn(self, agent: AgentState) -> None:
        if agent.spec.id == ROOT:
            async with self.lock:
                await self._applier.catch_up()
                await self.close()
                self._written, self._writes_anywhere, self._failed_this_turn = {}, False, False

    async def before_run(self, call: ToolCall, context: Context, action: Action) -> None:
        if context.agent.id != ROOT or context.by_runtime:
            return
        paths = [need.path for need in action.needs if isinstance(need, WritePath)]
        anywhere = self._may_write_anywhere(call, context, action)
        if paths or anywhere:
            async with self.lock:
                await self._open()
                self._writes_anywhere |= anywhere
                for path in paths:
                    for spelling in (path.resolve(), path.parent.resolve() / path.name):
                        self._written.setdefault(spelling, spelling.is_file())

    async def after_turn(self, agent: AgentState) -> None:
        if agent.spec.id == ROOT:
            async with self.lock:
                await self.close()

    def open_tree(self) -> str:
        """The files before the root's first change in this turn. Empty if it has made none."""
        return self.book.open.tree if self.book.open else ""

    async def close(self, *, late: bool = False) -> None:
        """Record the end of the open checkpoint, if there is one. The caller holds the lock."""
        if (opened := self.book.open) is None:
            return
        try:
            inventory = await self._inventory(opened)
            steps, kept = await self._steps_so_far(opened, inventory)
            await self.keep(*(tree for step in steps for tree in step if tree != opened.tree))
            uncovered = await self._uncovered(opened, steps)
            modes = await self._modes(inventory, steps)
            closed = CheckpointClosed(tuple(steps), uncovered, late, _storable(kept), modes)
        except (Refusal, OSError) as problem:
            self._warn(problem)
            closed = CheckpointClosed(())
        await self._journal.record(closed)
        self._inventory_file.unlink(missing_ok=True)

    async def steps_since(self, seq: int) -> tuple[list[TreeChange], set[str]]:
        """The steps that a rewind may take back, and the files that they omit to keep them."""
        steps, kept = list[TreeChange](), set[str]()
        for at, closed in self.book.since(seq).items():
            kept.update(closed.kept or ())
            for step in closed.steps:
                older = set[str]()
                if closed.kept is None:
                    by_age = Inventory(self.book.opened_at[at])
                    older = await not_shown_to_be_new(self._repository, by_age, step, ())
                steps.append(await without(self._repository, step, older))
                kept.update(_storable(older))
        return steps, kept

    async def own_changes(self, last_turn: bool = False) -> TreeChange | None:
        """The working files without the root's changes, and as they are. None if it made none.

        With `last_turn`, only the changes since the user's last prompt count.
        """
        async with self.lock:
            points = self.book.points
            steps = self.book.steps_since(points[-1].seq if last_turn and points else 0)
            expired = await self._repository.missing(tree for step in steps for tree in step)
            steps = [step for step in steps if expired.isdisjoint(step)]
            if opened := self.book.open:
                steps += (await self._steps_so_far(opened, await self._inventory(opened)))[0]
            if not steps:
                return None
            now = await self._repository.snapshot()
            return (await take_back(self._repository, now, steps, spare=False)).tree, now

    async def own_steps(self) -> list[RootStep]:
        """Each of the root's changes that is still kept, with the prompt that led to it."""
        async with self.lock:
            steps = {at: list(closed.steps) for at, closed in self.book.since(0).items()}
            if opened := self.book.open:
                inventory = await self._inventory(opened)
                steps[opened.seq] = (await self._steps_so_far(opened, inventory))[0]
            trees = (tree for each in steps.values() for step in each for tree in step)
            expired, points = await self._repository.missing(trees), self.book.points[::-1]
            latest = points[0].seq if points else 0
            return [
                RootStep(
                    at,
                    step,
                    next((p.first_sentence for p in points if p.seq < at), ""),
                    at > latest,
                )
                for at, each in steps.items()
                for step in each
                if expired.isdisjoint(step)
            ]

    async def keep(self, *trees: str) -> None:
        """Add trees to the chain of commits that holds all of the session's checkpoints."""
        if trees:
            name = f"{self._journal.state.session_id}/checkpoints"
            commit = await self._repository.kept(name)
            for tree in trees:
                commit = await self._repository.commit(tree, "Checkpoint", commit)
                await self._repository.keep(name, commit)

    def _may_write_anywhere(self, call: ToolCall, context: Context, action: Action) -> bool:
        if any(isinstance(need, RunCommand) for need in action.needs):
            settled = self._writes_anywhere and self.book.open is not None  # No line can undo that.
            return settled or self._policy.may_change_files(action.needs, context.scope)
        asks = any(isinstance(need, Consent) for need in action.needs)
        return asks and call.name.startswith("mcp__")

    async def _open(self) -> None:
        if self.book.open or self._failed_this_turn:
            return
        try:
            began = time.time()
            tree = await self._repository.snapshot()
            await self.keep(tree)
            inventory = await take_inventory(self._repository, tree, began)
            await asyncio.to_thread(inventory.save, self._inventory_file)
        except (Refusal, OSError) as problem:
            self._failed_this_turn = True
            self._warn(problem)
        else:
            await self._journal.record(CheckpointOpened(tree))

    async def _inventory(self, checkpoint: OpenCheckpoint) -> Inventory:
        stored = await asyncio.to_thread(Inventory.load, self._inventory_file)
        return stored or Inventory(self.book.opened_at[checkpoint.seq])

    async def _steps_so_far(
        self, checkpoint: OpenCheckpoint, inventory: Inventory
    ) -> tuple[list[TreeChange], set[str]]:
        """The root's own changes, and the files that are kept out of them as possibly older.

        When only file tools wrote, what the user saved meanwhile elsewhere is left out too.
        """
        repository, written = self._repository, {self._name(path) for path in self._written}
        steps, kept = [], set[str]()
        for before, after in checkpoint.steps_to(await repository.snapshot()):
            step = before, await without_false_deletions(repository, before, after, only_taken=True)
            if not self._writes_anywhere:
                step = await narrow_step(repository, step, written)
            older = await not_shown_to_be_new(repository, inventory, step, written)
            steps.append(await without(repository, step, older | await unignored(repository, step)))
            kept |= older
        return [(before, after) for before, after in steps if before != after], kept

    async def _modes(self, inventory: Inventory, steps: list[TreeChange]) -> Modes:
        changes = [each for step in steps for each in await blob_changes(self._repository, *step)]
        return await asyncio.to_thread(inventory.modes, self._repository.root, changes)

    async def _uncovered(
        self, checkpoint: OpenCheckpoint, steps: list[TreeChange]
    ) -> tuple[str, ...]:
        files = {self._name(p) for p, existed in self._written.items() if existed or p.is_file()}
        for step in steps:
            files -= await self._repository.changed_paths(*step, "AMT")
        for tree in (checkpoint.tree, *(after for _, after in steps)):
            if inside := [name for name in files if not name.startswith("/")]:
                arguments = ("ls-tree", "-z", "--name-only", tree, "--", *inside)
                files -= set((await self._repository.git(*arguments)).fields)
        return tuple(sorted(files))

    def _name(self, path: Path) -> str:
        return str(relative_if_inside(path, self._repository.root))

    def _warn(self, problem: Exception) -> None:
        if not self._warned:
            self._warned = True
            text = f"No checkpoint was taken, so /undo cannot restore this turn's files. {problem}"
            self._journal.signal(Notice(text, "warning"))


def _storable(paths: set[str]) -> tuple[str, ...]:
    """The paths sorted and made valid UTF-8, which the log requires."""
    return tuple(sorted(path.encode(errors="replace").decode() for path in paths))
