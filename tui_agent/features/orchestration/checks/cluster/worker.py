"""What runs on a Dask worker.

Other releases call the three public functions to learn that their version differs, so their names
and arguments must stay as they are.
"""

import asyncio
import os
import socket
from collections.abc import Callable
from concurrent.futures import wait
from pathlib import Path

import msgspec
from distributed import Worker, get_worker
from msgspec.structs import replace

from tui_agent import __version__
from tui_agent.domain.access import Scope
from tui_agent.domain.base import new_id
from tui_agent.domain.checks import failure_line
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import code_span
from tui_agent.features.orchestration.checks.cluster.checkouts import Checkout, ProjectCopy
from tui_agent.features.orchestration.checks.cluster.messages import (
    CHECKOUT,
    Command,
    Job,
    Message,
    Outcome,
    Printed,
    Started,
    Wanted,
    WorkerInfo,
)
from tui_agent.process.capture import Capture
from tui_agent.process.sandbox import find_sandbox
from tui_agent.process.shell_launcher import ShellLauncher
from tui_agent.tools.contract import Output
from tui_agent.tools.shell import LiveOutput, finish_process, sandbox_hints

_WATCH_SECONDS = 0.2
_PACK_SECONDS = 300
_DASKS_HASH_SEED = "6640"
_awaited_packs: dict[str, asyncio.Future[bytes]] = {}


async def describe(dask_worker: Worker) -> bytes:
    sandboxed = not isinstance(await asyncio.to_thread(find_sandbox), str)
    return msgspec.json.encode(WorkerInfo(_machine(dask_worker), __version__, sandboxed))


async def deliver(request: str, pack: bytes) -> None:
    if (awaited := _awaited_packs.get(request)) and not awaited.done():
        awaited.set_result(pack)


def run_check(version: str, topic: str, job: bytes) -> bytes:
    """The Dask task. Its thread holds the worker's place, and watches for the task's end.

    The work is done on the worker's event loop, since our processes belong to one thread.
    """
    worker = get_worker()
    key, outcome = worker.get_current_task(), Outcome(worker.address, _machine(worker))
    if version != __version__:
        return msgspec.json.encode(replace(outcome, fault=f"It has tui-agent {__version__}."))

    def send(message: Message) -> None:
        worker.log_event(topic, [key, msgspec.json.encode(message)])

    def is_wanted() -> bool:
        # Dask cannot stop a thread. It only marks the task, also when our client has gone.
        task = worker.state.tasks.get(key)
        return task is not None and task.state != "cancelled" and _is_open(worker)

    run = _Run(worker, msgspec.json.decode(job, type=Job), send)
    running = asyncio.run_coroutine_threadsafe(run.output(), worker.loop.asyncio_loop)  # type: ignore[attr-defined]
    while not wait([running], _WATCH_SECONDS).done:
        if not is_wanted():
            running.cancel()
            return msgspec.json.encode(replace(outcome, fault="It was stopped."))
    try:
        outcome = replace(outcome, output=running.result())
    except (Refusal, OSError) as error:
        outcome = replace(outcome, fault=str(error) or repr(error))
    return msgspec.json.encode(outcome)


def _is_open(worker: Worker) -> bool:
    return worker.status.name not in ("closing", "closed", "failed")


def _machine(worker: Worker) -> str:
    """The name that the worker was given, or else that of its host."""
    named = isinstance(worker.name, str) and worker.name != worker.address
    return str(worker.name) if named else socket.gethostname()


class _Run:
    def __init__(self, worker: Worker, job: Job, send: Callable[[Message], None]) -> None:
        self._worker, self._job, self._send = worker, job, send
        self._copy = ProjectCopy(job.project)

    async def output(self) -> Output:
        job = self._job
        self._send(Started(_machine(self._worker)))
        launcher = await asyncio.to_thread(self._launcher)
        await self._copy.receive(job.tree, self._ask_for)
        async with self._copy.checkout(job.environment) as checkout:
            await checkout.switch_to(job.tree)
            if not checkout.is_set_up:
                if job.setup:
                    await self._set_up(launcher, checkout, job.setup)
                await checkout.mark_set_up()
            (cwd := checkout.path / job.folder).mkdir(parents=True, exist_ok=True)
            return await self._run(launcher, checkout, cwd, job.check)

    def _launcher(self) -> ShellLauncher:
        settings = self._job.sandbox
        found = None if settings.mode == "off" else find_sandbox()
        if isinstance(found, str) and settings.mode == "on":
            raise Refusal(f"It has no sandbox: {found}")
        key = self._worker.security.tls_worker_key  # type: ignore[attr-defined]
        if key and "\n" not in key:  # It may also be the key itself.
            settings = replace(settings, hidden=(*settings.hidden, str(Path(key).absolute())))
        sandbox = None if isinstance(found, str) else found
        launcher = ShellLauncher(self._copy.store, settings, sandbox)
        # With Dask's fixed seed, code that relies on the order of a set could pass every time.
        if os.environ.get("PYTHONHASHSEED") == _DASKS_HASH_SEED:
            launcher.variables["PYTHONHASHSEED"] = "random"
        return launcher

    async def _ask_for(self, objects: list[str]) -> bytes:
        request = new_id()
        _awaited_packs[request] = asyncio.get_running_loop().create_future()
        self._send(Wanted(self._worker.address, request, objects))
        try:
            return await asyncio.wait_for(_awaited_packs[request], _PACK_SECONDS)
        except TimeoutError:
            raise Refusal(f"The files did not arrive within {_PACK_SECONDS} seconds.") from None
        finally:
            del _awaited_packs[request]

    async def _set_up(self, launcher: ShellLauncher, checkout: Checkout, setup: Command) -> None:
        output = await self._run(launcher, checkout, checkout.path, setup)
        if output.failed:
            how = failure_line(output.text)
            raise Refusal(f"The set-up command {code_span(setup.line)} failed: {code_span(how)}")

    async def _run(
        self, launcher: ShellLauncher, checkout: Checkout, cwd: Path, command: Command
    ) -> Output:
        line = command.line.replace(CHECKOUT, str(checkout.path))
        scope, grant = Scope(checkout.path, cwd, isolated=True), command.grant
        capture, live = Capture(None), LiveOutput(lambda text: self._send(Printed(text)))

        def hear(chunk: bytes) -> None:
            capture.add(chunk)
            live.add(chunk)

        try:
            process = await launcher.start(line, scope, grant, hear)
            status, _ = await finish_process(process, command.timeout, keep=False)
        finally:
            live.close()
        text = capture.take()
        if status == 0:
            return Output(text, exit_status=0)
        confinement = launcher.confinement(scope, grant) if launcher.sandbox else None
        late = status is None
        hints = await asyncio.to_thread(
            sandbox_hints, line, confinement, grant, text, timed_out=late
        )
        ending = f"timed out, stopped after {command.timeout:g} s" if late else f"exit {status}"
        return Output(
            f"{text.rstrip()}\n[{ending}]".lstrip("\n"),
            failed=True,
            exit_status=status,
            timed_out=late,
            blocked_by_sandbox=bool(hints),
        )
