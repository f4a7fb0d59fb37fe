"""What a snapshot cannot say about the moment it was taken: modes, and the files it left out."""

import asyncio
import json
import os
import re
import stat
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tui_agent.config.paths import data_dir
from tui_agent.domain.checkpoints import TreeChange
from tui_agent.domain.modes import Modes, mode_key
from tui_agent.domain.patches import SUBMODULE_MODE
from tui_agent.git.repository import Repository
from tui_agent.git.unseen_files import BlobChange, blob_changes
from tui_agent.git.working_files import file_mode, file_status, folders_above, is_at_or_below

MAX_UNSEEN_FILES = 10_000  # Past this many, a left-out folder is noted without its files.
_USUAL_MODE = 0o644
_FEW = 10
_GENERATED = re.compile(r"\.git|node_modules|\.venv|__pycache__|\.\w+_cache|\.tui-agent-.*\.tmp")
_CLOCK_TICK = 0.02  # A file's time can lag the clock by this much.


@dataclass(frozen=True)
class Inventory:
    """The modes and the left-out files at the moment of a snapshot.

    `unseen` has the inode, size and modification time of each file that was left out. `unlisted`
    names what was left out and not looked into. `file_modes` omits the usual mode. With `taken_at`
    alone, only a file's age can tell that it is not new.
    """

    taken_at: float
    unseen: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    unlisted: set[str] = field(default_factory=set)
    file_modes: dict[str, int] = field(default_factory=dict)
    folder_modes: dict[str, int] = field(default_factory=dict)

    def save(self, file: Path) -> None:
        file.parent.mkdir(exist_ok=True)
        # Unlike msgspec's, the standard JSON keeps file names that are not UTF-8.
        file.write_text(json.dumps(vars(self), default=list))

    @staticmethod
    def load(file: Path) -> "Inventory | None":
        try:
            return msgspec.convert(json.loads(file.read_bytes()), Inventory)
        except (OSError, ValueError, msgspec.ValidationError):
            return None

    def modes(self, root: Path, changes: Sequence[BlobChange]) -> Modes:
        """The modes before and after changes that lead from the inventory to the present files."""
        modes = Modes()
        for change in changes if self.folder_modes else ():
            before = self.file_modes.get(change.path, _USUAL_MODE)
            if change.old and before != (after := file_mode(root, change.path)):
                modes[mode_key(change.path)] = before, after
            for name in folders_above(change.path):
                modes[mode_key(name, folder=True)] = self.folder_modes.get(name), None
        return modes


async def take_inventory(repository: Repository, tree: str, taken_at: float) -> Inventory:
    """List the modes and left-out files for the snapshot `tree`, which was begun at `taken_at`."""
    seen = await _blobs(repository, tree)
    return await asyncio.to_thread(_walk, repository.root, seen, Inventory(taken_at))


async def not_shown_to_be_new(
    repository: Repository, inventory: Inventory, step: TreeChange, authored: Collection[str]
) -> set[str]:
    """The files of a step that may hold older bytes, of which its first snapshot has no copy.

    `authored` names the files that the agent is known to have written itself.
    """
    root, changes = repository.root, await blob_changes(repository, *step)
    written = {each.path: each for each in changes if each.new not in ("", each.old)}
    present = {path: status for path in written if (status := file_status(root, path))}
    if not present:
        return set()
    altered, deleted = await asyncio.to_thread(_losses, root, inventory)
    losses = altered + deleted
    inodes, sizes = {each[0] for each in losses}, {each[1] for each in losses}
    if deleted:  # One that was merely renamed is not lost.
        now = await take_inventory(repository, step[1], inventory.taken_at)
        found = {*now.unseen.values(), *map(_identity, present.values())}
        deleted = [each for each in deleted if each not in found]
    kept, doubtful = set(), set()
    for path, status in present.items():
        is_added, by_command = not written[path].old, path not in authored
        # After a clean build, an edited file would have some lost file's size by mere chance.
        same_size = status.st_size in sizes and (is_added or len(losses) <= _FEW)
        if path in inventory.unseen or is_at_or_below(path, inventory.unlisted):
            kept.add(path)  # It has come into view.
        elif by_command and status.st_ino in inodes and (is_added or _identity(status) in losses):
            kept.add(path)  # It was moved into view.
        elif _is_older(status, inventory.taken_at):
            doubtful.add(path)  # It was moved in from somewhere that we did not list.
        elif by_command and (same_size or (is_added and deleted)):
            doubtful.add(path)  # It may be a copy or an archive of what is lost.
    held = set((await _blobs(repository, step[0])).values()) if doubtful else set()
    return kept | {path for path in doubtful if written[path].new not in held}


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _is_older(status: os.stat_result, moment: float) -> bool:
    # Some file systems keep times only to the second, or to two.
    return status.st_mtime + (_CLOCK_TICK if status.st_mtime_ns % 10**9 else 2) < moment


def _losses(
    root: Path, inventory: Inventory
) -> tuple[list[tuple[int, int, int]], list[tuple[int, int, int]]]:
    """The left-out files that have been altered since, and those that are gone."""
    altered, deleted = [], []
    for path, identity in inventory.unseen.items():
        if identity[1]:  # An empty file has nothing to lose.
            try:
                if _identity(os.lstat(f"{root}/{path}")) != identity:
                    altered.append(identity)
            except OSError:
                deleted.append(identity)
    return altered, deleted


async def _blobs(repository: Repository, tree: str) -> dict[str, str]:
    rows = (row.partition("\t") for row in (await repository.git("ls-tree", "-rz", tree)).fields)
    return {path: head.split()[2] for head, _, path in rows if not head.startswith(SUBMODULE_MODE)}


def _walk(root: Path, seen: Collection[str], inventory: Inventory) -> Inventory:
    """Fill the inventory breadth first, so that one huge folder does not use up the limit."""
    parents = {path.rpartition("/")[0] for path in seen}
    visible = {"", *(name for parent in parents for name in folders_above(f"{parent}/"))}
    ours = os.path.relpath(data_dir(), root)
    waiting = deque([("", root.stat().st_mode)])
    while waiting:
        folder, mode = waiting.popleft()
        inventory.folder_modes[folder] = stat.S_IMODE(mode)
        for name, status in _listing(root / folder):
            path = f"{folder}/{name}" if folder else name
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_folder and path in visible:
                waiting.append((path, status.st_mode))
            elif path in seen:
                if stat.S_ISREG(status.st_mode) and stat.S_IMODE(status.st_mode) != _USUAL_MODE:
                    inventory.file_modes[path] = stat.S_IMODE(status.st_mode)
            elif _GENERATED.fullmatch(name) or path == ours:
                inventory.unlisted.add(path)
            elif folder not in visible and len(inventory.unseen) >= MAX_UNSEEN_FILES:
                inventory.unlisted.add(folder)
                break
            elif is_folder:
                waiting.append((path, status.st_mode))
            else:
                inventory.unseen[path] = _identity(status)
    return inventory


def _listing(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                yield entry.name, entry.stat(follow_symlinks=False)
