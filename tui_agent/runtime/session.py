"""A session as every surface sees it: send commands, read state, hear of events."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from tui_agent.domain.access import mode_label
from tui_agent.domain.agents import ROOT, Delivery, Origin
from tui_agent.domain.base import new_id
from tui_agent.domain.commands import Command
from tui_agent.domain.commands.landing import Resolution
from tui_agent.domain.commands.review import (
    DecideReport,
    MergeReport,
    ReadOwnChanges,
    ReadReportChanges,
)
from tui_agent.domain.commands.session import AnswerItem, Interrupt, Prompt, SetEffort, SetMode
from tui_agent.domain.commands.shell import OwnTerminal, RunInTerminal, RunShell
from tui_agent.domain.commands.slash import LineKind, LineSender, RunSlashCommand, SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.inbox import Answer
from tui_agent.domain.public_types import (
    FileDiff,
    InboxRequest,
    PlanInfo,
    RunEvent,
    RunResult,
    TaskInfo,
)
from tui_agent.domain.public_values import public_diff, public_plan, public_request, public_task
from tui_agent.domain.run_tracker import RunTracker, failure_message
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import Task
from tui_agent.domain.typed_lines import split_command, takes_terminal
from tui_agent.features.shared import SharedServices
from tui_agent.process.orphans import end_orphans
from tui_agent.runtime.channel_link import ChannelLink
from tui_agent.runtime.opening import load_session, open_session
from tui_agent.runtime.run_events import stream_run
from tui_agent.runtime.worktree import in_worktree
from tui_agent.session.context import SessionContext
from tui_agent.session.runtime_context import RuntimeContext
from tui_agent.store.journal import Subscriber
from tui_agent.store.leases import session_lease
from tui_agent.store.sessions import has_worktree

R = TypeVar("R")


class Session:
    def __init__(self, session_context: SessionContext, shared: SharedServices) -> None:
        self._context, self._shared = session_context, shared
        self._in_a_channel = False

    @classmethod
    async def _open(
        cls, runtime_context: RuntimeContext, shared: SharedServices, session_id: str
    ) -> "Session":
        lease = await runtime_context.leases.acquire(session_lease(session_id))
        await end_orphans(lease.orphans)
        session_context = SessionContext(runtime_context, session_id, lease)
        session_context.cleanup.push_async_callback(runtime_context.leases.release, lease)
        session = cls(session_context, shared)
        try:
            await open_session(session_context, shared)
        except BaseException:
            await session._close()
            raise
        return session

    @classmethod
    @asynccontextmanager
    async def _for_reading(
        cls, runtime_context: RuntimeContext, shared: SharedServices, session_id: str
    ) -> AsyncIterator["Session"]:
        """A session for queries alone: it takes no lease, and recovers and resumes nothing."""
        if await has_worktree(runtime_context.log.database, session_id):
            runtime_context = in_worktree(runtime_context, shared, session_id)
        context = SessionContext(runtime_context, session_id, None)
        async with context.cleanup:
            await load_session(context, shared)
            yield cls(context, shared)

    @property
    def id(self) -> str:
        return self.state.session_id

    @property
    def state(self) -> SessionState:
        return self._context.state

    @property
    def folder(self) -> Path:
        """The top of the files that the root works on: the checkout, or the session's worktree."""
        return Path(self.state.root.spec.workspace)

    @property
    def busy(self) -> bool:
        return self._context.background.busy

    @property
    def cut_off_notice(self) -> str:
        """What to say on opening a session whose last turn is suspended. Empty for any other."""
        cut_off = self.state.root.outcome == "suspended" and not self.busy
        return "The last turn was cut off. /retry carries on with it." if cut_off else ""

    @property
    def mode_label(self) -> str:
        return mode_label(self.state.mode, sandboxed=self._context.policy.sandboxed)

    async def take_settings_from(self, other: SessionState) -> None:
        """Go on with another session's mode and effort. `bypass` has to be asked for again."""
        if other.mode != "bypass":
            await self.send(SetMode(other.mode))
        await self.send(SetEffort(other.effort or "default"))

    @property
    def badges(self) -> Mapping[str, str]:
        return self._context.badges

    @property
    def warnings(self) -> Sequence[str]:
        return self._context.warnings

    @property
    def tool_names(self) -> list[str]:
        return [tool.name for tool in self._context.gate.toolbox.offered_to(self.state.root.spec)]

    @property
    def mcp_servers(self) -> Mapping[str, str]:
        """Each server's status, by name."""
        return {server.name: server.status for server in self._shared.mcp_servers}

    async def ask(self, prompt: str) -> str:
        """Wait until all agents are idle, and return the root's last words.

        Raises `Refusal` if the prompt is refused, or the root's turn does not finish.
        """
        result = await self.run(prompt)
        if problem := failure_message(result.outcome, result.detail):
            raise Refusal(problem)
        return self.state.root.last_text

    async def run(self, prompt: str | None = None) -> RunResult:
        """Send the prompt, if there is one, and wait until all agents are idle.

        Raises `Refusal` if the prompt is refused. A turn that fails is reported in the result.
        """
        input_id = "" if prompt is None else new_id()
        tracker = RunTracker(self.state, self.watch_failures(), input_id)
        unsubscribe = self.subscribe(tracker.hear)
        try:
            if prompt is not None:
                await self.send(Prompt(prompt, input_id=input_id))
            await self.idle()
        finally:
            unsubscribe()
        return tracker.result()

    def stream(self, prompt: str | None = None) -> AsyncGenerator[RunEvent]:
        """Like `run`, but yield events as they happen. The last one holds the result."""
        return stream_run(self.state, self.subscribe, lambda: self.run(prompt))

    async def interrupt(self) -> None:
        """Stop every agent, and withdraw the prompts that are still queued."""
        await self.send(Interrupt(None))

    @property
    def inbox(self) -> tuple[InboxRequest, ...]:
        """The requests that wait for a decision, the oldest first."""
        return tuple(map(public_request, self.state.inbox.values()))

    async def answer(self, request_id: str, choice: str, text: str = "") -> None:
        """Answer a request of the inbox with the id of one of its choices."""
        await self.send(AnswerItem(request_id, Answer(choice, text)))

    @property
    def plan(self) -> PlanInfo | None:
        return public_plan(self.state.plan) if self.state.plan else None

    @property
    def own_reports(self) -> tuple[TaskInfo, ...]:
        """The reports of a session that has a worktree. `merge` takes their ids, like a task's."""
        return tuple(map(self._public_task, self.state.own_work.values()))

    def _public_task(self, task: Task) -> TaskInfo:
        is_own = task.id in self.state.own_work
        return public_task(task, self.state.own_plan if is_own else self.state.require_plan())

    async def diff(self, task_id: str | None = None) -> tuple[FileDiff, ...]:
        """What merging a task would change or, without a task, what the root itself has changed."""
        if task_id is None:
            patch = await self.send(ReadOwnChanges())
        else:
            patch = await self.send(ReadReportChanges(task_id))
        return tuple(map(public_diff, patch.files))

    async def review(
        self, task_id: str, decision: Literal["approve", "reject", "dismiss"], feedback: str = ""
    ) -> TaskInfo:
        """Decide on a task's report. A rejection needs `feedback`, and starts another attempt."""
        if decision not in ("approve", "reject", "dismiss"):
            raise Refusal(f"The decision must be approve, reject or dismiss, not {decision!r}.")
        task = await self.send(DecideReport(task_id, decision, feedback))
        return self._public_task(task)

    async def merge(
        self,
        task_id: str,
        *,
        resolutions: Mapping[str, Literal["main", "child"]] | None = None,
        unverified: bool = False,
    ) -> TaskInfo:
        """Approve a report and merge it. The task is then `merged`, or `conflict` with no change.

        `resolutions` names the side to take for each conflicting path. `unverified` merges even
        if the task's `verify` command fails on the result.
        """
        sides = tuple(Resolution(path, side) for path, side in (resolutions or {}).items())
        if any(side.use not in ("main", "child") for side in sides):
            raise Refusal(f"Each resolution must be main or child, but these are {resolutions!r}.")
        task = await self.send(MergeReport(task_id, sides, unverified))
        return self._public_task(task)

    def watch_failures(self) -> Callable[[], list[str]]:
        """The function returned says what has stopped the session's work since now."""
        failures = self._context.background.failures
        before = len(failures)
        return lambda: list(dict.fromkeys(failures[before:]))

    async def send(self, command: Command[R]) -> R:
        return await self._context.router.send(command)

    def link_channel(self) -> ChannelLink:
        """For a channel that drives this session, which from now on is kept open."""
        self._in_a_channel = True
        return ChannelLink(self._context)

    @property
    def can_close(self) -> bool:
        return not (self.busy or self._in_a_channel or self._context.running_jobs)

    async def submit(
        self,
        line: str,
        *,
        agent_id: str = ROOT,
        delivery: Delivery = "steer",
        input_id: str = "",
        origin: Origin | None = None,
        sender: LineSender = "user",
        terminal: OwnTerminal | None = None,
    ) -> SlashReply | None:
        """Carry out a typed line: a `/command`, a `!command` or a prompt.

        Returns a command's reply, or None once a prompt is stored. Raises `Refusal` for an
        unknown command, and for one that `sender` may not run. With `terminal`, a `!command` runs
        outside the gate and the sandbox, and a `!!command` takes the terminal over.
        """
        match self.classify(line, sender):
            case "command":
                return await self.send(RunSlashCommand(line))
            case "shell" if takes_terminal(line):
                if terminal is None:
                    raise Refusal("A !!command needs the terminal. Type it in tui-agent itself.")
                status = await self.send(RunInTerminal(line[2:], agent_id))
                return SlashReply.verbatim(
                    f"[exit {status}]" if status else "", failed=bool(status)
                )
            case "shell":
                result = await self.send(RunShell(line[1:], agent_id, terminal))
                return SlashReply.verbatim(result.text.rstrip(), failed=result.is_error)
            case "prompt":
                await self.send(
                    Prompt(line, agent_id, delivery, input_id=input_id, origin=origin, typed=True)
                )
                return None

    def classify(self, line: str, sender: LineSender = "user") -> LineKind:
        """What `submit` would take the line for."""
        return self._context.slash.classify(line, sender)

    def builtin_spelling(self, name: str) -> str:
        """What to type for a built-in slash command, such as `/review` or `/builtin:review`."""
        return self._context.slash.builtin_spelling(name)

    async def is_slash_command(self, line: str) -> bool:
        """Whether the line names a command that exists."""
        words = split_command(line)
        return bool(words and self._context.slash.find(words[0]))

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """Hear of each committed record and each live signal. Returns the way to stop."""
        return self._context.journal.subscribe(subscriber)

    async def records(self, agent_id: str | None = None, *, after: int = 0) -> list[Record]:
        return await self._context.journal.log.read(self.id, agent_id=agent_id, after=after)

    async def page(self, agent_id: str, *, before: int, size: int) -> list[Record]:
        """Read an agent's records from the end: the last `size` below the seq `before`."""
        return await self._context.journal.log.page(self.id, agent_id, before, size)

    async def idle(self) -> None:
        """Wait until no agent is running and nothing is on its way to start one."""
        await self._context.background.idle()

    @contextmanager
    def unattended(self) -> Iterator[None]:
        """Meanwhile a call that would ask is denied at once."""
        inbox = self._context.inbox
        before, inbox.attended = inbox.attended, False
        try:
            yield
        finally:
            inbox.attended = before

    async def _close(self) -> None:
        await self._context.agents.close()
        await self._context.background.cancel_all()
        await self._context.journal.flush()
        await self._context.cleanup.aclose()
