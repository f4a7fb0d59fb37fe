"""Detecting changes to the user's checkout by a child's command that ran without a sandbox."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from tui_agent.agent.hooks import TurnHooks
from tui_agent.domain.access import RunCommand, WritePath
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.landing import LandingBegun, LandingSettled
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.inbox import SEEN, InboxItem
from tui_agent.domain.messages import ToolCall
from tui_agent.domain.plan import listed
from tui_agent.domain.signals import Notice, Signal
from tui_agent.domain.tasks import Landing
from tui_agent.git.repository import Repository
from tui_agent.permissions.policy import Policy
from tui_agent.store.journal import Journal
from tui_agent.tools.contract import Action, Context, Output
from tui_agent.tools.hooks import CallHooks


class _Watch(Struct):
    """The checkout before a command, and what the session itself has done to it since."""

    command: str
    tree: str = ""
    until_turn_ends: bool = False
    landings: list[Landing] = field(default_factory=list)
    written: set[Path] = field(default_factory=set)


class CheckoutWatch(CallHooks, TurnHooks):
    def __init__(self, journal: Journal, repository: Repository, policy: Policy) -> None:
        self._journal, self._repository, self._policy = journal, repository, policy
        self._watches: dict[str, _Watch] = {}
        self._landing: list[Landing] = []  # The one under way, if any.
        self._told: set[str] = set()
        journal.subscribe(self._note_landing)

    async def before_run(self, call: ToolCall, context: Context, action: Action) -> None:
        for watch in self._watches.values():
            watch.written |= {n.path.resolve() for n in action.needs if isinstance(n, WritePath)}
        if command := self._unsandboxed_command(context, action):
            with suppress(Refusal, OSError):  # A checkout that has no snapshot cannot be watched.
                fresh = _Watch(command, landings=[*self._landing])
                watch = self._watches.setdefault(context.agent.id, fresh)
                watch.until_turn_ends |= bool(call.input.get("background"))
                watch.tree = watch.tree or await self._repository.snapshot()

    async def after_call(self, call: ToolCall, context: Context, output: Output) -> Output:
        watch = self._watches.get(context.agent.id)
        if watch and not watch.until_turn_ends:
            await self._compare(context.agent)
        return output

    async def after_turn(self, agent: AgentState) -> None:
        await self._compare(agent.spec)

    def _unsandboxed_command(self, context: Context, action: Action) -> str:
        if context.agent.kind != "task" or context.scope.workspace == self._repository.root:
            return ""
        for need in action.needs:
            if isinstance(need, RunCommand) and (need.escalate or not self._policy.sandboxed):
                return need.command if self._policy.may_change_files([need], context.scope) else ""
        return ""

    async def _compare(self, child: AgentSpec) -> None:
        if (watch := self._watches.get(child.id)) is None:
            return
        try:
            changed = (
                await self._find_unexplained_changes(watch) - self._told if watch.tree else set()
            )
        except (Refusal, OSError):
            return
        finally:
            del self._watches[child.id]
        if changed:
            self._told |= changed
            title = f"Your checkout changed while {child.name} ran a command without a sandbox"
            reason = f"Unless you or the root changed them, look at: {listed(sorted(changed))}."
            item = InboxItem(
                "notice", title, watch.command, "bash", reason, (SEEN,), agent_id=child.id
            )
            self._journal.signal(Notice(f"{title}. {reason}", "warning"))
            await self._journal.record(InboxItemOpened(item))

    async def _find_unexplained_changes(self, watch: _Watch) -> set[str]:
        now = await self._repository.snapshot()
        changed = await self._repository.changed_paths(watch.tree, now)
        for landing in watch.landings if changed else ():
            changed -= await self._repository.changed_paths(landing.before, landing.after)
        return {name for name in changed if self._repository.root / name not in watch.written}

    def _note_landing(self, update: Record | Signal) -> None:
        event = update.event if isinstance(update, Record) else None
        if isinstance(event, LandingBegun):
            self._landing = [event.whole]
            for watch in self._watches.values():
                watch.landings.append(event.whole)
        elif isinstance(event, LandingSettled):
            self._landing = []
