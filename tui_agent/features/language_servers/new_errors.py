"""Finding the errors that one tree has and its baseline has not.

No second checkout is needed. The server is shown each changed file's old text as an open document,
and then sees the baseline.
"""

import asyncio
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tui_agent.domain.diagnostics import Diagnostic, not_among
from tui_agent.domain.encodings import text_of
from tui_agent.domain.errors import Refusal
from tui_agent.domain.patches import LINK_MODE, FilePatch
from tui_agent.domain.text import encodable
from tui_agent.features.language_servers.catalogue import Installed
from tui_agent.features.language_servers.dependents import find_dependents, removed_module
from tui_agent.features.language_servers.disk_state import DiskState
from tui_agent.features.language_servers.errors import ServerFailed
from tui_agent.features.language_servers.pool import ServerPool
from tui_agent.features.language_servers.server import LanguageServer
from tui_agent.files.reading import Version
from tui_agent.git.hunks import read_patch
from tui_agent.git.repository import Repository

MAX_CHANGED_FILES = 200

Texts = dict[str, str]  # By the file's name.


class ErrorFinder:
    def __init__(self, pool: ServerPool) -> None:
        self.pool = pool
        self._slow: set[Path] = set()  # The workspaces in which nobody waits for an answer.

    async def wait_briefly(self, workspace: Path, check: "asyncio.Task[Any]") -> None:
        """Once a server has missed the time limit, nobody waits until it has been quick again."""
        if workspace not in self._slow:
            await asyncio.wait([check], timeout=self.pool.settings.wait)
            self._slow |= set() if check.done() else {workspace}

    async def find(
        self,
        repository: Repository,
        workspace: Path,
        disk: DiskState,
        trees: tuple[str, str],
        on_disk: str,
    ) -> list[Diagnostic]:
        """The errors that are new between `trees`.

        `on_disk` is the tree that the workspace holds, or empty if that is the second one.
        """
        usable = await self.pool.usable_for(workspace, await repository.changed_paths(*trees))
        if not 0 < len(usable) <= MAX_CHANGED_FILES:
            return []
        changes = (await read_patch(repository, *trees)).files
        drafted = (await read_patch(repository, on_disk, trees[1])).files if on_disk else ()
        found: list[Diagnostic] = []
        for installed in {each.key: each for each in usable.values()}.values():
            own = [file for file in changes if _is_for(installed, workspace, file)]
            names = await _dependents(installed, workspace, own)
            dependents = await asyncio.to_thread(read_texts, workspace, names)
            _, unsaved = _sides([file for file in drafted if _is_for(installed, workspace, file)])
            with suppress(ServerFailed):  # The pool keeps the reason for `/lsp`.
                async with self.pool.use(installed, workspace, disk) as server:
                    began = time.monotonic()
                    found += await _compare(server, own, dependents, unsaved)
                    if time.monotonic() - began < self.pool.settings.wait:
                        self._slow.discard(workspace)
        return [replace(each, path=encodable(each.path)) for each in found]


async def _compare(
    server: LanguageServer, changes: Sequence[FilePatch], dependents: Texts, unsaved: Texts
) -> list[Diagnostic]:
    """`unsaved` has the files that are otherwise on disk, as after the user has dropped a hunk."""
    around = dependents | unsaved
    old, new = await asyncio.to_thread(_sides, changes)
    present = [file.new.path for file in changes if file.new and file.new.path in new]
    # An empty document stands for a file that is absent. The disk can say that better.
    shown = {
        name: text
        for name, text in (around | new).items()
        if text or name in present or (server.workspace / name).exists()
    }
    with server.documents(shown, unsaved):
        names = [name for name in dict.fromkeys([*present, *shown]) if shown[name]]
        after = [error for name in names for error in await server.errors(name)]
    if not after:
        return []
    old_names = {file.new.path: file.old.path for file in changes if file.new and file.old}
    before, baseline = list[Diagnostic](), around | old
    with server.documents(baseline, [*unsaved, *old]):
        for name in dict.fromkeys(error.path for error in after):
            if baseline.get(old_name := old_names.get(name, name)):
                before += [replace(each, path=name) for each in await server.errors(old_name)]
    # Some servers find a module only on disk, and so miss a removed one in the baseline too.
    for module in filter(None, map(removed_module, changes)):
        named = re.compile(rf"\b{re.escape(module)}\b").search
        before = [each for each in before if not (named(each.message) and named(each.source))]
    return not_among(after, before)


def _is_for(installed: Installed, workspace: Path, file: FilePatch) -> bool:
    return not file.opaque and all(
        entry.mode != LINK_MODE and _covers(installed, workspace, entry.path)
        for entry in (file.old, file.new)
        if entry
    )


def _covers(installed: Installed, workspace: Path, name: str) -> bool:
    path = workspace / name
    return path.suffix in installed.kind.languages and path.is_relative_to(installed.root)


async def _dependents(
    installed: Installed, workspace: Path, changes: Sequence[FilePatch]
) -> list[str]:
    changed = {file.path for file in changes}
    return await find_dependents(
        workspace, changes, lambda name: name not in changed and _covers(installed, workspace, name)
    )


def _sides(changes: Sequence[FilePatch]) -> tuple[Texts, Texts]:
    """The files' texts before and after. A file that one side lacks is empty there."""

    def text(lines: Sequence[bytes]) -> str:
        return b"".join(lines).decode("utf-8-sig", errors="replace")

    old = {file.old.path: text(file.old_shown) for file in changes if file.old}
    new = {file.new.path: text(file.new_shown) for file in changes if file.new}
    return dict.fromkeys(new, "") | old, dict.fromkeys(old, "") | new


def read_texts(workspace: Path, names: Iterable[str]) -> Texts:
    texts = {}
    for name in names:
        with suppress(OSError, Refusal):
            version = Version.read(workspace / name)
            if version and version.content and (text := text_of(version.content)):
                texts[name] = text
    return texts
