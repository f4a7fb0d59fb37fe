"""Holding a session to what its user allowed a job, from the turn in which the job runs."""

from msgspec.structs import replace

from tui_agent.agent.hooks import TurnHooks
from tui_agent.domain.access import Mode
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.events import Record
from tui_agent.domain.events.schedule import ScheduleFired
from tui_agent.domain.events.session import ModeChanged
from tui_agent.domain.schedules import Allowance
from tui_agent.domain.signals import Notice
from tui_agent.features.core.permissions import ALLOWED_TOOLS, DISALLOWED_TOOLS
from tui_agent.permissions.policy import Policy
from tui_agent.store.journal import Journal

_NARROWEST_FIRST: tuple[Mode, ...] = (
    "plan",
    "dont-ask",
    "default",
    "accept-edits",
    "auto",
    "bypass",
)


class JobPermissions(TurnHooks):
    """Limits the session to the permissions of the scheduled job that is running.

    The limits are lifted only by the next prompt, since the job's children may outlast its turn.
    """

    def __init__(self, journal: Journal, policy: Policy) -> None:
        self._journal, self._policy = journal, policy
        self._of_input: dict[str, Allowance] = {}
        self._own: Allowance | None = None  # The session's, while it is held to a job's.
        journal.fold(self._remember, ScheduleFired, ModeChanged)

    def present(self) -> Allowance:
        return Allowance(
            self._journal.state.mode, self._rules(ALLOWED_TOOLS), self._rules(DISALLOWED_TOOLS)
        )

    async def before_turn(self, agent: AgentState) -> None:
        runs = self._of_input.keys() & agent.queue.keys()
        for input_id in runs:
            await self._narrow_to(self._of_input[input_id])
        if self._own and not runs and self._user_is_back(agent):
            own, self._own = self._own, None
            await self._apply(own)
            self._journal.signal(
                Notice(f"This session has its permissions back ({own.mode} mode).")
            )

    def _user_is_back(self, agent: AgentState) -> bool:
        others = (each for each in self._journal.state.agents.values() if each.spec.id != ROOT)
        return (
            agent.spec.id == ROOT and agent.has_user_input and not any(each.busy for each in others)
        )

    async def _narrow_to(self, allowance: Allowance) -> None:
        before = self.present()
        narrow = Allowance(
            min(before.mode, allowance.mode, key=_NARROWEST_FIRST.index),
            tuple(text for text in before.allowed if text in allowance.allowed),
            tuple(dict.fromkeys((*before.denied, *allowance.denied))),
        )
        if narrow != before:
            own = self._own or before
            await self._apply(narrow)
            self._own = own
            notice = f"This session has the permissions of its scheduled job ({narrow.mode} mode)"
            self._journal.signal(Notice(f"{notice} until your next prompt."))

    async def _apply(self, allowance: Allowance) -> None:
        self._policy.rules.drop(ALLOWED_TOOLS)
        self._policy.rules.drop(DISALLOWED_TOOLS)
        self._policy.add("allow", allowance.allowed, ALLOWED_TOOLS)
        self._policy.add("deny", allowance.denied, DISALLOWED_TOOLS)
        if allowance.mode != self._journal.state.mode:
            await self._journal.record(ModeChanged(allowance.mode))

    def _rules(self, source: str) -> tuple[str, ...]:
        return tuple(rule.text for _, rule in self._policy.rules if rule.source == source)

    def _remember(self, record: Record) -> None:
        if isinstance(event := record.event, ScheduleFired):
            queue = self._journal.state.root.queue
            self._of_input = {key: each for key, each in self._of_input.items() if key in queue}
            self._of_input[event.input_id] = event.allowance
        elif isinstance(event, ModeChanged) and self._own:
            self._own = replace(self._own, mode=event.mode)  # The user's later choice stands.
