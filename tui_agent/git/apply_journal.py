"""The project's journal of changes to the working files, and the recovery of interrupted ones.

Each change has a folder under `applies/`. The name of the plan in it is the change's state. Once
the plan is written, every step in either direction is a rename, so it is atomic, it can be
repeated after a crash, and going back needs no free disk.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct, field

from tui_agent.config.paths import Project
from tui_agent.domain.base import Data
from tui_agent.domain.cancellation import in_thread
from tui_agent.domain.modes import Modes
from tui_agent.files.locks import folder_lock
from tui_agent.git.working_files import (
    fingerprint,
    flush,
    folder_mode,
    folders_above,
    is_blocked,
)

FORWARD, BACKWARD, FINISHED, ROLLED_BACK = "forward", "backward", "finished", "rolled-back"
_ANNOUNCED = ".announced"


class Swap(Data, frozen=True):
    """One file of a change. `old` and `new` are fingerprints, and empty where it is absent.

    Its versions wait as `NUMBER.old` and `NUMBER.new` in a staging folder, which is in `stage`
    below the project's root, or in the journal if `stage` is None.
    """

    path: str
    number: int
    old: str
    new: str
    stage: str | None


class ApplyPlan(Struct, frozen=True):
    """The steps of one change, with the deletions first. `what` names it for the user."""

    session_id: str
    what: str
    swaps: list[Swap]
    modes: Modes = field(default_factory=dict)
    new_folders: dict[str, int | None] = field(default_factory=dict)  # With any mode to restore.
    prunable: list[str] = field(default_factory=list)  # Folders to remove if they end up empty.


class FileInTheWay(Exception):
    """The file of this name is not as the plan expects it."""


class JournalEntry:
    """One change. Its methods block, and their caller holds the lock on the checkout."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder

    @property
    def state(self) -> str:
        """The change's state, which is empty until the plan is written and files may change."""
        names = {name.removesuffix(_ANNOUNCED) for name in _names(self.folder)}
        return next(iter(names & {FORWARD, BACKWARD, FINISHED, ROLLED_BACK}), "")

    @property
    def announced(self) -> bool:
        return any(name.endswith(_ANNOUNCED) for name in _names(self.folder))

    @property
    def at_rest(self) -> bool:
        return self.state in (FINISHED, ROLLED_BACK) and not self.staging(None).exists()

    @cached_property
    def plan(self) -> ApplyPlan:
        # Unlike msgspec's, the standard JSON keeps file names that are not UTF-8.
        stored = self.folder / f"{self.state}{_ANNOUNCED * self.announced}"
        return msgspec.convert(json.loads(stored.read_bytes()), ApplyPlan)

    def has_plan(self) -> bool:
        """Whether the plan can be read. The entry's own process may have just removed it."""
        try:
            return bool(self.state and self.plan)
        except (OSError, ValueError, msgspec.ValidationError):
            return False

    def staging(self, stage: str | None) -> Path:
        if stage is None:
            return self.folder / "staged"
        return self.root / stage / f".tui-agent-{self.folder.name}.tmp"

    def make_staging(self, stages: Iterable[str]) -> None:
        """Note the staging folders outside the journal first, so that a crash leaves none."""
        if listed := sorted(stages):
            self._write("stages", listed)
        for stage in listed:
            self.staging(stage).mkdir(mode=0o700)
            (self.staging(stage) / ".gitignore").write_text("*\n")

    def begin(self, plan: ApplyPlan) -> None:
        self.plan = plan
        self._write(FORWARD, msgspec.to_builtins(plan))

    def go_forward(self) -> None:
        for swap in self.plan.swaps:
            if not self._is_swapped(swap):
                self._swap_in(swap)
        self._enter(FINISHED)

    def go_back(self) -> None:
        """Put the old files back, except those that were edited since they were swapped in."""
        if self.state != BACKWARD:
            self._enter(BACKWARD)
        for swap in self.plan.swaps:
            if swap.new:
                self._swap_out(swap)
        self._remove_if_empty(self.plan.new_folders)
        for swap in self.plan.swaps:
            if not swap.new:
                self._swap_out(swap)
        self._enter(ROLLED_BACK)

    def recover(self) -> None:
        if self.state == FORWARD:
            with suppress(FileInTheWay, OSError):
                if not any(map(self._was_taken_back, self.plan.swaps)):
                    self.go_forward()
        if self.state in (FORWARD, BACKWARD):
            self.go_back()
        self.tidy()

    def differing(self) -> list[str]:
        """The files that are no longer as they were before the change."""
        swaps = self.plan.swaps
        return sorted(each.path for each in swaps if fingerprint(self.root, each.path) != each.old)

    def tidy(self) -> None:
        """Remove the staged files of a change that has ended or has never begun."""
        if self.state == FINISHED and self.staging(None).exists():
            self._remove_if_empty(self.plan.prunable)
            for name, mode in self.plan.new_folders.items():
                if mode is not None and folder_mode(self.root, name) is not None:
                    with suppress(OSError):
                        (self.root / name).chmod(mode)
        listed = self.folder / "stages"
        for stage in (*(json.loads(listed.read_bytes()) if listed.exists() else ()), None):
            shutil.rmtree(self.staging(stage), ignore_errors=True)
        if not self.state:
            self.remove()

    def mark_announced(self) -> None:
        with suppress(OSError):
            (self.folder / self.state).rename(self.folder / f"{self.state}{_ANNOUNCED}")

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _staged(self, swap: Swap, version: str) -> Path:
        return self.staging(swap.stage) / f"{swap.number}.{version}"

    def _is_swapped(self, swap: Swap) -> bool:
        if swap.new:
            return not os.path.lexists(self._staged(swap, "new"))
        return os.path.lexists(self._staged(swap, "old"))

    def _was_taken_back(self, swap: Swap) -> bool:
        """Whether the user has restored the old file, or the staged one was lost."""
        return self._is_swapped(swap) and fingerprint(self.root, swap.path) == swap.old

    def _swap_in(self, swap: Swap) -> None:
        target, now = self.root / swap.path, fingerprint(self.root, swap.path)
        if now == swap.new:
            return
        if now != swap.old or (not now and is_blocked(self.root, swap.path)):
            raise FileInTheWay(swap.path)
        if not swap.new:
            target.rename(self._staged(swap, "old"))
            return
        if not now:
            self._make_folders(swap.path)
            if os.path.lexists(target):  # A folder, with nothing but folders left in it.
                target.rename(self._staged(swap, "folder"))
        self._staged(swap, "new").replace(target)

    def _swap_out(self, swap: Swap) -> None:
        target, old = self.root / swap.path, self._staged(swap, "old")
        if self._is_swapped(swap) and fingerprint(self.root, swap.path) == swap.new:
            if not swap.old:
                target.unlink()
            elif os.path.lexists(old) and not is_blocked(self.root, swap.path):
                target.parent.mkdir(parents=True, exist_ok=True)
                old.replace(target)
        if (folder := self._staged(swap, "folder")).exists() and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            folder.rename(target)

    def _make_folders(self, path: str) -> None:
        for name in folders_above(path):
            # The exact mode may forbid writing, so `tidy` sets it.
            mode = self.plan.new_folders.get(name)
            (self.root / name).mkdir(0o777 if mode is None else mode | 0o700, exist_ok=True)

    def _remove_if_empty(self, folders: Iterable[str]) -> None:
        """Remove the empty ones among these folders, except the current directory."""
        for name in sorted(folders, reverse=True):
            with suppress(OSError):
                if folder_mode(self.root, name) is not None and self.root / name != Path.cwd():
                    (self.root / name).rmdir()

    def _write(self, name: str, content: object) -> None:
        draft = self.folder / "draft"
        draft.write_text(json.dumps(content))
        flush(draft)
        draft.rename(self.folder / name)
        _flush_folders([self.folder, self.folder.parent])

    def _enter(self, state: str) -> None:
        """Move to a state, after flushing to the disk the work that this state claims."""
        parents = {name for swap in self.plan.swaps for name in folders_above(swap.path)}
        _flush_folders(self.root / name for name in ("", *parents))
        (self.folder / self.state).rename(self.folder / state)
        _flush_folders([self.folder])


