"""The results of earlier checks, so that none is run twice."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from msgspec.structs import replace

from tui_agent.domain.agents import ROOT
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import InputTaken, ToolStarted
from tui_agent.domain.events.user_shell import ShellRan
from tui_agent.domain.signals import Signal
from tui_agent.domain.tasks import Check
from tui_agent.store.journal import Journal


class CheckKey(NamedTuple):
    command: str
    tree: str
    installed_at: float  # When the user last changed the environment that is lent.


class CheckResults:
    """A pass holds wherever it was seen. A failure holds only for the agent that met it.

    A tree does not show what that agent builds, installs or starts, so a failure is also
    forgotten once the agent or the user may have done any of that.
    """

    def __init__(self, journal: Journal) -> None:
        self._state = journal.state
        self._passes: dict[CheckKey, Check] = {}
        self._failures: dict[str, dict[CheckKey, Check]] = defaultdict(dict)  # By agent id.
        self._ever_failed: set[CheckKey] = set()
        self._running: dict[CheckKey, asyncio.Lock] = defaultdict(asyncio.Lock)
        journal.subscribe(self._follow)

    async def get(self, key: CheckKey, agent_id: str, run: Callable[[], Awaitable[Check]]) -> Check:
        """The known result, or else that of `run`. It waits for the same check if that runs."""
        async with self._running[key]:
            known = self._passes.get(key) or self._failures[agent_id].get(key)
            return known or self.add(key, agent_id, await run())

    def add(self, key: CheckKey, agent_id: str, check: Check) -> Check:
        """Remember a result. Return it, marked as flaky if it is a pass after a failure."""
        if check.passed:
            check = self._passes[key] = replace(check, flaky=key in self._ever_failed)
        elif check.ran:
            self._passes.pop(key, None)
            self._failures[agent_id][key] = check
            self._ever_failed.add(key)
        return check

    def has_run(self, command: str, tree: str) -> bool:
        """Whether it has passed or failed on that tree, in any environment."""
        keys = (*self._passes, *self._ever_failed)
        return any((key.command, key.tree) == (command, tree) for key in keys)

    def forget_failures(self, agent_id: str) -> None:
        self._failures.pop(agent_id, None)

    def _follow(self, update: Record | Signal) -> None:
        match update.event if isinstance(update, Record) else None:
            case ShellRan():
                self._failures.clear()
            case InputTaken(agent_id=agent_id, message=message) if message.source == "user":
                self.forget_failures(agent_id)
            case ToolStarted(agent_id=agent_id, call_id=call_id):
                call = self._state.agents[agent_id].open_calls.get(call_id)
                deciding = ("task_review", "task_merge") if agent_id == ROOT else ("report",)
                if not (call and call.name in deciding):
                    self.forget_failures(agent_id)
