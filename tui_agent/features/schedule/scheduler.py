"""Fires a project's scheduled jobs when they fall due. With no job there is no timer."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn

from tui_agent.domain.errors import Refusal
from tui_agent.domain.schedules import Schedule
from tui_agent.features.schedule.clock import LONGEST_NAP, Clock
from tui_agent.features.schedule.jobs import ScheduledJobs
from tui_agent.process.wakeup import listen_for_wakeups
from tui_agent.store.leases import LeaseHeld

_logger = logging.getLogger(__name__)


class Scheduler:
    """Waits until a project's next job is due, and has it run.

    `run_job` opens a job's session and runs what is due, or raises `LeaseHeld`.
    """

    def __init__(
        self,
        jobs: ScheduledJobs,
        clock: Clock,
        run_job: Callable[[Schedule], Awaitable[None]],
        warn: Callable[[str], None],
    ) -> None:
        self._jobs, self._clock, self._run_job, self._warn = jobs, clock, run_job, warn
        self._problems: set[str] = set()

    async def run(self) -> NoReturn:
        woken = asyncio.Event()
        with listen_for_wakeups(self._jobs.wakeup_folder, woken.set) as hears_changes:
            while True:
                woken.clear()
                pause = await self._round()
                if pause is None and hears_changes:
                    await woken.wait()
                    continue
                nap = asyncio.create_task(self._clock.nap(LONGEST_NAP if pause is None else pause))
                nap.add_done_callback(lambda done: None if done.cancelled() else woken.set())
                try:
                    await woken.wait()
                finally:
                    nap.cancel()

    async def _round(self) -> float | None:
        """Returns the seconds until the next round, or None when there is no job."""
        began = self._clock.now()
        try:
            for job in await self._jobs.listed():
                if job.waiting or job.running or (job.next_at or 0) <= began:
                    await self._try(job)
            jobs = await self._jobs.listed()
        except Refusal as refusal:
            self._warn_once(f"The schedules cannot be read. {refusal}")
            return LONGEST_NAP
        # One that is still due is another process's, and is tried again after the longest nap.
        coming = [job.next_at for job in jobs if job.next_at and job.next_at > began]
        return (
            max(0, min([LONGEST_NAP, *(at - self._clock.now() for at in coming)])) if jobs else None
        )

    async def _try(self, job: Schedule) -> None:
        try:
            await self._run_job(job)
        except LeaseHeld:
            return
        except Exception as error:  # One job's fault must not stop the others.
            if not isinstance(error, Refusal):
                _logger.exception("The schedule %s failed", job.id)
            self._warn_once(f"The schedule {job.id} cannot run. {error}")

    def _warn_once(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.add(problem)
            self._warn(problem)