def _names(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _flush_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):  # It may be gone, and some file systems cannot flush a folder.
            if folder.is_dir():
                flush(folder)


class ApplyJournal:
    """A project's changes. Each stays until the session that began it has recorded its end."""

    def __init__(self, project: Project, workspace_of: str = "") -> None:
        """With a session's id, it is the journal of that session's own workspace."""
        self._root, self._folder = project.root, project.data_dir / "applies"
        if workspace_of:
            self._root = project.session_workspace(workspace_of)
            self._folder = project.data_dir / "workspace-applies" / workspace_of

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def entry(self, apply_id: str) -> JournalEntry:
        return JournalEntry(self._root, self._folder / apply_id)

    def entries(self) -> list[JournalEntry]:
        return [self.entry(name) for name in _names(self._folder) if not name.startswith(".")]

    async def recover(self) -> list[str]:
        """Finish or roll back what a dead process left. Returns what could not be done."""
        if all(entry.at_rest for entry in self.entries()):
            return []
        async with folder_lock(self._root, fcntl.LOCK_EX):
            return await in_thread(self.recover_under_lock)

    def recover_under_lock(self) -> list[str]:
        problems = []
        for entry in self.entries():
            try:
                entry.recover()
            except (OSError, ValueError, msgspec.ValidationError) as error:
                problems.append(
                    f"An interrupted change to your files could not be rolled back: {error}. "
                    f"Mend that and open the project again. Its journal is in {entry.folder}."
                )
        return problems
