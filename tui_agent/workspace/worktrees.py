"""Children's worktrees, which live outside the repository."""

import asyncio
from pathlib import Path

from tui_agent.workspace.repository import Repository

CHECKOUTS_AT_ONCE = 4


class Worktrees:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._registry = asyncio.Lock()  # Git's list of worktrees is not safe to change at once.
        self._checkouts = asyncio.Semaphore(CHECKOUTS_AT_ONCE)

    async def create(self, path: Path, commit: str) -> None:
        async with self._checkouts:
            async with self._registry:
                options = ("--quiet", "--detach", "--no-checkout", "--force")
                await self._repository.git("worktree", "add", *options, str(path), commit)
            await Repository(path).git("reset", "--quiet", "--hard", "--no-recurse-submodules")

    async def remove(self, path: Path) -> None:
        """The caller has saved its work to a ref."""
        if path.exists():
            async with self._registry:
                await self._repository.git("worktree", "remove", "--force", "--force", str(path))
