"""Scheduled prompts within a session. `runtime/scheduling.py` watches the clock for them."""

from typing import NamedTuple

from tui_agent.agent.hooks import TurnHooks
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.schedule import AddSchedule, RunDueSchedule
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.schedules import RUN_PREFIX
from tui_agent.features.schedule.clock import Clock
from tui_agent.features.schedule.commands import USAGE, ScheduleCommands, ScheduleTool
from tui_agent.features.schedule.failures import FailedRuns
from tui_agent.features.schedule.job_permissions import JobPermissions
from tui_agent.features.schedule.jobs import ScheduledJobs
from tui_agent.features.schedule.runs import TOPIC, JobRunner
from tui_agent.session.context import SessionContext, Step


class ScheduleParts(NamedTuple):
    allowances: TurnHooks
    failed_runs: TurnHooks
    report_cut_off_runs: Step
    start_queued_run: Step


def install(session: SessionContext, clock: Clock) -> ScheduleParts:
    runtime, journal, router = session.runtime, session.journal, session.router
    jobs = ScheduledJobs(runtime.log)

    async def filter_prompt(prompt: Prompt) -> Prompt:
        runtime.models.provider(session.state.model)
        return await session.filter_prompt(prompt)

    async def start_queued_run() -> None:
        queued = any(input_id.startswith(RUN_PREFIX) for input_id in session.state.root.queue)
        if runtime.options.attended and queued:
            session.agents.wake(ROOT)

    allowances = JobPermissions(journal, session.policy)
    runs = JobRunner(journal, jobs, clock, filter_prompt, session.slash)
    commands = ScheduleCommands(journal, jobs, clock, allowances, session.slash)
    session.gate.toolbox.add(ScheduleTool(commands))
    session.slash.add("schedule", "List, add or remove scheduled prompts", commands.slash, USAGE)
    session.inbox.on_answer(TOPIC, runs.answered)
    router.on(AddSchedule, lambda command: commands.add(commands.plan(command)))
    router.on(RunDueSchedule, lambda command: runs.run_due(command.job_id))
    return ScheduleParts(
        allowances, FailedRuns(journal, jobs), runs.report_cut_off, start_queued_run
    )
