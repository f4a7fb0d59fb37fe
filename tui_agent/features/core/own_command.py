"""Running a command that the user typed at their own terminal: no gate, and no sandbox."""

import asyncio
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from tui_agent.domain.access import Scope
from tui_agent.domain.cancellation import uninterrupted
from tui_agent.domain.errors import Refusal
from tui_agent.process.capture import Capture
from tui_agent.process.environment import captured_environment, user_environment
from tui_agent.process.process import Process
from tui_agent.tools.contract import Output
from tui_agent.tools.shell import LiveOutput, finish_process

_WANTS_TERMINAL = re.compile(
    r"(?i)/dev/tty|not (a|from a) (tty|terminal)|terminal (is|prompts)|editor 'false'|to sign"
)


class OwnCommand:
    """A command line of the user's, to be run in an agent's folder."""

    def __init__(self, line: str, scope: Scope, checkout: Path) -> None:
        if not scope.cwd.is_dir():
            raise Refusal(f"The folder {scope.cwd} no longer exists.")
        if "\0" in line:
            raise Refusal("A command cannot hold a NUL character.")
        self._cwd, self._env = scope.cwd, user_environment(scope, checkout)
        shell = self._env.get("SHELL") or "bash"
        self._argv = ["bash", "-c", "--", line] if line else [shell]

    async def run_captured(self, columns: int, spill: Path, show: Callable[[str], None]) -> Output:
        """Run it without input. Given `columns`, its output goes to a terminal of that width."""
        capture, live = Capture(spill, colours=bool(columns)), LiveOutput(show)

        def on_output(chunk: bytes) -> None:
            capture.add(chunk)
            live.add(chunk)

        env, started = captured_environment(self._env), time.monotonic()
        try:
            process = Process(self._argv, self._cwd, env, on_output, terminal_columns=columns)
        except OSError as error:
            raise self._not_started(error) from None
        try:
            status, _ = await finish_process(process, None, keep=False)
        finally:
            live.close()
        text = capture.take()
        if not status:
            return Output(text, f"{time.monotonic() - started:.1f} s")
        advice = ". Try it with !!" * bool(_WANTS_TERMINAL.search(text))
        text = f"{text.rstrip()}\n[exit {status}]".lstrip("\n")
        return Output(text, f"exit {status}{advice}", failed=True)

    async def run_in_terminal(self) -> int:
        """Run it on this process's terminal, which the caller has given up. Return its status."""
        call = asyncio.to_thread(subprocess.call, self._argv, cwd=self._cwd, env=self._env)
        try:
            status = await uninterrupted(call)
        except OSError as error:
            raise self._not_started(error) from None
        return status if status >= 0 else 128 - status

    def _not_started(self, error: OSError) -> Refusal:
        return Refusal(f"Cannot start {self._argv[0]}: {error.strerror}.")
