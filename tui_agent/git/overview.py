"""A few short lines on the state of a checkout, for a model that has not looked at it yet."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress

from tui_agent.config.checkouts import is_checkout
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import cut, printable
from tui_agent.git.command import join_with_nul
from tui_agent.git.repository import Repository

# Counted in bytes as they are sent, since a name may need many for each character.
_LIST_BYTES = 220
_LONGEST_NAME = 60


async def branch_and_changes(repository: Repository) -> str:
    if not is_checkout(repository.root):
        return "This is not a git repository."
    try:
        status = await repository.git(
            "status", "--porcelain", "--branch", "--no-renames", "--no-ahead-behind", "-z"
        )
    except Refusal:  # Whatever needs git later will say what is wrong.
        return ""
    heading, *entries = status.fields
    branch = heading.removeprefix("## ").removeprefix("No commits yet on ").partition("...")[0]
    shown = "none (detached HEAD)" if branch == "HEAD (no branch)" else _names([branch])
    return f"Branch: {shown}. Uncommitted: {_names([entry[3:] for entry in entries])}."


async def top_folders(repository: Repository) -> str:
    """A line that names the top-level folders that are neither hidden nor ignored."""
    try:
        with os.scandir(repository.root) as entries:
            names = {each.name for each in entries if each.is_dir() and each.name[0] != "."}
    except OSError:
        return ""
    if names and is_checkout(repository.root):
        with suppress(Refusal):
            ignored = await repository.git(
                *("check-ignore", "--stdin", "-z"),
                stdin=join_with_nul(f"./{name}" for name in names),
                env={"GIT_LITERAL_PATHSPECS": "0"},  # This command refuses that setting.
                accept=(0, 1),
            )
            names -= {path.removeprefix("./") for path in ignored.fields}
    return f"Top folders: {_names(sorted(names))}."


def _names(names: Sequence[str]) -> str:
    """As many of the names as fit, quoted so that none can pass for a line of the prompt."""
    shown: list[str] = []
    for name in names:
        quoted = json.dumps(cut(printable(name), _LONGEST_NAME), ensure_ascii=False)
        if len(json.dumps(", ".join([*shown, quoted]))) > _LIST_BYTES:
            break
        shown.append(quoted)
    left = len(names) - len(shown)
    return ", ".join([*shown, f"{left:,} not shown"] if left else shown) or "none"
