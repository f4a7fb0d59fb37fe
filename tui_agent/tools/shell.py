"""The `bash` tool."""

import time

from tui_agent.domain.access import RunCommand
from tui_agent.domain.base import Data
from tui_agent.tools.contract import Action, Context, Output, Tool
from tui_agent.workspace.process import run_shell


class BashArguments(Data, frozen=True):
    command: str
    timeout: float = 120


class Bash(Tool[BashArguments]):
    name, arguments = "bash", BashArguments

    async def prepare(self, arguments: BashArguments, context: Context) -> Action:
        command, timeout = arguments.command, arguments.timeout

        async def run() -> Output:
            started = time.monotonic()
            finished = await run_shell(command, context.scope.cwd, timeout, context.show_output)
            if finished.status == 0:
                return Output(finished.output, f"{time.monotonic() - started:.1f} s")
            timed_out = finished.status is None
            ending = f"stopped after {timeout:g} s" if timed_out else f"exit {finished.status}"
            return Output(f"{finished.output}\n[{ending}]".lstrip(), ending, failed=True)

        return Action(run, (RunCommand(command),), "run a command", command, "bash")
