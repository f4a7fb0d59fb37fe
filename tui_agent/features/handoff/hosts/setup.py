"""Setting a host up, and taking our entries out again: all of its files change, or none."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Literal

from tui_agent.config.lenient import read_json
from tui_agent.config.paths import data_dir
from tui_agent.config.writing import write_atomically
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.features.handoff.hosts.catalogue import files_of, folder_of
from tui_agent.features.handoff.hosts.editing import (
    HostFileAction,
    HostFileEdit,
    edit_host_file,
    read,
)

_FOLDERS = "folders"


class Result(Data, frozen=True):
    """`files` are those that changed or, in a dry run, would."""

    host: str
    status: Literal["configured", "unchanged", "removed", "absent", "error"]
    files: tuple[str, ...] = ()
    error: str = ""


def is_installed(host: str) -> bool:
    return bool(shutil.which("code" if host == "vscode" else host))


def apply(action: HostFileAction, host: str, database: Path, *, dry_run: bool = False) -> Result:
    """Set a host up, repair it, or remove our entries from its files.

    A receipt records what was empty before set-up, since removal deletes what it empties.
    """
    receipt = data_dir() / "handoff" / f"{host}-receipt.json"
    try:
        files, notes = files_of(host, database), read_json(receipt)
        edits = [
            edit_host_file(file, action, notes.setdefault(str(file.path), {})) for file in files
        ]
        edits = [edit for edit in edits if edit.before != edit.after]
        folders = {file.path.parent for file in files} | {folder_of(host)}
        if host == "vscode":  # Set-up may also have to make the two folders above its own.
            folders.update(folder_of(host).parents[:2])
        if edits and not dry_run and action == "remove":
            _commit([*edits, HostFileEdit(receipt, read(receipt), None)])
            for folder in sorted(folders - {Path.home()}, reverse=True):
                if str(folder) not in notes.get(_FOLDERS, ()):
                    with suppress(OSError):
                        folder.rmdir()
        elif edits and not dry_run:
            notes.setdefault(_FOLDERS, [str(folder) for folder in folders if folder.exists()])
            _commit([HostFileEdit(receipt, read(receipt), json.dumps(notes).encode()), *edits])
    except (Refusal, OSError) as problem:
        return Result(host, "error", error=str(problem))
    if not edits:
        return Result(host, "absent" if action == "remove" else "unchanged")
    paths = tuple(str(edit.path) for edit in edits)
    return Result(host, "removed" if action == "remove" else "configured", paths)


def _commit(edits: list[HostFileEdit]) -> None:
    done: list[HostFileEdit] = []
    try:
        for edit in edits:
            if read(edit.path) != edit.before:
                raise Refusal(f"{edit.path} was changed just now by another program. Try again.")
            _put(edit.path, edit.after)
            done.append(edit)
    except BaseException:
        for edit in reversed(done):
            _put(edit.path, edit.before)
        raise


def _put(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, content, 0o600)
