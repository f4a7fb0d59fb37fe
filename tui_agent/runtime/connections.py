"""Connecting to a model provider: trying one, and saving it for this run and later ones."""

from tui_agent.config.credentials import store_key
from tui_agent.config.editing import edited_toml
from tui_agent.config.sections.models import ModelSettings
from tui_agent.config.settings import Settings, user_settings_file
from tui_agent.providers.connecting import ProviderConnection, full_address, list_models, try_model
from tui_agent.providers.endpoints import (
    address_of,
    key_variables,
    open_provider,
    provider_settings,
)
from tui_agent.runtime.runtime import Runtime

__all__ = [
    "ProviderConnection",
    "address_of",
    "full_address",
    "key_variables",
    "list_models",
    "provider_settings",
    "save_connection",
    "try_model",
]


def save_connection(
    runtime: Runtime, connection: ProviderConnection, model: str, *, built_in: bool
) -> None:
    """`model` becomes the default. A built-in provider needs no table of its own."""
    import tomlkit

    if connection.key and not connection.variable:
        store_key(connection.address, connection.key)
    with edited_toml(user_settings_file()) as settings:
        settings["model"] = model
        if not built_in:
            providers = settings.setdefault("providers", tomlkit.table(is_super_table=True))
            table = providers.setdefault(connection.name, {})
            table.update(base_url=connection.address, protocol=connection.settings.protocol)
            if connection.variable:
                table["api_key_env"] = connection.variable
            else:
                table.pop("api_key_env", None)
    context = runtime.context
    context.settings = Settings.load(context.project, trusted=context.options.trust)
    context.models.configure(context.settings[ModelSettings])
    context.models.register(connection.name, open_provider(connection.endpoint()))
