"""Starts daemons, restarts them a limited number of times, and runs timers when they are due."""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from tui_agent.channels.modules.connection import Handler, ModuleConnection
from tui_agent.channels.modules.manifest import Manifest
from tui_agent.channels.modules.sandbox import ModuleSandbox
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import ToolSpec
from tui_agent.domain.text import encodable, one_line
from tui_agent.runtime.scheduling import Clock, Timetable

MOST_TOOLS = 64
MAX_TOOLS_BYTES = 64_000


class Daemon:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.state = "starting"
        self.tools: list[ToolSpec] = []
        self.connection: ModuleConnection | None = None
        self.started = asyncio.Event()  # Its first start has succeeded or failed.


class Supervisor:
    def __init__(
        self,
        sandbox: ModuleSandbox,
        clock: Clock,
        handle: Handler,
        on_change: Callable[[], None],
        say: Callable[[str], None],
    ) -> None:
        self.daemons: dict[str, Daemon] = {}
        self.settings = sandbox.settings
        self._sandbox, self._clock, self._handle = sandbox, clock, handle
        self._on_change, self._say = on_change, say
        self._tasks: list[asyncio.Task[None]] = []

    def start(self, manifests: Sequence[Manifest]) -> None:
        self.daemons = {each.name: Daemon(each) for each in manifests if not each.timetable}
        jobs = [self._run_with_restarts(daemon) for daemon in self.daemons.values()]
        jobs += [self._run_timer(each, each.timetable) for each in manifests if each.timetable]
        self._tasks = list(map(asyncio.create_task, jobs))

    async def started(self) -> None:
        for daemon in list(self.daemons.values()):
            await daemon.started.wait()

    async def stop(self) -> None:
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)
        for daemon in self.daemons.values():
            daemon.started.set()

    async def _run_with_restarts(self, daemon: Daemon) -> None:
        for left in reversed(range(self.settings.restarts + 1)):
            fault = await self._run(daemon)
            again = left > 0 and daemon.started.is_set()
            daemon.state, daemon.tools = "starting" if again else f"failed: {fault}", []
            ending = "It is being restarted." if again else "It stays off."
            self._say(f"The module {daemon.manifest.name} failed: {fault.rstrip('.')}. {ending}")
            self._on_change()
            daemon.started.set()
            if not again:
                return

    async def _run(self, daemon: Daemon) -> str:
        """Run a daemon until it ends, and return the reason."""
        try:
            daemon.connection = connection = self._connect(daemon.manifest)
            try:
                daemon.tools = _tools(await self._initialize(connection))
                daemon.state = "running"
                self._say(f"The module {daemon.manifest.name} is running.")
                self._on_change()
                daemon.started.set()
                await connection.wait_closed()
                return connection.fault
            finally:
                await connection.stop(graceful=True)
                daemon.connection = None
        except Refusal as refusal:
            return str(refusal)

    async def _run_timer(self, timer: Manifest, timetable: Timetable) -> None:
        run: asyncio.Task[None] | None = None
        self._say(f"The timer {timer.name} is set for {timetable.cron} UTC.")
        try:
            async for _ in self._clock.ticks(timetable):
                await _end(run)
                run = asyncio.create_task(self._run_once(timer))
        finally:
            await _end(run)

    async def _run_once(self, timer: Manifest) -> None:
        try:
            connection = self._connect(timer)
            try:
                await self._initialize(connection)
                await connection.wait_closed()
                if not connection.fault.startswith("it exited with status 0"):
                    raise Refusal(connection.fault)
            finally:
                await connection.stop(graceful=False)
        except Refusal as refusal:
            self._say(f"The timer {timer.name} failed: {str(refusal).rstrip('.')}.")

    def _connect(self, module: Manifest) -> ModuleConnection:
        return ModuleConnection(module, self._sandbox, self._handle)

    async def _initialize(self, connection: ModuleConnection) -> Any:
        result = await connection.call("initialize", self.settings.start_seconds)
        if not isinstance(result, dict):
            raise Refusal("its answer to initialize is no object")
        return result.get("tools")


async def _end(task: asyncio.Task[None] | None) -> None:
    if task:
        if not task.cancelling():
            task.cancel()
        await asyncio.wait([task])


def _tools(declared: Any) -> list[ToolSpec]:
    """A provider refuses the whole request over one bad tool, so each is checked here."""
    if declared is None:
        return []
    written = json.dumps(declared, ensure_ascii=False)
    if (
        not isinstance(declared, list)
        or len(declared) > MOST_TOOLS
        or len(written) > MAX_TOOLS_BYTES
    ):
        raise Refusal(
            f"its tools must be a list of up to {MOST_TOOLS}, in {MAX_TOOLS_BYTES:,} bytes"
        )
    return list(map(_tool, json.loads(encodable(written))))


def _tool(entry: Any) -> ToolSpec:
    from jsonschema import Draft7Validator, SchemaError

    name = entry.get("name") if isinstance(entry, dict) else None
    if not isinstance(name, str) or not re.fullmatch(r".{1,200}", name):
        raise Refusal("one of its tools has no name")
    schema = entry.get("parameters") or {}
    try:
        Draft7Validator.check_schema(schema)
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise SchemaError("they must describe an object")
    except (SchemaError, RecursionError) as error:
        problem = one_line(str(error).partition("\n")[0])
        raise Refusal(f"the parameters of its tool {name} are wrong: {problem}") from None
    description = str(entry.get("description") or "")
    return ToolSpec(name, description, {"type": "object", "properties": {}} | schema)
