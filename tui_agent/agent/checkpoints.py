"""A checkpoint for each turn of the root: a snapshot before it first writes, and one at its end."""

import asyncio
from pathlib import Path

from tui_agent.agent.hooks import TurnHooks
from tui_agent.domain.access import Consent, RunCommand, WritePath
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.checkpoints import CheckpointBook, OpenCheckpoint, Step
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.rewind import CheckpointClosed, CheckpointOpened
from tui_agent.domain.messages import ToolCall
from tui_agent.domain.signals import Notice
from tui_agent.permissions.policy import Policy
from tui_agent.store.journal import Journal
from tui_agent.tools.contract import Action, Context
from tui_agent.tools.hooks import CallHooks
from tui_agent.workspace.repository import Repository
from tui_agent.workspace.reversal import narrowed, take_back


class Checkpoints(CallHooks, TurnHooks):
    def __init__(self, journal: Journal, repository: Repository, policy: Policy) -> None:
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
                await self.close()
                self._written, self._writes_anywhere, self._failed_this_turn = {}, False, False

    async def before_run(self, call: ToolCall, context: Context, action: Action) -> None:
        if context.agent.id != ROOT or call.id not in self._journal.state.root.open_calls:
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

    async def close(self, *, late: bool = False) -> None:
        """Does nothing unless a checkpoint is open. The caller holds the lock."""
        if (opened := self.book.open) is None:
            return
        try:
            steps = await self._steps_so_far(opened)
            await self.keep(*(tree for step in steps for tree in step if tree != opened.tree))
            closed = CheckpointClosed(tuple(steps), await self._uncovered(opened, steps), late)
        except (Refusal, OSError) as problem:
            self._warn(problem)
            closed = CheckpointClosed(())
        await self._journal.record(closed)

    async def own_changes(self) -> Step | None:
        """The working files without the root's changes, and as they are. None if it made none."""
        async with self.lock:
            steps = self.book.steps_since(0)
            steps += await self._steps_so_far(self.book.open) if self.book.open else []
            if not steps:
                return None
            now = await self._repository.snapshot()
            return (await take_back(self._repository, now, steps, spare=False)).tree, now

    async def keep(self, *trees: str) -> None:
        """One chain of commits holds all of a session's checkpoints."""
        if trees:
            name = f"{self._journal.state.session_id}/checkpoints"
            commit = await self._repository.kept(name)
            for tree in trees:
                commit = await self._repository.commit(tree, "Checkpoint", commit)
            await self._repository.keep(name, commit)

    def _may_write_anywhere(self, call: ToolCall, context: Context, action: Action) -> bool:
        if any(isinstance(need, RunCommand) for need in action.needs):
            return self._policy.may_change_files(action.needs, context.scope)
        asks = any(isinstance(need, Consent) for need in action.needs)
        return asks and call.name.startswith("mcp__")

    async def _open(self) -> None:
        if self.book.open or self._failed_this_turn:
            return
        try:
            tree = await self._repository.snapshot()
            await self.keep(tree)
        except (Refusal, OSError) as problem:
            self._failed_this_turn = True
            self._warn(problem)
        else:
            await self._journal.record(CheckpointOpened(tree))

    async def _steps_so_far(self, checkpoint: OpenCheckpoint) -> list[Step]:
        """When only file tools wrote, what the user saved meanwhile elsewhere is left out."""
        written = None if self._writes_anywhere else [self._name(path) for path in self._written]
        steps = checkpoint.steps_to(await self._repository.snapshot())
        steps = [await narrowed(self._repository, step, written) for step in steps]
        return [(before, after) for before, after in steps if before != after]

    async def _uncovered(self, checkpoint: OpenCheckpoint, steps: list[Step]) -> tuple[str, ...]:
        files = {self._name(p) for p, existed in self._written.items() if existed or p.is_file()}
        for tree in (checkpoint.tree, *(after for _, after in steps)):
            if inside := [name for name in files if not name.startswith("/")]:
                arguments = ("ls-tree", "-z", "--name-only", tree, "--", *inside)
                files -= set((await self._repository.git(*arguments)).fields)
        return tuple(sorted(files))

    def _name(self, path: Path) -> str:
        root = self._repository.root
        return str(path.relative_to(root) if path.is_relative_to(root) else path)

    def _warn(self, problem: Exception) -> None:
        if not self._warned:
            self._warned = True
            text = f"No checkpoint was taken, so /undo cannot restore this turn's files. {problem}"
            self._journal.signal(Notice(text, "warning"))
