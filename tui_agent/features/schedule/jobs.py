"""A project's jobs: checking a new one, and adding, listing and removing them."""

import math
import re

import msgspec

from tui_agent.domain.base import new_id
from tui_agent.domain.commands.schedule import AddSchedule
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.events.schedule import ScheduleAdded, ScheduleRemoved
from tui_agent.domain.schedules import Allowance, Job, Schedule
from tui_agent.domain.text import counted, encodable, one_line
from tui_agent.features.schedule.timetable import Timetable
from tui_agent.process.wakeup import wake_listeners
from tui_agent.store.journal import Journal
from tui_agent.store.log import EventLog

MOST_JOBS = 50
LONGEST_PROMPT = 8000
LONGEST_DELAY_DAYS = 360
_DELAY = re.compile(r"\+(\d{1,9}) ?(m|h|d)", re.IGNORECASE)
_SECONDS = {"m": 60, "h": 3600, "d": 86400}


class ScheduledJobs:
    """The stored jobs of a project."""

    def __init__(self, log: EventLog) -> None:
        self._log = log
        self.wakeup_folder = log.database.path.parent / "schedulers"

    async def listed(self) -> list[Schedule]:
        rows = await self._log.database.fetch("SELECT * FROM schedules ORDER BY next_at, rowid")
        return [
            msgspec.convert(
                {**row, **msgspec.json.decode(row["job"])}
                | {flag: bool(row[flag]) for flag in ("waiting", "running")},
                Schedule,
            )
            for row in map(dict, rows)
        ]

    async def find(self, job_id: str) -> Schedule | None:
        return next((each for each in await self.listed() if each.id == job_id), None)

    async def require(self, job_id: str) -> Schedule:
        if found := await self.find(job_id.strip().lower()):
            return found
        ids = ", ".join(each.id for each in await self.listed()) or "none"
        raise ConfigError(f"There is no schedule {one_line(job_id)!r}. This project has: {ids}.")

    async def add(self, added: ScheduleAdded, journal: Journal) -> Schedule:
        if len(await self.listed()) >= MOST_JOBS:
            raise ConfigError(f"A project may have {MOST_JOBS} schedules. Remove one first.")
        await journal.record(added)
        schedule = await self.require(added.job.id)
        wake_listeners(self.wakeup_folder)
        return schedule

    async def remove(self, job_id: str) -> None:
        """It needs no lease, since a job's owner reads the table anew before each run."""
        schedule = await self.require(job_id)
        await self._log.append(schedule.session_id, [ScheduleRemoved(schedule.id)])
        wake_listeners(self.wakeup_folder)


def plan_job(request: AddSchedule, allowance: Allowance, now: float) -> ScheduleAdded:
    text, when = encodable(request.prompt).strip(), request.when.strip()
    if not 0 < len(text) <= LONGEST_PROMPT:
        raise ConfigError(f"A schedule needs a prompt, of up to {LONGEST_PROMPT:,} characters.")
    delayed = when.startswith("+")
    timetable = Timetable.parse("* * * * *" if delayed else when, request.timezone)
    first = _after_delay(when, now) if delayed else timetable.next_after(now)
    if first is None:
        raise ConfigError(f"{when!r} matches no time to come.")
    cron = timetable.cron_at(first) if delayed else timetable.cron
    recurring = not (request.once or delayed)
    job = Job(new_id(6), text, cron, timetable.zone, recurring, allowance, request.model)
    return ScheduleAdded(job, first)


def timetable_of(job: Job) -> Timetable:
    return Timetable(job.cron, job.timezone)


def timing(job: Job, next_at: float | None) -> str:
    if next_at is None:
        return "on its last run"
    shown = timetable_of(job).shown(next_at)
    return f"{job.cron} in {job.timezone}, next {shown}" if job.recurring else f"once, {shown}"


def describe_job(schedule: Schedule) -> str:
    """All but the prompt, in one line."""
    facts = [f"{schedule.allowance.mode} mode", f"session {schedule.session_id}"]
    facts += [counted(schedule.runs, "run")] * bool(schedule.runs)
    facts += [f"{schedule.missed:,} missed"] * bool(schedule.missed)
    return "; ".join([timing(schedule, schedule.next_at), *facts])


def as_text(schedules: list[Schedule]) -> str:
    lines = (
        f"{each.id}  {describe_job(each)}\n        {one_line(each.prompt, 200)}"
        for each in schedules
    )
    return "\n".join(lines) or "Nothing is scheduled."


def _after_delay(when: str, now: float) -> float:
    """Rounded up to a whole minute, which is all that cron can say."""
    delay = _DELAY.fullmatch(when)
    seconds = int(delay[1]) * _SECONDS[delay[2].lower()] if delay else 0
    if not 0 < seconds <= LONGEST_DELAY_DAYS * _SECONDS["d"]:
        raise ConfigError(
            f"{one_line(when)!r} is no delay. Write it like +20m, +3h or +2d, "
            f"up to {LONGEST_DELAY_DAYS} days."
        )
    return math.ceil((now + seconds) / 60) * 60.0
