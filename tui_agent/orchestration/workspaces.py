"""Each task's worktree, from the baseline to its removal."""

from pathlib import Path

from tui_agent.config.paths import Project
from tui_agent.domain.tasks import Task
from tui_agent.workspace.repository import Repository
from tui_agent.workspace.worktrees import Worktrees


class Workspaces:
    """They are named after the child, since a later plan may use a task's id again."""

    def __init__(
        self, project: Project, repository: Repository, worktrees: Worktrees, session_id: str
    ) -> None:
        self._project = project
        self._repository = repository
        self._worktrees = worktrees
        self._session_id = session_id

    def path(self, name: str) -> Path:
        return self._project.worktrees / self._session_id / name

    def cwd(self, name: str) -> Path:
        """Where the user started, within that worktree."""
        return self.path(name) / self._project.cwd.relative_to(self._project.root)

    async def baseline(self) -> str:
        """A commit of the user's working files as they are now, on top of their HEAD."""
        tree, head = await self._repository.snapshot(), await self._repository.head()
        return await self._repository.commit(tree, "The working files at dispatch", head)

    async def prepare(self, task: Task) -> None:
        """A worktree that was removed comes back with the work that it last held."""
        if not self.path(task.agent_id).exists():
            saved = await self._repository.kept(self._ref(task))
            await self._repository.keep(self._ref(task), saved or task.base)
            await self.check_out(task.agent_id, saved or task.base)

    async def check_out(self, name: str, commit: str) -> None:
        await self._worktrees.create(self.path(name), commit)
        self.cwd(name).mkdir(parents=True, exist_ok=True)

    async def discard(self, name: str) -> None:
        await self._worktrees.remove(self.path(name))

    async def save(self, task: Task) -> str:
        """Put the child's files under a ref, after its earlier attempts. Returns their tree."""
        tree = await Repository(self.path(task.agent_id)).snapshot()
        await self.keep(task, tree)
        return tree

    async def keep(self, task: Task, tree: str) -> None:
        parent = await self._repository.kept(self._ref(task))
        commit = await self._repository.commit(tree, task.title, parent or task.base)
        await self._repository.keep(self._ref(task), commit)

    async def release(self, task: Task) -> None:
        if task.agent_id and self.path(task.agent_id).exists():
            await self.save(task)
            await self.discard(task.agent_id)

    def _ref(self, task: Task) -> str:
        return f"{self._session_id}/{task.agent_id}"
