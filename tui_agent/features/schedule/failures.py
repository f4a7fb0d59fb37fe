"""Telling the user of a scheduled run that failed, since nobody may have been watching."""

from collections.abc import Iterator

from tui_agent.agent.hooks import TurnHooks
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import as_plain_json
from tui_agent.domain.events import Event, Record
from tui_agent.domain.events.agent import InputTaken
from tui_agent.domain.events.schedule import ScheduleFired
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.inbox import InboxItem
from tui_agent.domain.run_tracker import failure_message
from tui_agent.domain.schedules import Job
from tui_agent.features.schedule.jobs import ScheduledJobs
from tui_agent.features.schedule.runs import CHOICES, TOPIC
from tui_agent.store.journal import Journal
from tui_agent.tools.inbox import close_items


class FailedRuns(TurnHooks):
    """Keeps one inbox item for each job, about its latest failure."""

    def __init__(self, journal: Journal, jobs: ScheduledJobs) -> None:
        self._journal, self._jobs = journal, jobs
        self._job_ids: dict[str, str] = {}  # By the id of a queued input.
        self._waiting: dict[str, Job] = {}  # Likewise.
        self._running: Job | None = None
        journal.fold(self._follow, ScheduleFired, InputTaken)

    async def before_turn(self, agent: AgentState) -> None:
        """The job is read now, because one that runs only once is gone when its turn ends."""
        for input_id in self._job_ids.keys() & agent.queue.keys():
            if job := await self._jobs.find(self._job_ids[input_id]):
                self._waiting[input_id] = job

    async def after_turn(self, agent: AgentState) -> None:
        if agent.spec.id != ROOT or self._running is None:
            return
        job, self._running = self._running, None
        if agent.outcome not in ("failed", "limit"):
            return
        item = InboxItem(
            "notice",
            f"A run of schedule {job.id} failed",
            job.prompt,
            reason=f"{failure_message(agent.outcome, agent.outcome_detail).rstrip('.')}.",
            choices=CHOICES,
            topic=TOPIC,
            data={"job": as_plain_json(job)},
        )

        def report(_: str) -> Iterator[Event]:
            yield from close_items(self._journal.state, lambda other: other.title == item.title)
            yield InboxItemOpened(item)

        await self._journal.conclude(report)  # A full disk may be why it failed.

    def _follow(self, record: Record) -> None:
        if isinstance(event := record.event, ScheduleFired):
            self._job_ids[event.input_id] = event.job_id
        elif isinstance(event, InputTaken) and event.input_id in self._job_ids:
            del self._job_ids[event.input_id]
            self._running = self._waiting.pop(event.input_id, None)
