"""Commands that go on after their call has returned, and the `job` tool."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Coroutine
from types import MappingProxyType
from typing import Any, Literal

from msgspec import Struct, field

from tui_agent.config.resources import prompt
from tui_agent.domain.agents import ROOT, Delivery
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import counted, one_line
from tui_agent.process.capture import Capture
from tui_agent.process.process import Process
from tui_agent.tools.contract import Context, Output, SessionTool

MAX_RUNNING = 20
WAIT_SECONDS = 600


class BackgroundJob(Struct):
    """A command that runs in the background.

    A `left_over` job holds what a finished command started with `&`, and its end wakes no agent.
    """

    id: str
    agent_id: str
    command: str
    process: Process
    capture: Capture
    explain: Callable[[str], list[str]]  # The sandbox's part in what it printed.
    left_over: bool
    ending: str = ""
    attended: bool = False  # A call is about to give its end, which then needs no message.
    over: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def line(self) -> str:
        return f"Job {self.id} ({self.ending or 'running'}): {one_line(self.command)}"

    def new_output(self) -> str:
        """Return the output that is still unread.

        A running job gets the sandbox hints too, since it may be retrying for ever.
        """
        text = self.capture.take()
        hints = self.explain(text) if self.ending != "exit 0" else []
        return "\n".join([text.rstrip(), *(f"[{hint}]" for hint in hints)]) if hints else text

    async def stop(self, *, quietly: bool = True) -> None:
        if not self.ending:
            self.ending, self.attended = "stopped", quietly
        await self.process.stop()


class BackgroundJobs:
    def __init__(
        self,
        spawn: Callable[[Coroutine[Any, Any, None]], object],
        tell: Callable[[str, str, Delivery, str], Awaitable[None]],
        on_change: Callable[[int], None],
    ) -> None:
        self.all: dict[str, BackgroundJob] = {}
        self.outlive_session = False  # For the root's jobs, with --keep-jobs.
        self._numbers = itertools.count(1)
        self._spawn, self._tell, self._on_change = spawn, tell, on_change

    def running(self, agent_id: str | None = None) -> list[BackgroundJob]:
        live = (job for job in self.all.values() if not job.over.is_set())
        return [job for job in live if agent_id in (None, job.agent_id)]

    def adopt(
        self,
        agent_id: str,
        command: str,
        process: Process,
        capture: Capture,
        explain: Callable[[str], list[str]],
        *,
        left_over: bool,
    ) -> BackgroundJob:
        job = BackgroundJob(
            str(next(self._numbers)), agent_id, command, process, capture, explain, left_over
        )
        self.all[job.id] = job
        self._spawn(self._watch(job))
        self._on_change(len(self.running()))
        return job

    def find(self, job_id: str, agent_id: str | None = None) -> BackgroundJob:
        job = self.all.get(job_id)
        if job is None or agent_id not in (None, job.agent_id):
            raise Refusal(f"There is no job {job_id!r}. Jobs end when tui-agent does.")
        return job

    async def stop_all(self, agent_id: str | None = None) -> None:
        await asyncio.gather(*(job.stop() for job in self.running(agent_id)))

    async def close(self) -> None:
        for job in self.running():
            self._detach_if_kept(job)
        await self.stop_all()

    def _detach_if_kept(self, job: BackgroundJob) -> None:
        if self.outlive_session and job.agent_id == ROOT and not job.ending:
            job.process.detach()

    async def _watch(self, job: BackgroundJob) -> None:
        try:
            await job.process.ended()
            status = await job.process.exited()
            job.ending = job.ending or ("ended" if job.left_over else f"exit {status}")
        except asyncio.CancelledError:  # The session is closing.
            self._detach_if_kept(job)
            raise
        finally:
            await job.process.stop()
            job.over.set()
            self._on_change(len(self.running()))
        if not job.attended:
            # Only the root is woken: any other agent's jobs end with its turn.
            wakes = job.agent_id == ROOT and job.ending.startswith("exit")
            notice = prompt(__name__, "job_ended", job=job.line, output=job.new_output())
            await self._tell(job.agent_id, notice, "steer" if wakes else "note", job.line)


class JobArguments(Data, frozen=True):
    action: Literal["list", "read", "wait", "stop"]
    id: str = ""


class JobTool(SessionTool[JobArguments]):
    name, arguments = "job", JobArguments
    aliases = MappingProxyType({"job_id": "id"})

    def __init__(self, jobs: BackgroundJobs) -> None:
        self._jobs = jobs

    def parse(self, raw: dict[str, Any]) -> JobArguments:
        synonyms = {"output": "read", "status": "read", "logs": "read", "kill": "stop"}
        action = {"action": synonyms[raw["action"]]} if str(raw.get("action")) in synonyms else {}
        return super().parse(raw | action)

    async def run(self, arguments: JobArguments, context: Context) -> Output:
        own = [job for job in self._jobs.all.values() if job.agent_id == context.agent.id]
        if arguments.action == "list" or not own:
            return Output(
                "\n".join(job.line for job in own) or "No jobs.", counted(len(own), "job")
            )
        job = self._jobs.find(arguments.id or own[-1].id, context.agent.id)
        if arguments.action == "stop":
            await job.stop()
        elif arguments.action == "wait":
            job.attended = True
            try:
                await asyncio.wait_for(job.over.wait(), WAIT_SECONDS)
            except TimeoutError:
                pass
            finally:
                job.attended = job.over.is_set()
        return Output(
            f"{job.line}\n{job.new_output() or '(no new output)'}", job.ending or "running"
        )
