"""Looking at the working files by their names in a git tree, without following any link."""

import hashlib
import os
import stat
from collections.abc import Collection
from itertools import accumulate
from pathlib import Path


def folders_above(path: str) -> list[str]:
    """The folders that lead to a path, the outermost first."""
    return list(accumulate(path.split("/")[:-1], "{}/{}".format))


def is_at_or_below(path: str, others: Collection[str]) -> bool:
    return any(name in others for name in (*folders_above(path), path))


def status_of(path: str | Path) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def non_folder_above(root: Path, path: str) -> str | None:
    for folder in folders_above(path):
        if (status := status_of(f"{root}/{folder}")) and not stat.S_ISDIR(status.st_mode):
            return folder
    return None


def file_status(root: Path, path: str) -> os.stat_result | None:
    """The status of the file or link at this path. What lies behind a link does not count."""
    status = None if non_folder_above(root, path) else status_of(f"{root}/{path}")
    found = status and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode))
    return status if found else None


def file_mode(root: Path, path: str) -> int | None:
    """The permission bits of a regular file, or None for anything else."""
    status = file_status(root, path)
    return stat.S_IMODE(status.st_mode) if status and stat.S_ISREG(status.st_mode) else None


def folder_mode(root: Path, path: str) -> int | None:
    """The permission bits of a folder, or None for anything else."""
    status = None if non_folder_above(root, path) else status_of(f"{root}/{path}")
    return stat.S_IMODE(status.st_mode) if status and stat.S_ISDIR(status.st_mode) else None


def fingerprint(root: Path, path: str) -> str:
    """Text that differs whenever a file's bytes or mode do. It is empty if there is no file."""
    if not (status := file_status(root, path)):
        return ""
    if stat.S_ISLNK(status.st_mode):
        return f"link {(root / path).readlink()}"
    with (root / path).open("rb", buffering=0) as file:
        return f"{status.st_mode:o} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def is_blocked(root: Path, path: str, leaving: Collection[str] = ()) -> bool:
    """Whether a file could be put there only by removing something else that is not `leaving`."""
    if obstacle := non_folder_above(root, path):
        return obstacle not in leaving
    if not (status := status_of(f"{root}/{path}")) or file_status(root, path):
        return False
    if not stat.S_ISDIR(status.st_mode):
        return True
    inside = (f"{path}/{entry.name}" for entry in (root / path).iterdir())
    return any(
        name not in leaving if file_status(root, name) else is_blocked(root, name, leaving)
        for name in inside
    )


def flush(path: Path) -> None:
    """Write a file's bytes, or a folder's list of names, through to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
