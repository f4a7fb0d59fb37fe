"""The scheduler, for the surfaces that stay up: the TUI, `--plain` and `serve`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import NoReturn

from tui_agent.domain.commands.schedule import RunDueSchedule
from tui_agent.domain.schedules import Schedule
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.session import Session
from tui_agent.schedule.clock import Clock
from tui_agent.schedule.jobs import Jobs
from tui_agent.schedule.scheduler import Scheduler

Report = Callable[[Session | None, str], None]


class _OneAtATime(asyncio.Lock):
    """A TUI that is also serving starts a second scheduler, which only waits."""


@asynccontextmanager
async def scheduling(runtime: Runtime, report: Report) -> AsyncIterator[None]:
    """Leave it before the runtime closes or reloads, as `runtime.surfaces` does."""
    scheduler = asyncio.create_task(run_schedules(runtime, report))
    try:
        yield
    finally:
        scheduler.cancel()
        await asyncio.wait([scheduler])


async def run_schedules(runtime: Runtime, report: Report = lambda *_: None) -> NoReturn:
    """Runs until it is cancelled. `report` hears of each run, and without a session of trouble."""

    async def attend(job: Schedule) -> None:
        # The bans hold from the start, since an earlier run's children resume as it opens.
        bans = (*runtime.host.options.disallowed_tools, *job.allowance.denied)
        options = replace(
            runtime.host.options, allowed_tools=job.allowance.allowed, disallowed_tools=bans
        )
        # Not `resume`, which would take the session from a server that is about to run the job.
        session = await runtime._open(job.session_id, options)
        if news := await session.send(RunDueSchedule(job.id)):
            report(session, news)

    jobs, clock = Jobs(runtime.host.log), runtime.host.shared(Clock, Clock)
    async with runtime.host.shared(_OneAtATime, _OneAtATime):
        await Scheduler(jobs, clock, attend, lambda problem: report(None, problem)).run()
