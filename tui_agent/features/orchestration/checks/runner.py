"""Running one `verify` command in a workspace, through the gate and in its turn."""

from contextlib import AsyncExitStack

from msgspec.structs import replace

from tui_agent.domain.checks import failure_excerpt
from tui_agent.domain.errors import Refusal
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import Check, Task
from tui_agent.domain.text import code_span
from tui_agent.features.orchestration.checks.progress import Progress
from tui_agent.features.orchestration.checks.queue import CheckQueue, Priority
from tui_agent.features.orchestration.children.workspaces import Workspaces
from tui_agent.features.orchestration.environments.preflight import missing_program_in
from tui_agent.features.orchestration.environments.provisioning import Change, Environments
from tui_agent.features.orchestration.environments.setup import SetupResult
from tui_agent.tools.contract import Action, CallOrigin, Context, Output
from tui_agent.tools.gate import Gate

TIMEOUT_SECONDS = 600
OUTPUT_LIMIT = 8000
_BLOCKED = (
    "The sandbox stopped it, as the end of its output says. Change the task's verify, or the user "
    "can allow what it needs with a permission rule or under [sandbox]."
)


class QueuedCall(CallOrigin):
    """A check's place in the queue. It gives the place up while the user is asked about it."""

    def __init__(self, queue: CheckQueue, priority: Priority, progress: Progress) -> None:
        self._queue, self.priority, self.progress = queue, priority, progress
        self._turn: AsyncExitStack | None = None

    async def wait_for_turn(self) -> None:
        if self._turn is None:
            turn = AsyncExitStack()
            await turn.enter_async_context(self._queue.turn(self.priority))
            self._turn = turn
            self.progress.start()

    async def aclose(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            await turn.aclose()

    async def before_asking(self) -> None:
        await self.aclose()
        self.progress.wait()

    async def run(self, action: Action, context: Context) -> Output:
        await self.wait_for_turn()
        return await action.run()

    def add_output(self, text: str) -> None:
        self.progress.add_output(text)


class CheckRunner:
    def __init__(
        self, state: SessionState, gate: Gate, workspaces: Workspaces, environments: Environments
    ) -> None:
        self._state, self._gate = state, gate
        self._workspaces, self._environments = workspaces, environments

    async def run(
        self, task: Task, workspace: str, change: Change, setup: SetupResult, origin: CallOrigin
    ) -> Check:
        """Run the task's command in the named workspace, whose last set-up was `setup`."""
        agent = self._state.agents.get(task.agent_id) or self._state.root
        scope = self._workspaces.scope(workspace)
        build, rebuilt = await self._environments.follow_compiled_sources(
            scope, task.verify, change
        )
        command = self._environments.relocate(task.verify, scope.workspace)
        command = f"{build} && ({command})" if build else command
        arguments = {"command": command, "timeout": TIMEOUT_SECONDS}
        try:
            output = await self._gate.perform(agent.spec, scope, "bash", arguments, origin)
        except Refusal as refusal:
            return Check(command, False, str(refusal), ran=False)
        return check_from(command, output, rebuilt if rebuilt.command else setup)


def check_from(command: str, output: Output, setup: SetupResult) -> Check:
    """The result of a command. It tells a failure of the code from a broken environment."""
    check = Check(command, not output.failed, failure_excerpt(output.text, OUTPUT_LIMIT))
    if check.passed:
        return check
    note = setup.text if setup.outcome != "done" else ""
    if program := missing_program_in(output.text, output.exit_status):
        note = f"It needs {code_span(program)}, which is not installed. {note}".strip()
    if output.blocked_by_sandbox:
        note = f"{_BLOCKED} {note}".strip()
    broken = bool(program) or output.blocked_by_sandbox or setup.outcome == "failed"
    return replace(check, ran=not broken, broken_environment=broken, note=note)
