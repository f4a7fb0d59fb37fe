"""Model keys: where they come from, and keeping them from other programs."""

import os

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


def child_environment() -> dict[str, str]:
    """The environment for any program that we start."""
    return {name: value for name, value in os.environ.items() if name not in SECRET_VARIABLES}
