"""Holding a session to what its user allowed a job, from the turn in which the job runs."""

from tui_agent.agent.hooks import TurnHooks
from tui_agent.domain.access import Mode
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.events import Record
from tui_agent.domain.events.schedule import ScheduleFired
from tui_agent.domain.events.session import ModeChanged
from tui_agent.domain.schedules import Allowance
from tui_agent.domain.signals import Notice
from tui_agent.permissions.policy import Policy
from tui_agent.store.journal import Journal

_NARROWEST_FIRST: tuple[Mode, ...] = ("plan", "default", "accept-edits", "bypass")
_ALLOWED, _DENIED = "--allowedTools", "--disallowedTools"


class Allowances(TurnHooks):
    """Nothing is widened again afterwards: the run's children may outlast its turn."""

    def __init__(self, journal: Journal, policy: Policy) -> None:
        self._journal, self._policy = journal, policy
        self._of_input: dict[str, Allowance] = {}
        journal.fold(self._remember)

    def present(self) -> Allowance:
        return Allowance(self._journal.state.mode, self._rules(_ALLOWED), self._rules(_DENIED))

    async def before_turn(self, agent: AgentState) -> None:
        for input_id in self._of_input.keys() & agent.queue.keys():
            await self._narrow_to(self._of_input[input_id])

    async def _narrow_to(self, allowance: Allowance) -> None:
        before, rules = self.present(), self._policy.rules
        kept = [text for text in before.allowed if text in allowance.allowed]
        rules.drop(_ALLOWED)
        self._policy.add("allow", kept, _ALLOWED)
        self._policy.add("deny", [t for t in allowance.denied if t not in before.denied], _DENIED)
        mode = min(before.mode, allowance.mode, key=_NARROWEST_FIRST.index)
        if mode != before.mode:
            await self._journal.record(ModeChanged(mode))
        if self.present() != before:
            news = f"This session now has the permissions of its scheduled job ({mode} mode)."
            self._journal.signal(Notice(news))

    def _rules(self, source: str) -> tuple[str, ...]:
        return tuple(rule.text for _, rule in self._policy.rules if rule.source == source)

    def _remember(self, record: Record) -> None:
        if isinstance(event := record.event, ScheduleFired):
            queue = self._journal.state.root.queue
            self._of_input = {key: each for key, each in self._of_input.items() if key in queue}
            self._of_input[event.input_id] = event.allowance
