"""The `bash` tool."""

import asyncio
import codecs
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import MappingProxyType

from tui_agent.config.resources import prompt
from tui_agent.domain.access import Grant, RunCommand
from tui_agent.domain.base import Data, new_id
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import one_line
from tui_agent.process.capture import Capture
from tui_agent.process.process import Process
from tui_agent.process.sandbox import Confinement
from tui_agent.process.shell_launcher import ShellLauncher
from tui_agent.tools.contract import Action, Context, CutShort, Output, Tool
from tui_agent.tools.jobs import MAX_RUNNING, BackgroundJobs

MAX_COMMAND_BYTES = 100_000  # Linux takes no argument over 128 KiB.
MAX_SECONDS = 3600
DRAIN_SECONDS = 0.5
_REDRAW_SECONDS = 0.05
_REDRAW_BYTES = 8_000
_NO_TERMINAL = re.compile(
    r"/dev/tty|not a (tty|terminal)|terminal (is|prompts)|editor 'false'|to sign"
)

# Git that was started by its full path is not checked first, and may even exit with 0.
_GIT_STOPPED_HALFWAY = re.compile(
    r"(?m)^(error|warning): unable to (unlink|create file) .*: "
    r"(Device or resource busy|Read-only file system|Operation not permitted)$"
)


class BashArguments(Data, frozen=True):
    command: str
    timeout: float = 120
    background: bool = False
    escalate: str = ""


class Bash(Tool[BashArguments]):
    name, arguments = "bash", BashArguments
    aliases = MappingProxyType({"cmd": "command", "run_in_background": "background"})

    def __init__(self, launcher: ShellLauncher, jobs: BackgroundJobs, spill_folder: Path) -> None:
        self._launcher = launcher
        self._jobs = jobs
        self._spill_folder = spill_folder

    def parse(self, raw: dict[str, object]) -> BashArguments:
        if str(raw.get("escalate")).strip().lower() in ("false", "no", "0"):
            raw = raw | {"escalate": ""}
        elif raw.get("escalate") is True:
            raw = raw | {"escalate": "no reason given"}
        return super().parse(raw)

    async def prepare(self, arguments: BashArguments, context: Context) -> Action:
        command = arguments.command
        if not command.strip() or "\0" in command:
            raise Refusal("`command` is empty, or holds a NUL character.")
        if len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
            raise Refusal(f"A command may have {MAX_COMMAND_BYTES:,} bytes. Use write_file.")
        if not arguments.timeout > 0:
            raise Refusal("`timeout` is in seconds, and must be above 0.")
        if arguments.background and len(self._jobs.running(context.agent.id)) >= MAX_RUNNING:
            raise Refusal(f"You have {MAX_RUNNING} jobs running, which is the limit. Stop one.")
        escalate = bool(arguments.escalate and self._launcher.sandbox)
        return Action(
            lambda: self._run(arguments, context),
            (RunCommand(command, escalate),),
            f"leave the sandbox: {one_line(arguments.escalate)}" if escalate else "run a command",
            command,
            "bash",
        )

    async def _run(self, arguments: BashArguments, context: Context) -> Output:
        command, grant, started = arguments.command, context.grant, time.monotonic()
        capture, live = (
            Capture(self._spill_folder / f"{new_id()}.log"),
            LiveOutput(context.show_output),
        )

        def hear(chunk: bytes) -> None:
            capture.add(chunk)
            live.add(chunk)

        escalate = bool(arguments.escalate)
        process = await self._launcher.start(command, context.scope, grant, hear, escalate=escalate)
        sandboxed = self._launcher.sandbox is not None and not escalate
        confinement = self._launcher.confinement(context.scope, grant) if sandboxed else None
        blame = partial(sandbox_hints, command, confinement, grant)
        if arguments.background:
            live.close()
            job = self._jobs.adopt(
                context.agent.id, command, process, capture, blame, left_over=False
            )
            return Output(f"Started as job {job.id}.", f"job {job.id}")
        timeout = min(arguments.timeout, MAX_SECONDS)
        try:
            status, lingers = await finish_process(process, timeout, keep=not context.by_runtime)
        except asyncio.CancelledError:
            if not context.by_runtime and (so_far := capture.take().rstrip()):
                raise CutShort(CutShort.heading + so_far) from None
            raise
        finally:
            live.close()
        text = capture.take()
        ending = f"timed out, stopped after {timeout:g} s" if status is None else f"exit {status}"
        notes, hints = [], []
        if status != 0:
            hints = await asyncio.to_thread(blame, text, timed_out=status is None)
            notes = [ending, *hints]
            notes += [prompt(__name__, "bash_no_terminal")] if _NO_TERMINAL.search(text) else []
        elif lingers:  # This is the job's first output, which no later read repeats.
            notes = await asyncio.to_thread(blame, text)
        if sandboxed and grant.writes and _GIT_STOPPED_HALFWAY.search(text):
            notes.append(prompt(__name__, "bash_git_partial"))
        for_model = tuple(f"[{note}]" for note in notes)
        if lingers:
            job = self._jobs.adopt(
                context.agent.id, command, process, capture, blame, left_over=True
            )
            notes.append(f"What it started is still running, as job {job.id}.")
        if notes:
            text = "\n".join([text.rstrip(), *(f"[{note}]" for note in notes)]).lstrip("\n")
        summary = ending if status != 0 else f"{time.monotonic() - started:.1f} s"
        return Output(
            text,
            summary,
            failed=status != 0,
            exit_status=status,
            timed_out=status is None,
            blocked_by_sandbox=bool(hints),
            for_model=for_model,
        )


def sandbox_hints(
    command: str,
    confinement: Confinement | None,
    grant: Grant,
    output: str,
    *,
    timed_out: bool = False,
) -> list[str]:
    """What to tell the model if the sandbox is why a command failed."""
    from tui_agent.process.sandbox.diagnosis import find_causes

    names = {
        "read-only": "bash_sandboxed" if grant.writes else "bash_read_only",
        "offline": "bash_offline",
        "hidden": "bash_hidden",
        "nested": "bash_nested",
    }
    found = find_causes(command, output, confinement, timed_out=timed_out) if confinement else []
    return [prompt(__name__, names[cause]) for cause in found]


async def finish_process(
    process: Process, timeout: float | None, *, keep: bool
) -> tuple[int | None, bool]:
    """Wait for a command.

    Return its status, or None if time ran out, and whether it left something running.
    """
    lingers = False
    try:
        async with asyncio.timeout(timeout):
            status = await process.exited()
        lingers = not await process.ended(DRAIN_SECONDS) and keep
        return status, lingers
    except TimeoutError:
        return None, False
    finally:
        if not lingers:
            await process.stop()


class LiveOutput:
    """Passes a command's output on at a rate that a screen can follow, dropping the oldest if
    there is too much.
    """

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show: Callable[[str], None] | None = show
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._waiting = b""
        self._timer: asyncio.TimerHandle | None = None

    def add(self, chunk: bytes) -> None:
        if self._show:
            self._waiting = (self._waiting + chunk)[-_REDRAW_BYTES:]
            if self._timer is None:
                self._flush()

    def close(self) -> None:
        self._flush()
        self._show = None

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        if self._show and self._waiting:
            self._show(self._decoder.decode(self._waiting))
            self._waiting = b""
            self._timer = asyncio.get_running_loop().call_later(_REDRAW_SECONDS, self._flush)
