"""The `git` on a sandboxed command's PATH, which runs `git_check.py` before the real one."""

import hashlib
import os
import shlex
import sys
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from tui_agent.config.paths import data_dir
from tui_agent.domain.base import new_id
from tui_agent.process.sandbox.tool_folders import first_found

# These change no working file. Any other name may be an alias for a command that does.
_HARMLESS = (
    "add|blame|branch|cat-file|check-ignore|clone|commit|commit-tree|config|describe|diff|"
    "diff-files|diff-index|diff-tree|fetch|for-each-ref|grep|hash-object|init|log|ls-files|"
    "ls-remote|ls-tree|merge-base|push|remote|rev-list|rev-parse|show|show-ref|status|"
    "symbolic-ref|tag|update-index|update-ref|version|write-tree|--version"
)
_SCRIPT = """#!/bin/sh
may_change_workspace() {{
    while [ "$1" = -c ] && [ $# -gt 2 ]; do shift 2; done
    case $1 in
        {harmless}) return 1 ;;
        -*) return 0 ;;
    esac
    case $(pwd -P)/ in {workspace}/*) return 0 ;; esac
    [ -n "$GIT_DIR$GIT_WORK_TREE" ]
}}
if may_change_workspace "$@" && [ -x {python} ]; then
    exec {python} -I -S {check} {git} {protected} -- "$@"
fi
exec {git} "$@"
"""


def path_with_git_wrapper(search_path: str, workspace: Path, protected: Iterable[Path]) -> str:
    """Return a PATH that finds our `git` wrapper first.

    The wrapper lies in our data folder, which no sandboxed command can write.
    """
    git = first_found("git", search_path)
    if git is None or not os.access(git, os.X_OK):
        return search_path
    wrapper, content = _wrapper(data_dir(), git, os.path.realpath(workspace), tuple(protected))
    try:
        if not wrapper.exists():
            wrapper.parent.mkdir(parents=True, exist_ok=True)
            draft = wrapper.with_name(new_id())
            draft.write_bytes(content)
            draft.chmod(0o700)
            draft.replace(wrapper)
    except OSError:  # The command may be the very one that frees the disk.
        return search_path
    return f"{wrapper.parent}{os.pathsep}{search_path}"


@lru_cache(maxsize=16)
def _wrapper(
    data: Path, git: str, workspace: str, protected: tuple[Path, ...]
) -> tuple[Path, bytes]:
    """The wrapper's path and its content."""
    words = {
        "workspace": workspace,
        "python": sys.executable,
        "check": Path(__file__).with_name("git_check.py"),
        "git": Path(git).absolute(),
    }
    script = _SCRIPT.format(
        harmless=_HARMLESS,
        protected=shlex.join(map(str, protected)),
        **{name: shlex.quote(str(word)) for name, word in words.items()},
    )
    content = os.fsencode(script)
    return data / f"git-wrappers/{hashlib.sha256(content).hexdigest()[:16]}/git", content
