"""The environment of an agent's commands."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from tui_agent.config.credentials import child_environment
from tui_agent.domain.access import Grant, Scope
from tui_agent.domain.redaction import SECRET_VARIABLE

_NO_PROMPTS = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "PIP_NO_INPUT": "1",
    "PYTHONUNBUFFERED": "1",
    "DEBIAN_FRONTEND": "noninteractive",
    "TERM": "dumb",
}
# They would lead a prompt to the user's terminal, or change what a judged line means.
_NEVER = ("GPG_TTY", "BASH_ENV", "CDPATH", "OLDPWD", "SHELLOPTS", "BASHOPTS", "GLOBIGNORE")
_ENVIRONMENTS = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
_SHARED_STATE = ("CARGO_TARGET_DIR", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def command_environment(
    scope: Scope,
    grant: Grant,
    checkout: Path,
    kept: Collection[str] = (),
    added: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """The variables named in `kept` pass as they are, unless they hold a model's key."""
    inherited = child_environment(added)
    env = {
        name: value
        for name, value in inherited.items()
        if name not in _NEVER and (grant.network or not SECRET_VARIABLE.search(name))
    }
    if scope.isolated:
        env = _for_worktree(env, str(checkout), str(scope.workspace)) | _unsigned_commits(env)
    passed = {name: inherited[name] for name in kept if name in inherited}
    return env | _NO_PROMPTS | passed | {"PWD": str(scope.cwd)}


def _unsigned_commits(env: dict[str, str]) -> dict[str, str]:
    """A child cannot reach the signing key, and only its files are merged."""
    count = env.get("GIT_CONFIG_COUNT", "")
    index = int(count) if count.isdecimal() else 0
    return {
        "GIT_CONFIG_COUNT": str(index + 1),
        f"GIT_CONFIG_KEY_{index}": "commit.gpgsign",
        f"GIT_CONFIG_VALUE_{index}": "false",
    }


def _for_worktree(env: dict[str, str], checkout: str, worktree: str) -> dict[str, str]:
    """Nothing inherited may lead a child's tests, or its installs, to the user's code."""
    if env.get("CONDA_DEFAULT_ENV") == "base":  # That one is the system's Python.
        env.pop("CONDA_PREFIX", None)
    active = [f"{env[name].rstrip('/')}/bin" for name in _ENVIRONMENTS if env.get(name)]
    env = {name: env[name] for name in env if name not in (*_ENVIRONMENTS, *_SHARED_STATE)}
    holds_home = Path.home().is_relative_to(checkout)

    def moved(entry: str) -> str:
        inside = not holds_home and f"{entry}/".startswith(f"{checkout}/")
        return worktree + entry[len(checkout) :] if inside else entry

    for name, value in env.items():
        if checkout in value:
            env[name] = os.pathsep.join(map(moved, value.split(os.pathsep)))
    path = [entry for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry not in active]
    return env | {"PATH": os.pathsep.join(dict.fromkeys([f"{worktree}/.venv/bin", *path]))}
