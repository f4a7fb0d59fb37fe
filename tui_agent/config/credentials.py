"""Model keys: where they come from, and keeping them from other programs."""

import os
from collections.abc import Mapping
from pathlib import Path

from tui_agent.config.files import read_toml
from tui_agent.config.owner import OWNER_MARK, OWNER_VARIABLE
from tui_agent.config.paths import config_dir

SECRET_VARIABLES = {
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "TUI_AGENT_TOKEN",
}


def keep_secret(variable: str) -> None:
    """Add a configured provider's key to what no child process gets."""
    SECRET_VARIABLES.add(variable)


def child_environment(added: Mapping[str, str] | None = None) -> dict[str, str]:
    """The environment for any program that we start."""
    given = {**os.environ, **(added or {})}
    kept = {name: value for name, value in given.items() if name not in SECRET_VARIABLES}
    return kept | {OWNER_VARIABLE: OWNER_MARK}


def credentials_file() -> Path:
    return config_dir() / "credentials.toml"


def stored_key(address: str) -> str:
    """Keys are filed by address, so that no setting or variable can send one elsewhere."""
    return str(read_toml(credentials_file()).get(address.rstrip("/"), "")).strip()


def store_key(address: str, key: str) -> None:
    from tui_agent.config.editing import edited_toml

    with edited_toml(credentials_file(), private=True) as keys:
        keys[address.rstrip("/")] = key
