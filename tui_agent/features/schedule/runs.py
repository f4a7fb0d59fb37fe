"""Turning a job that is due into its session's input, or into a report that it was missed.

Only the holder of the session's lease gets here, and the lease fences the one commit that both
queues the input and moves the job on. So a time fires once, however many processes are up.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import islice, takewhile

import msgspec

from tui_agent.domain.agents import ROOT, Input, Origin
from tui_agent.domain.base import as_plain_json, new_id
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.agent import InputQueued
from tui_agent.domain.events.schedule import ScheduleAdvanced, ScheduleCutOff, ScheduleFired
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.inbox import Answer, Choice, InboxItem
from tui_agent.domain.messages import UserMessage
from tui_agent.domain.schedules import RUN_PREFIX, Job, Schedule
from tui_agent.domain.state import SessionState
from tui_agent.domain.text import counted, one_line
from tui_agent.features.schedule.clock import Clock
from tui_agent.features.schedule.jobs import ScheduledJobs, timetable_of
from tui_agent.session.slash import SlashCommands
from tui_agent.store.journal import Journal
from tui_agent.tools.inbox import close_items

TOPIC = "schedule"
GRACE_SECONDS = 300
_MOST_COUNTED = 10_000
CHOICES = (Choice("run", "run it now", "y"), Choice("dismiss", "dismiss", "n"))


class JobRunner:
    """Starts a session's jobs when they are due.

    `filter_prompt` passes a prompt through the session's filters, which may refuse it.
    """

    def __init__(
        self,
        journal: Journal,
        jobs: ScheduledJobs,
        clock: Clock,
        filter_prompt: Callable[[Prompt], Awaitable[Prompt]],
        commands: SlashCommands,
    ) -> None:
        self._journal, self._jobs, self._clock = journal, jobs, clock
        self._filter_prompt, self._commands = filter_prompt, commands
        self._lock = asyncio.Lock()
        self._unreported: dict[str, str] = {}

    async def report_cut_off(self) -> None:
        """Report a run that a crash cut off. Carrying on could repeat what a call had half done."""
        state = self._journal.state
        for job in await self._jobs.listed() if state.root.outcome == "suspended" else ():
            if job.running and job.session_id == state.session_id:
                await self._journal.decide(partial(_cut_off, job))
                self._unreported[job.id] = f"A run of “{one_line(job.prompt, 40)}” was cut off."

    async def run_due(self, job_id: str) -> str:
        async with self._lock:
            job, now = await self._jobs.find(job_id), self._clock.now()
            mine = job is not None and job.session_id == self._journal.state.session_id
            if not (mine and job) or job.next_at is None or job.next_at > now:
                return self._unreported.pop(job_id, "")
            self._unreported.pop(job_id, None)
            return await self._settle(job, job.next_at, now)

    async def answered(self, item: InboxItem, answer: Answer) -> None:
        if answer.choice == "run":
            await self._journal.record(*await self._run(msgspec.convert(item.data["job"], Job)))

    async def _settle(self, job: Schedule, first: float, now: float) -> str:
        timetable = timetable_of(job)
        due, latest, following = 1, first, None
        if job.recurring:
            passed = takewhile(lambda moment: moment <= now, timetable.times_after(first))
            due += len(await asyncio.to_thread(list, islice(passed, _MOST_COUNTED - 1)))
            latest = timetable.next_after(max(first - 1, now - GRACE_SECONDS)) or first
            following = timetable.next_after(now)
        run: list[Event] = []
        why = "No tui-agent could run it at the time."
        if job.waiting:
            why = "The run before it was still waiting for the session."
        elif now - GRACE_SECONDS <= latest <= now:
            try:
                run = await self._run(job)
            except Refusal as refusal:
                why = str(refusal)
        missed = due - bool(run)

        def settled(state: SessionState) -> Iterator[Event]:
            yield from run
            yield ScheduleAdvanced(job.id, following, missed)
            if missed:
                yield from _report(state, job, missed, timetable.shown(first), why)

        await self._journal.decide(settled)
        outcomes = ["started"] * bool(run) + [f"missed {counted(missed, 'run')}"] * bool(missed)
        return f"The schedule “{one_line(job.prompt, 40)}” {' and '.join(outcomes)}."

    async def _run(self, job: Job) -> list[Event]:
        text = f"[Scheduled] {job.prompt}"
        try:
            command = self._commands.command_in(job.prompt, "schedule")
        except Refusal:
            # Such a line cannot be added now, but release 0.1.0 stored it and ran it as a prompt.
            command = None
        if command:
            if not command.info.custom:
                return await self._run_command(job)
            # Loading it here would run its commands before the job's allowance holds.
            text += "\n\nThis names a skill. Load it with the skill tool, and follow it."
        # With an origin nothing is attached, which would happen before the allowance holds.
        prompt = Prompt(text, delivery="follow_up", origin=Origin(TOPIC))
        asked = await self._filter_prompt(prompt)
        message = UserMessage(asked.text, media=asked.media)
        queued = Input(message, "follow_up", RUN_PREFIX + new_id())
        return [ScheduleFired(job.id, queued.id, job.allowance), InputQueued(ROOT, queued)]

    async def _run_command(self, job: Job) -> list[Event]:
        """The reply goes to the inbox, where it replaces that of the job's last run."""
        reply, data = await self._commands.run(job.prompt), {"job": {"id": job.id}, "reply": True}
        title = f"Schedule {job.id} ran {one_line(job.prompt, 40)}"
        item = InboxItem(
            "notice", title, reply.text, "markdown", choices=CHOICES[1:], topic=TOPIC, data=data
        )
        earlier = close_items(self._journal.state, lambda each: each.data == data)
        return [*earlier, InboxItemOpened(item)]


def _cut_off(job: Schedule, state: SessionState) -> Iterator[Event]:
    why = "tui-agent ended during the run. The session shows how far it got."
    yield ScheduleCutOff(job.id)
    yield from _report(state, job, 1, timetable_of(job).shown(job.last_at or 0), why)


def _report(state: SessionState, job: Job, missed: int, since: str, why: str) -> Iterator[Event]:
    """A job has one item, which counts up until it is answered."""

    def is_its(item: InboxItem) -> bool:
        return item.topic == TOPIC and "missed" in item.data and item.data["job"]["id"] == job.id

    for earlier in filter(is_its, state.inbox.values()):
        missed, since = missed + earlier.data["missed"], earlier.data["since"]
    yield from close_items(state, is_its)
    at_least = "at least " * (missed >= _MOST_COUNTED)
    yield InboxItemOpened(
        InboxItem(
            "notice",
            f"Schedule {job.id} missed {at_least}{counted(missed, 'run')} since {since}",
            job.prompt,
            reason=why,
            choices=CHOICES,
            topic=TOPIC,
            data={"job": as_plain_json(job), "missed": missed, "since": since},
        )
    )
