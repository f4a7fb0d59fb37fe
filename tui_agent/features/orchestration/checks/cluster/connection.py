"""The connection to the Dask scheduler, which all the sessions of a process share."""

import asyncio
import logging
import ssl
import time
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress
from types import ModuleType
from typing import Any

import msgspec
from msgspec.structs import replace

from tui_agent import __version__
from tui_agent.config.sections.checks import CheckSettings
from tui_agent.config.slow_imports import import_heavy
from tui_agent.domain.base import new_id
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.text import one_line
from tui_agent.features.orchestration.checks.cluster.address import scheduler_address, tls_files
from tui_agent.features.orchestration.checks.cluster.messages import (
    Job,
    Message,
    Outcome,
    Printed,
    Started,
    Wanted,
    WorkerInfo,
)
from tui_agent.features.orchestration.checks.progress import Progress
from tui_agent.features.orchestration.checks.queue import Priority

CONNECT_SECONDS = 5
ANSWER_SECONDS = 30
RECONNECT_SECONDS = 30
_WATCH_SECONDS = 1
_RESTART_SECONDS = 5  # How long Dask gets to replace the last worker.
# Dask has these write on the terminal. What matters in them reaches us as an exception.
_DASKS_LOGGERS = ("distributed", "distributed.client", "tornado", "tornado.application")
_NO_EXTRA = "[checks] cluster needs Dask. Install tui-agent with its extra: tui-agent[cluster]."

MakePack = Callable[[list[str]], Awaitable[bytes]]


class RunLocally(Exception):
    """A check cannot get its verdict from the cluster. The text says why, in whole sentences."""


class ClusterUnavailable(RunLocally):
    """The cause lies with the cluster as a whole, and may pass."""


class Cluster:
    def __init__(self, settings: CheckSettings) -> None:
        self._settings = settings
        self._client: Any = None
        self._connecting = asyncio.Lock()
        self._failure, self._retry_at = "", 0.0
        self._topic = f"tui-agent-{new_id()}"
        self._messages: dict[str, asyncio.Queue[Message]] = {}  # By the key of the Dask task.
        self._described: dict[str, WorkerInfo] = {}

    async def workers(self) -> dict[str, WorkerInfo]:
        """The workers by address. One that cannot run checks has a `fault`."""
        async with self._connected() as client, asyncio.timeout(ANSWER_SECONDS):
            addresses = list(await client.nthreads())
            described = self._described  # Another check may close the connection meanwhile.
            if new := [each for each in addresses if each not in described]:
                answers = await client.run(self._remote.describe, workers=new, on_error="return")
                described |= {each: _read_info(each, answers.get(each)) for each in new}
        return {address: described[address] for address in addresses}

    async def run(
        self,
        job: Job,
        priority: Priority,
        only_on: Collection[str] | None,
        progress: Progress,
        make_pack: MakePack,
    ) -> Outcome:
        """Run the job on any worker, or on one of `only_on`. Cancelling ends its command."""
        key = f"tui_agent_check-{new_id()}"
        async with self._connected() as client:
            messages = self._messages[key] = asyncio.Queue()
            future = client.submit(
                self._remote.run_check,
                *(__version__, self._topic, msgspec.json.encode(job)),
                key=key,
                priority=-priority,
                workers=only_on and list(only_on),
            )
            waits = [
                asyncio.ensure_future(_result_of(future)),
                asyncio.ensure_future(self._serve(client, messages, progress, make_pack)),
                asyncio.ensure_future(_watch(client, only_on)),
            ]
            try:
                done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
                first = next(each for each in waits if each in done)
                if first.cancelled():  # This is how Dask reports that the scheduler is gone.
                    raise ConnectionError("the connection was closed")
                outcome = msgspec.json.decode(first.result(), type=Outcome)
                return replace(outcome, machine=_shown(outcome.machine))
            finally:
                del self._messages[key]
                future.release()
                for each in waits:
                    each.cancel()
                await asyncio.gather(*waits, return_exceptions=True)

    async def close(self) -> None:
        client, self._client = self._client, None
        self._described = {}
        if client:
            with suppress(Exception):  # The scheduler may be gone.
                await asyncio.wait_for(client.close(), CONNECT_SECONDS)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Any]:
        """The client. Whatever goes wrong in the block becomes a reason to run locally."""
        async with self._connecting:
            if self._client and self._client.status != "running":
                await self.close()
            client = self._client = self._client or await self._connect()
        try:
            yield client
        except RunLocally:
            raise
        except Exception as error:  # Dask passes on whatever the scheduler or a worker raised.
            if client.status == "running" and not isinstance(error, TimeoutError):
                raise RunLocally(f"The cluster could not run a check: {_cause(error)}.") from None
            failure = self._fail(f"The cluster at {self._settings.cluster} was lost.")
            if client is self._client:
                await self.close()
            raise failure from None

    async def _connect(self) -> Any:
        if time.monotonic() < self._retry_at:
            raise ClusterUnavailable(self._failure)
        try:
            address = scheduler_address(self._settings)
            files = tls_files(self._settings) if address.startswith("tls:") else {}
            dask, self._remote = await asyncio.to_thread(_load_dask)
        except ConfigError as error:
            raise self._fail(str(error)) from None
        try:
            client = await dask.Client(
                address,
                security=dask.Security(require_encryption=bool(files), **files),
                timeout=CONNECT_SECONDS,
                asynchronous=True,
                set_as_default=False,
                direct_to_workers=False,
                name="tui-agent",
            )
        except Exception as error:
            why = _connection_fault(error, tls=bool(files))
            raise self._fail(f"The cluster at {address} cannot be reached: {why}.") from None
        for topic in ("print", "warn"):  # Other people's tasks would write on our terminal.
            client.unsubscribe_topic(topic)
        client.subscribe_topic(self._topic, self._hear)
        return client

    def _fail(self, reason: str) -> ClusterUnavailable:
        self._failure, self._retry_at = reason, time.monotonic() + RECONNECT_SECONDS
        return ClusterUnavailable(reason)

    def _hear(self, event: tuple[float, tuple[str, bytes]]) -> None:
        key, message = event[1]
        if key in self._messages:
            self._messages[key].put_nowait(msgspec.json.decode(message, type=Message))

    async def _serve(
        self, client: Any, messages: asyncio.Queue[Message], progress: Progress, make_pack: MakePack
    ) -> bytes:
        """Show what the worker reports and send what it asks for, until cancelled."""
        while True:
            match await messages.get():
                case Started(machine=machine):
                    progress.start(_shown(machine))
                case Printed(text):
                    progress.add_output(text)
                case Wanted(address, request, objects):
                    # If that worker has died, Dask gives the task to another, which asks anew.
                    arguments = (self._remote.deliver, request, await make_pack(objects))
                    await client.run(*arguments, workers=[address], on_error="ignore")


