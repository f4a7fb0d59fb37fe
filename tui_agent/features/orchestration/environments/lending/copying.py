"""Copying lent files into a workspace, so that none of them leads back to the checkout."""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from tui_agent.domain.cancellation import uninterrupted
from tui_agent.domain.errors import Refusal

Rewrite = Callable[[str], str]
# On macOS, -c clones the files. GNU cp does that by itself where the file system can.
_COPY = "-ac" if sys.platform == "darwin" else "-a"
_NAMES_AT_ONCE = 500


async def copy_tree(source: Path, target: Path, omitted: Collection[str]) -> None:
    """Copy a folder with `cp`, which takes less than half of Python's time for many small files."""
    target.mkdir(parents=True)
    below: dict[str, list[str]] = {}
    for first, _, rest in (name.partition("/") for name in omitted):
        below.setdefault(first, []).append(rest)
    whole = [str(entry) for entry in source.iterdir() if entry.name not in below]
    for start in range(0, len(whole), _NAMES_AT_ONCE):
        await _cp([_COPY, *whole[start : start + _NAMES_AT_ONCE], str(target)])
    for name, inner in below.items():
        if "" not in inner:
            await copy_tree(source / name, target / name, inner)


async def link_tree(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    await _cp(["-al", str(source), str(target)])


def copy_file(source: Path, target: Path, rewrite: Rewrite | None = None) -> None:
    """Copy a file with its modification time, by which build tools tell what is out of date."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # It may be a hard link, or read-only.
    if rewrite:
        target.write_bytes(os.fsencode(rewrite(os.fsdecode(source.read_bytes()))))
        shutil.copystat(source, target)
    else:
        shutil.copy2(source, target)


def copy_link(source: Path, target: Path, checkout: Path, rewrite: Rewrite) -> None:
    """Copy a link. If it pointed into the checkout, the copy points into the workspace."""
    written = str(source.readlink())
    aim = os.path.normpath(source.parent / written)
    if not Path(aim).is_relative_to(checkout):
        aim = os.path.realpath(source)
    wanted = rewrite(aim)
    if not (target.is_symlink() and os.path.normpath(target.parent / written) == wanted):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        target.symlink_to(wanted)


async def _cp(arguments: Sequence[str]) -> None:
    copying = asyncio.to_thread(
        subprocess.run,
        [shutil.which("cp", path=os.defpath) or "cp", *arguments],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    if (copied := await uninterrupted(copying)).returncode:
        cause = copied.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise Refusal(f"The checkout's dependencies could not be copied. {cause}")
