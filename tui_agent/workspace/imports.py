"""What would make a worktree's tests import the user's checkout. It reads, and runs nothing."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tui_agent.domain.access import Grant, Scope
from tui_agent.workspace.environment import command_environment

_PACKAGES = "lib/python3*/*-packages"
_EDITABLE_INSTALLS = ("*.pth", "*.egg-link", "_*editable*.py")
_LINKS = ("node_modules", "node_modules/*", "node_modules/@*/*")


def leads_to_checkout(worktree: Path, checkout: Path) -> list[Path]:
    """The editable installs of the worktree's Python, and its linked Node packages, that do."""
    named = re.compile(re.escape(os.fsencode(checkout)) + rb"""(?:[/'"\r\n]|$)""")
    found = []
    for folder in _package_folders(worktree, checkout):
        for file in (file for pattern in _EDITABLE_INSTALLS for file in folder.glob(pattern)):
            with suppress(OSError):
                text = file.read_bytes() if file.is_file() else b""
                found += [file] if named.search(text.replace(os.fsencode(worktree), b"")) else []
    for link in (link for pattern in _LINKS for link in worktree.glob(pattern)):
        target = Path(os.path.realpath(link))
        if target.is_relative_to(checkout) and not target.is_relative_to(worktree):
            found.append(link)
    return list(dict.fromkeys(found))


def _package_folders(worktree: Path, checkout: Path) -> Iterator[Path]:
    path = command_environment(Scope(worktree, worktree, isolated=True), Grant(), checkout)["PATH"]
    python = shutil.which("python3", path=path) or shutil.which("python", path=path)
    if python is None:
        return
    prefix = Path(python).parent.parent
    yield from prefix.glob(_PACKAGES)
    if not (prefix / "pyvenv.cfg").exists():
        for below in ("local", "versions/*", "installs/python/*"):  # Debian; pyenv; asdf and mise.
            yield from prefix.glob(f"{below}/{_PACKAGES}")
        yield from Path.home().glob(f".local/{_PACKAGES}")
        yield from Path.home().glob("Library/Python/*/lib/python/site-packages")
