"""Testing a report, or what the user keeps of it, together with the user's files."""

from tui_agent.agent.manager import AgentManager
from tui_agent.domain.agents import ROOT
from tui_agent.domain.errors import Refusal
from tui_agent.domain.tasks import Check, Task
from tui_agent.features.orchestration.checks.queue import Priority
from tui_agent.features.orchestration.checks.verifier import CheckRequest, Verifier
from tui_agent.features.orchestration.children.workspaces import Workspaces
from tui_agent.git.merge_trees import merge_trees
from tui_agent.git.repository import Repository


class SelectionChecks:
    def __init__(
        self,
        repository: Repository,
        workspaces: Workspaces,
        verifier: Verifier,
        agents: AgentManager,
    ) -> None:
        self._repository, self._workspaces = repository, workspaces
        self._verifier, self._agents = verifier, agents

    async def run(self, task: Task, tree: str, *, by_user: bool = False) -> Check:
        """Run the task's `verify` on the user's files with `tree` merged in, changing nothing.

        The user's test goes first in the queue, and runs even if its result is known.
        """
        if not task.verify:
            raise Refusal(f"Task {task.id} has no verify command.")
        now = await self._repository.snapshot()
        merged = await merge_trees(self._repository, self._workspaces.merge_base(task), now, tree)
        if merged.conflicts:
            raise Refusal(f"It cannot be tested, as it conflicts in {', '.join(merged.conflicts)}.")
        request = CheckRequest((task,), Priority.USER if by_user else Priority.ROOT, again=by_user)

        async def verify() -> Check:
            check = await self._verifier.on_tree(task, (now, merged.tree), request)
            return await self._verifier.compare_with_baseline(check, task, now, request)

        check = await (self._agents.interruptible(ROOT, verify()) if by_user else verify())
        if check is None:
            raise Refusal(f"The test of {task.id} was interrupted.")
        return check
