"""Bedrock, Vertex, Foundry and Entra, where an SDK signs each request with the user's login."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, cast
from urllib.parse import urlsplit

from msgspec.structs import replace

from tui_agent.config.addresses import with_base_path, with_scheme
from tui_agent.config.sections.models import CloudName, ProviderSettings
from tui_agent.config.slow_imports import import_heavy
from tui_agent.domain.base import Data, Json
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.text import one_line
from tui_agent.providers.contract import ProviderError
from tui_agent.providers.sdk_transport import SdkProvider
from tui_agent.providers.transport import ProviderEndpoint, encode_body
from tui_agent.providers.wire import WireFormat


class Cloud(Data, frozen=True):
    """`module` is the library that signs in, and `extra` is our optional extra that brings it."""

    module: str
    extra: str
    address_variable: str
    key_variable: str
    login: str


_AZURE_LOGIN = "your Azure login (`az login`)"
CLOUDS = {
    "bedrock": Cloud(
        "boto3",
        "bedrock",
        "ANTHROPIC_BEDROCK_BASE_URL",
        "AWS_BEARER_TOKEN_BEDROCK",
        "your AWS login (AWS_PROFILE, or `aws sso login`)",
    ),
    "vertex": Cloud(
        "google.auth.transport.requests",
        "vertex",
        "ANTHROPIC_VERTEX_BASE_URL",
        "",
        "your Google login (`gcloud auth application-default login`)",
    ),
    "foundry": Cloud(
        "azure.identity",
        "azure",
        "ANTHROPIC_FOUNDRY_BASE_URL",
        "ANTHROPIC_FOUNDRY_API_KEY",
        _AZURE_LOGIN,
    ),
    "entra": Cloud("azure.identity", "azure", "AZURE_OPENAI_ENDPOINT", "", _AZURE_LOGIN),
}


def cloud_settings(
    name: str, configured: Mapping[str, ProviderSettings]
) -> ProviderSettings | None:
    """The complete settings of a provider on a cloud, or None for any other provider."""
    own = configured.get(name, ProviderSettings())
    if not own.cloud:
        if name not in CLOUDS or own.base_url:  # It may be a plain gateway with a cloud's name.
            return None
        own = replace(own, cloud=cast(CloudName, name))
    from_environment = os.environ.get(CLOUDS[own.cloud].address_variable, "").strip()
    address = own.base_url or with_scheme(from_environment)
    if own.cloud != "entra":
        return replace(own, base_url=address, protocol="anthropic")
    if not address:
        raise ConfigError(f"There is no address for {name}. Set AZURE_OPENAI_ENDPOINT.")
    protocol = own.protocol if name in configured else "openai"
    return replace(own, base_url=address, protocol=protocol)


def cloud_endpoint(wire: WireFormat, settings: ProviderSettings) -> ProviderEndpoint:
    """The endpoint, whose key is empty unless one takes the place of the login."""
    cloud, address = CLOUDS[settings.cloud], settings.base_url
    if settings.cloud == "entra" and not (parts := urlsplit(address)).path.strip("/"):
        address = parts._replace(path="/openai" if parts.query else "/openai/v1").geturl()
    elif settings.cloud == "entra" and settings.protocol == "openai":
        address = with_base_path(address, "/openai/v1")
    variable = settings.api_key_env or cloud.key_variable
    key = os.environ.get(variable, "").strip()
    source = variable if key else cloud.login
    return ProviderEndpoint(wire, address or None, source, key, settings=settings)


class CloudProvider(SdkProvider):
    def _new_client(self, **options: Any) -> Any:
        name, key = self._endpoint.settings.cloud, self._endpoint.key or None
        address = self._endpoint.base_url and self._endpoint.base_url.partition("?")[0]
        if name == "bedrock" or not key:  # Bedrock's streams need its library too.
            _require_library(name)
        try:
            match name:
                case "bedrock":
                    client = self._sdk.AsyncAnthropicBedrock
                    options |= {"api_key": key, "base_url": address}
                case "vertex":
                    client = self._sdk.AsyncAnthropicVertex
                    options |= {"access_token": key, "base_url": address, **_vertex_location()}
                case "foundry":
                    client = self._sdk.AsyncAnthropicFoundry
                    tokens = None if key else _entra_tokens("https://ai.azure.com/.default")
                    options |= {"api_key": key, "azure_ad_token_provider": tokens}
                    options["base_url"] = address and self._base_url
                case _:
                    client = self._sdk.AsyncOpenAI
                    scope = "https://cognitiveservices.azure.com/.default"
                    options |= {"api_key": key or _entra_tokens(scope), "base_url": self._base_url}
            made = client(**options)
        except ConfigError:
            raise
        except Exception as error:  # Each cloud's library has errors of its own.
            raise ConfigError(f"The settings for {name} are incomplete: {error}") from error
        self._base_url = str(made.base_url).rstrip("/")
        return made

    def _payload(self, body: Json) -> dict[str, Any]:
        """These clients move the model from the body to the path, so they need it as a dict."""
        return {"body": json.loads(encode_body(body))}

    async def _post(self, path: str, body: Json, headers: dict[str, str]) -> Any:
        try:
            return await super()._post(path, body, headers)
        except (self._sdk.APIError, ConfigError):
            raise
        except Exception as error:  # Each cloud's library has errors of its own.
            name = self._endpoint.settings.cloud
            reason = one_line(self._masked(str(error)), 500).rstrip(".")
            problem = f"Cannot sign in to {name}: {reason}. Check {self._endpoint.key_source}."
            raise ProviderError("auth", problem) from error

    async def list_models(self) -> list[str]:
        return []


def _require_library(name: str) -> None:
    cloud = CLOUDS[name]
    try:
        import_heavy(cloud.module)
    except ImportError as error:
        raise ConfigError(
            f"Signing in to {name} needs a library that is not installed ({error}). Install "
            f"tui-agent with its `{cloud.extra}` extra: `pip install '.[{cloud.extra}]'` in its "
            "checkout."
        ) from None


def _vertex_location() -> dict[str, str]:
    project = os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get(
        "GOOGLE_CLOUD_PROJECT"
    )
    if not project:
        raise ConfigError("There is no project for vertex. Set ANTHROPIC_VERTEX_PROJECT_ID.")
    return {"project_id": project, "region": os.environ.get("CLOUD_ML_REGION") or "global"}


def _entra_tokens(scope: str) -> Callable[[], Awaitable[str]]:
    """A source of tokens, each kept until it expires. Fetching one blocks, so a thread does it."""
    identity = import_heavy("azure.identity")
    fetch = identity.get_bearer_token_provider(identity.DefaultAzureCredential(), scope)
    return lambda: asyncio.to_thread(fetch)
