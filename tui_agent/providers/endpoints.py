"""From a provider's name to its address and key."""

import os
from collections.abc import Mapping
from urllib.parse import urlsplit

from tui_agent.config.sections.models import ProviderSettings
from tui_agent.domain.errors import ConfigError
from tui_agent.providers import anthropic_messages, openai_chat, openai_responses
from tui_agent.providers.transport import Endpoint

FORMATS = {
    "anthropic": anthropic_messages.FORMAT,
    "openai": openai_responses.FORMAT,
    "openai-chat": openai_chat.FORMAT,
}
_KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
}
# The SDKs insist on a key, and would otherwise send the hosted service's to a local server.
_NO_KEY = "no-key-needed"


def find_endpoint(name: str, configured: Mapping[str, ProviderSettings]) -> Endpoint:
    variables: tuple[str, ...]
    if settings := configured.get(name):
        wire, base_url = FORMATS[settings.protocol], settings.base_url
        variables = (settings.api_key_env,) if settings.api_key_env else ()
    elif name in FORMATS:
        wire = FORMATS[name]
        base_url = os.environ.get(f"{wire.sdk.upper()}_BASE_URL", "")
        variables = _KEY_VARIABLES[wire.sdk]
    else:
        known = ", ".join([*FORMATS, *configured])
        raise ConfigError(
            f"There is no provider {name!r}. Use one of {known}, "
            f"or add [providers.{name}] to config.toml."
        )
    _check_address(name, base_url)
    if not variables:
        return Endpoint(wire, base_url or None, f"api_key_env of [providers.{name}]", _NO_KEY)
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            return Endpoint(wire, base_url or None, variable, key)
    raise ConfigError(
        f"There is no key for {name}. Set {variables[0]}, "
        "or run `tui-agent demo` to look around without one."
    )


def model_from_keys() -> str:
    """The model to use when the user has a key and has named none."""
    defaults = {"anthropic": "anthropic/claude-sonnet-5-5", "openai": "openai/gpt-6.2-sol"}
    keyed = (sdk for sdk, names in _KEY_VARIABLES.items() if any(map(os.environ.get, names)))
    return defaults.get(next(keyed, ""), "")


def _check_address(name: str, address: str) -> None:
    try:
        parts = urlsplit(address)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if address and not valid:
        raise ConfigError(
            f"The address of {name}, {address!r}, is no URL. Write it like http://localhost:8080/v1."
        )