async def _result_of(future: Awaitable[bytes]) -> bytes:
    return await future


async def _watch(client: Any, only_on: Collection[str] | None) -> bytes:
    """Raise once no worker is left, since Dask would let the task wait for ever."""
    seen_at = time.monotonic()
    while time.monotonic() - seen_at < _RESTART_SECONDS:
        await asyncio.sleep(_WATCH_SECONDS)
        alive = await asyncio.wait_for(client.nthreads(), ANSWER_SECONDS)
        if any(only_on is None or address in only_on for address in alive):
            seen_at = time.monotonic()
    raise ClusterUnavailable("The cluster has lost its workers.")


def _load_dask() -> tuple[ModuleType, ModuleType]:
    """Import Dask, and the module whose functions the workers run."""
    try:
        dask = import_heavy("distributed")
    except ImportError:
        raise ConfigError(_NO_EXTRA) from None
    for name in _DASKS_LOGGERS:
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    warnings.simplefilter("ignore", dask.versions.VersionMismatchWarning)
    return dask, import_heavy(f"{__package__}.worker")


def _read_info(address: str, answer: object) -> WorkerInfo:
    if not isinstance(answer, bytes):
        return WorkerInfo(address, fault=f"It cannot load tui-agent: {_cause(answer)}.")
    info = msgspec.json.decode(answer, type=WorkerInfo)
    differs = f"It has tui-agent {_shown(info.version)}, and this is {__version__}."
    return replace(
        info, machine=_shown(info.machine), fault=differs * (info.version != __version__)
    )


def _shown(name: str) -> str:
    return one_line(name, 60)


def _connection_fault(error: BaseException, *, tls: bool) -> str:
    match _first_cause(error):
        case TimeoutError() | asyncio.CancelledError():
            return f"it did not answer within {CONNECT_SECONDS} seconds"
        case ssl.SSLCertVerificationError(verify_message=said):
            return f"its certificate is not valid under [checks] cluster_ca ({said})"
        case ssl.SSLError() | ConnectionResetError() if tls:
            return "it closed the connection. It may not use TLS, or not accept cluster_cert"
        case ConnectionResetError():
            return "it closed the connection. It may need a tls:// address"
    return _cause(error)


def _first_cause(error: object) -> object:
    cause = getattr(error, "__cause__", None)
    return _first_cause(cause) if cause else error


def _cause(error: object) -> str:
    first = _first_cause(error)
    return one_line(str(first), 300).rstrip(".") or type(first).__name__
