"""Merging three versions of one file by lines, whatever their encoding and line endings."""

import asyncio
import re
from pathlib import Path

from tui_agent.domain.base import Data
from tui_agent.domain.conflicts import Conflict, find_clashes
from tui_agent.domain.patches import Entry
from tui_agent.git.repository import Repository
from tui_agent.git.scratch_folders import scratch_folder

_REGULAR = ("100644", "100755")
_MARKER_LIKE = re.compile(rb"^[<=>]{7,}", re.MULTILINE)
_NOT_TEXT = 255  # Any lower status of `git merge-file` is the number of clashes.


class Versions(Data, frozen=True):
    """One file in the three trees of a merge, under the name that each knows it by."""

    base: Entry | None = None
    main: Entry | None = None
    child: Entry | None = None

    def mode(self, preferred: str) -> str:
        """The mode that one side changed it to. If both added the file, that of `preferred`."""
        assert self.main and self.child
        if self.base:
            return self.child.mode if self.main.mode == self.base.mode else self.main.mode
        return self.main.mode if preferred == "main" else self.child.mode


async def merge_text(repository: Repository, path: str, versions: Versions) -> Conflict | None:
    """Merge a file by lines. Returns None if it is binary, a link, or gone on one side."""
    base, main, child = versions.base, versions.main, versions.child
    if not (main and child and main.mode in _REGULAR and child.mode in _REGULAR):
        return None
    ids = [each.blob if each and each.mode in _REGULAR else "" for each in (main, base, child)]
    blobs = await repository.blobs(filter(None, ids))
    contents = [blobs.get(blob, b"") for blob in ids]
    # Markers longer than any line like them cannot be confused with the file's own text.
    size = 1 + max((len(run) for text in contents for run in _MARKER_LIKE.findall(text)), default=6)
    with scratch_folder() as folder:
        files = [Path(folder, name) for name in ("main", "base", "child")]
        for file, content in zip(files, contents, strict=True):
            await asyncio.to_thread(file.write_bytes, content)
        merged = await repository.git(
            *("-c", "merge.conflictStyle=merge", "merge-file", "--stdout", f"--marker-size={size}"),
            *map(str, files),
            accept=(*range(128), _NOT_TEXT),
        )
    if merged.status == _NOT_TEXT:
        return None
    return Conflict(path, main.blob, *find_clashes(merged.output, contents[0], contents[2], size))
