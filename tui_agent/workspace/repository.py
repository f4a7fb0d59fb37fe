"""A checkout and its snapshots. The user's HEAD, index, branches and stash are never touched."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tui_agent.domain.tasks import FileChange
from tui_agent.workspace.git import GitResult, git


class Repository:
    """A folder that is no repository gets `private_git_dir`, and then works like one."""

    def __init__(self, root: Path, private_git_dir: Path | None = None) -> None:
        self.root = root
        self._private = None if (root / ".git").exists() else private_git_dir
        self._index: Path | None = None

    async def git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        accept: tuple[int, ...] = (0,),
    ) -> GitResult:
        location = {}
        if self._private:
            if not (self._private / "HEAD").exists():
                await git(self.root, "init", "--quiet", "--bare", str(self._private))
            location = {"GIT_DIR": str(self._private), "GIT_WORK_TREE": str(self.root)}
        env = {**location, **(env or {})}
        return await git(self.root, *arguments, stdin=stdin, env=env, accept=accept)

    @asynccontextmanager
    async def scratch_index(self) -> AsyncIterator[dict[str, str]]:
        """The environment for a private copy of the index, whose cached stats keep git quick."""
        if self._index is None:
            self._index = self.root / (await self.git("rev-parse", "--git-path", "index")).text
        with tempfile.TemporaryDirectory(prefix="tui-agent-index-") as folder:
            copy = Path(folder, "index")
            with suppress(FileNotFoundError):
                await asyncio.to_thread(shutil.copy2, self._index, copy)
            yield {"GIT_INDEX_FILE": str(copy)}

    async def snapshot(self) -> str:
        """The working files as a tree, without the ignored ones."""
        async with self.scratch_index() as index:
            await self.git("add", "--all", env=index)
            return (await self.git("write-tree", env=index)).text

    async def head(self) -> str:
        """Empty before the first commit."""
        return await self._resolve("HEAD")

    async def commit(self, tree: str, message: str, parent: str = "") -> str:
        parents = ("-p", parent) if parent else ()
        return (await self.git("commit-tree", f"{tree}^{{tree}}", *parents, "-m", message)).text

    async def keep(self, name: str, commit: str) -> None:
        """Hold a commit under `refs/tui-agent/`, where git's garbage collection spares it."""
        await self.git("update-ref", f"refs/tui-agent/{name}", commit)

    async def kept(self, name: str) -> str:
        return await self._resolve(f"refs/tui-agent/{name}")

    async def changes(self, old: str, new: str) -> tuple[FileChange, ...]:
        listed = await self.git("diff-tree", "-r", "-z", "--numstat", old, new)
        rows = (field.split("\t", 2) for field in listed.fields)
        return tuple(
            FileChange(path, int(added.strip("-") or 0), int(removed.strip("-") or 0))
            for added, removed, path in rows
        )

    async def patch(self, old: str, new: str) -> str:
        listed = await self.git("diff-tree", "-r", "-p", "-M", "--no-ext-diff", old, new)
        return listed.output.decode(errors="replace")

    async def _resolve(self, ref: str) -> str:
        return (await self.git("rev-parse", "--verify", "--quiet", ref, accept=(0, 1))).text
