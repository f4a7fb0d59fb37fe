"""Turning a `path:line` that somebody wrote into a place in a workspace."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from tui_agent.config.paths import relative_if_inside
from tui_agent.domain.errors import Refusal
from tui_agent.domain.file_references import FileReference
from tui_agent.domain.locations import Location
from tui_agent.files.lookup import find_path
from tui_agent.files.reading import read_as_utf8
from tui_agent.files.search import list_files
from tui_agent.ui.project.workspace import Workspace

MOST_PLACES = 200


async def places_named(workspace: Workspace, references: Iterable[FileReference]) -> list[Location]:
    """Return the places that exist, with paths from the workspace's root and with their lines.

    A path that is not found is taken as the end of a longer one, since models and compilers often
    leave out its start. Raises `Refusal` if nothing is found of what surely means a file.
    """
    written = await asyncio.to_thread(_existing, workspace, references)
    lost = [each for each, path in written if path is None and each.is_likely]
    listed: list[str] = []
    if endings := tuple({_ending(each) for each in lost}):
        found = await list_files(workspace.root, MOST_PLACES, lambda n: f"/{n}".endswith(endings))
        listed = found.items
    places: list[tuple[Path, FileReference]] = []
    for each, path in written:
        longer = (workspace.root / n for n in listed if f"/{n}".endswith(_ending(each)))
        places += ((one, each) for one in ([path] if path else longer if each.line else ()))
    if lost and not places:
        raise Refusal(f"{lost[0].path} does not exist in {workspace.description}.")
    return await asyncio.to_thread(_locations, workspace.root, places[:MOST_PLACES])


def _existing(
    workspace: Workspace, references: Iterable[FileReference]
) -> list[tuple[FileReference, Path | None]]:
    found: list[tuple[FileReference, Path | None]] = []
    taken_to = 0  # The last word of a path with spaces is no reference of its own.
    for each in islice(references, 20 * MOST_PLACES):
        if each.start >= taken_to:
            found.append((each, path := existing_file(workspace, each.path)))
            taken_to = each.end if path else 0
    return found


def existing_file(workspace: Workspace, written: str) -> Path | None:
    for folder in (workspace.cwd, workspace.root):
        with suppress(OSError, RuntimeError, ValueError):  # Too long, or of an unknown user.
            if (path := find_path(folder, written)).is_file():
                return Path(os.path.normpath(path))
    return None


def _ending(reference: FileReference) -> str:
    return "/" + reference.path.removeprefix("./")


def _locations(root: Path, places: list[tuple[Path, FileReference]]) -> list[Location]:
    @lru_cache(8)
    def lines(path: Path) -> list[bytes]:
        with suppress(Refusal):
            return read_as_utf8(path).split(b"\n")
        return []

    # A file that is named with a line need not be listed without one too.
    with_lines = {path for path, each in places if each.line}
    found: dict[tuple[Path, int], Location] = {}
    for path, each in places:
        if each.line or path not in with_lines:
            name = relative_if_inside(path, root)
            line = each.line or 1
            text = b"".join(lines(path)[line - 1 : line])[:1000].decode(errors="replace")
            found.setdefault((path, line), Location(str(name), line, each.column, text))
    return list(found.values())
