"""Tells whether a folder is in a git checkout. A `.git` that git would not accept does not count.

Starting git costs more than a whole handoff hook, so an ordinary checkout is recognised by the same
signs that git looks for. Git is asked about everything else.
"""

import os
import re
from pathlib import Path

_HEAD = re.compile(rb"ref: refs/|[0-9a-f]{40}")
_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def is_checkout(folder: Path) -> bool:
    """Whether this folder is the top of a working tree."""
    return os.path.lexists(folder / ".git") and checkout_around(folder) == folder


def checkout_around(folder: Path) -> Path | None:
    """The top of the working tree that holds this folder, spelled as one of its parents."""
    tops = [above for above in (folder, *folder.parents) if os.path.lexists(above / ".git")]
    if not tops:
        return None
    existing = next(
        above for above in (folder, *folder.parents) if os.access(above, os.X_OK) and above.is_dir()
    )
    if _is_ordinary(tops[0], existing):
        return tops[0]
    found = _ask_git(existing)
    return next((top for top in tops if os.path.realpath(top) == found), None)


def _is_ordinary(top: Path, start: Path) -> bool:
    """Whether git is sure to accept it: no `safe.directory`, ceiling or mount point applies."""
    if start != top and os.environ.get("GIT_CEILING_DIRECTORIES"):
        return False
    try:
        own = common = top / ".git"
        if own.is_file():
            link = _read(own)
            if not link.startswith(b"gitdir: "):
                return False
            own = common = top / os.fsdecode(link.removeprefix(b"gitdir: "))
        if (own / "commondir").is_file():
            common = own / os.fsdecode(_read(own / "commondir"))
        return (
            (own / "HEAD").is_file()
            and _HEAD.match(_read(own / "HEAD")) is not None
            and all((common / name).is_dir() for name in ("objects", "refs"))
            and all(path.stat().st_uid == os.geteuid() for path in (top, top / ".git", own))
            and top.stat().st_dev == start.stat().st_dev
        )
    except (OSError, ValueError):
        return False


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096).rstrip(b"\r\n")


def _ask_git(folder: Path) -> str:
    import subprocess

    env = {name: value for name, value in os.environ.items() if name not in _LOCATION}
    command = ("git", "rev-parse", "--show-toplevel")
    try:
        asked = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(asked.stdout.removesuffix(b"\n"))
