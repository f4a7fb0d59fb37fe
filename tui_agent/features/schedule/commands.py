"""Schedules as one session offers them: the `schedule` tool and `/schedule`."""

import re
from types import MappingProxyType
from typing import Literal

from tui_agent.domain.access import Consent
from tui_agent.domain.base import Data
from tui_agent.domain.commands.schedule import AddSchedule
from tui_agent.domain.commands.slash import SlashOption, SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.schedule import ScheduleAdded
from tui_agent.domain.events.session import SessionRenamed
from tui_agent.domain.schedules import Schedule
from tui_agent.domain.text import code_span, counted, one_line
from tui_agent.domain.typed_lines import split_first_word
from tui_agent.features.schedule.clock import Clock
from tui_agent.features.schedule.job_permissions import JobPermissions
from tui_agent.features.schedule.jobs import ScheduledJobs, as_text, describe_job, plan_job, timing
from tui_agent.features.schedule.timetable import Timetable
from tui_agent.session.slash import SlashCommands
from tui_agent.store.journal import Journal
from tui_agent.tools.contract import ROOT_ONLY, Action, Context, Output, Tool

USAGE = "[add|once [TZ=ZONE] CRON|+20m PROMPT] [remove ID]"
_ADDITION = re.compile(
    r"(?:TZ=(?P<zone>\S+)\s+)?"
    r"(?:[\"'“](?P<quoted>[^\"'”]+)[\"'”]|(?P<bare>[+@]\S+|(?:\S+\s+){4}\S+))\s+(?P<prompt>.+)",
    re.DOTALL | re.IGNORECASE,
)


class ScheduleCommands:
    """Adds, lists and removes scheduled jobs, for the `schedule` tool and `/schedule`."""

    def __init__(
        self,
        journal: Journal,
        jobs: ScheduledJobs,
        clock: Clock,
        allowances: JobPermissions,
        commands: SlashCommands,
    ) -> None:
        self._commands = commands
        self.jobs, self.clock = jobs, clock
        self._journal, self._allowances = journal, allowances

    def plan(self, request: AddSchedule) -> ScheduleAdded:
        self._commands.command_in(request.prompt.strip(), "schedule")
        return plan_job(request, self._allowances.present(), self.clock.now())

    async def add(self, added: ScheduleAdded) -> Schedule:
        schedule = await self.jobs.add(added, self._journal)
        if not self._journal.state.title:
            await self._journal.record(
                SessionRenamed(one_line(f"Scheduled: {schedule.prompt}", 60))
            )
        return schedule

    async def slash(self, line: str) -> SlashReply:
        action, rest = split_first_word(line)
        if action in ("add", "once") and (parts := _ADDITION.fullmatch(rest)):
            when, zone = parts["quoted"] or parts["bare"], parts["zone"] or ""
            job = await self.add(
                self.plan(AddSchedule(when, parts["prompt"], zone, action == "once"))
            )
            return SlashReply(f"Scheduled as {job.id}: {code_span(timing(job, job.next_at))}.")
        if action == "remove" and rest:
            await self.jobs.remove(rest)
            return SlashReply(f"Removed the schedule {rest}.")
        if action not in ("", "list", "remove"):
            raise Refusal(f"Write /schedule {USAGE}, like /schedule add 0 9 * * 1-5 Run the tests.")
        jobs = await self.jobs.listed()
        if not jobs:
            return SlashReply(
                "Nothing is scheduled. Try `/schedule add 0 9 * * 1-5 Run the tests`."
            )
        if action == "remove":
            return SlashReply(options=tuple(map(_removal, jobs)))
        return SlashReply("\n".join([*map(_bullet, jobs), "", f"`/schedule {USAGE}`"]))


def _removal(job: Schedule) -> SlashOption:
    return SlashOption(one_line(job.prompt), f"/schedule remove {job.id}", timing(job, job.next_at))


def _bullet(job: Schedule) -> str:
    return (
        f"- **{job.id}** {code_span(one_line(job.prompt, 200))}\n  - {code_span(describe_job(job))}"
    )


class ScheduleArguments(Data, frozen=True):
    action: Literal["add", "list", "remove"]
    cron: str = ""
    prompt: str = ""
    timezone: str = ""
    once: bool = False
    id: str = ""


class ScheduleTool(Tool[ScheduleArguments]):
    name, arguments, audience = "schedule", ScheduleArguments, ROOT_ONLY
    aliases = MappingProxyType({"when": "cron", "tz": "timezone", "job_id": "id"})

    def __init__(self, schedules: ScheduleCommands) -> None:
        self._schedules = schedules

    async def prepare(self, arguments: ScheduleArguments, context: Context) -> Action:
        if arguments.action == "list":
            return Action(self._list)
        if arguments.action == "remove":
            return self._removal(await self._schedules.jobs.require(arguments.id))
        request = AddSchedule(arguments.cron, arguments.prompt, arguments.timezone, arguments.once)
        added = self._schedules.plan(request)

        async def add() -> Output:
            job = await self._schedules.add(added)
            when = timing(job, job.next_at)
            text = f"Scheduled as {job.id}: {when}. It needs the TUI or `tui-agent serve` running."
            return Output(text, when)

        consent = Consent(f"it will run unattended, in {added.job.allowance.mode} mode")
        title = f"schedule a prompt ({timing(added.job, added.next_at)})"
        return Action(add, (consent,), title, added.job.prompt)

    def _removal(self, job: Schedule) -> Action:
        async def remove() -> Output:
            await self._schedules.jobs.remove(job.id)
            return Output(f"Removed {job.id}.")

        consent = Consent("the job will not run again")
        return Action(remove, (consent,), "remove a schedule", as_text([job]))

    async def _list(self) -> Output:
        jobs, here = await self._schedules.jobs.listed(), Timetable.parse("@daily")
        now = f"It is now {here.shown(self._schedules.clock.now())} ({here.zone})."
        return Output(f"{now}\n{as_text(jobs)}", counted(len(jobs), "schedule"))
