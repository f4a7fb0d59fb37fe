"""Running a task's `verify` command, through the gate like any other."""

from tui_agent.domain.access import Scope
from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import new_id
from tui_agent.domain.errors import Refusal
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import Check, Task
from tui_agent.domain.text import clip
from tui_agent.orchestration.workspaces import Workspaces
from tui_agent.tools.gate import Gate

TIMEOUT_SECONDS = 600
OUTPUT_LIMIT = 8000


class Verifier:
    def __init__(self, state: SessionState, gate: Gate, workspaces: Workspaces) -> None:
        self._state = state
        self._gate = gate
        self._workspaces = workspaces

    async def in_workspace(self, task: Task, name: str) -> Check:
        agent = self._state.agents.get(task.agent_id) or self._state.agents[ROOT]
        scope = Scope(self._workspaces.path(name), self._workspaces.cwd(name), isolated=True)
        arguments = {"command": task.verify, "timeout": TIMEOUT_SECONDS}
        try:
            output = await self._gate.perform(agent.spec, scope, "bash", arguments)
        except Refusal as refusal:
            return Check(task.verify, False, str(refusal))
        return Check(task.verify, not output.failed, clip(output.text, OUTPUT_LIMIT))

    async def on_commit(self, task: Task, commit: str) -> Check:
        """Verify in a worktree made for the purpose."""
        name = f"verify-{new_id(6)}"
        try:
            await self._workspaces.check_out(name, commit)
            return await self.in_workspace(task, name)
        finally:
            await self._workspaces.discard(name)
