"""All the models that a runtime can reach, by `PROVIDER/ID`."""

import asyncio
import dataclasses
from collections.abc import Mapping

from msgspec.structs import replace

from tui_agent.config.credentials import keep_secret
from tui_agent.config.sections.models import ModelFacts, ModelSettings
from tui_agent.domain.errors import ConfigError
from tui_agent.providers import catalogue
from tui_agent.providers.contract import OnDelta, Provider, Reply, Request
from tui_agent.providers.endpoints import find_endpoint
from tui_agent.providers.transport import SdkProvider

ASSUMED_CONTEXT_WINDOW = 200_000


class Models:
    def __init__(self, settings: ModelSettings, providers: Mapping[str, Provider]) -> None:
        self._providers = dict(providers)
        self._windows: dict[str, int | None] = {}
        self._lookups: dict[str, asyncio.Task[None]] = {}
        self.configure(settings)

    def configure(self, settings: ModelSettings) -> None:
        self._settings = settings
        for provider in settings.providers.values():
            keep_secret(provider.api_key_env)

    def register(self, name: str, provider: Provider) -> None:
        self._providers[name] = provider

    def provider(self, model: str) -> Provider:
        """Raises `ConfigError`, with the remedy, unless the model can be asked."""
        if not model:
            raise ConfigError(
                "No model is set up. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or pass --model. "
                "`tui-agent demo` needs neither."
            )
        name, _, model_id = model.partition("/")
        if not model_id:
            raise ConfigError(f"Write the model as PROVIDER/ID, such as anthropic/{model}.")
        if name not in self._providers:
            self._providers[name] = SdkProvider(find_endpoint(name, self._settings.providers))
        return self._providers[name]

    def facts(self, model: str) -> ModelFacts:
        return self._settings.models.get(model, ModelFacts())

    def context_window(self, model: str) -> int:
        known = self.facts(model).context_window or self._windows.get(model)
        return known or ASSUMED_CONTEXT_WINDOW

    async def warm_up(self, model: str) -> None:
        """The table of prices goes on loading meanwhile: a request need not wait for it."""
        await self.provider(model).warm_up()
        if model not in self._lookups:
            self._lookups[model] = asyncio.create_task(self._look_up(model))

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        """One attempt, with the model's configured limits applied and its cost filled in."""
        facts = self.facts(request.model)
        await self.warm_up(request.model)
        request = dataclasses.replace(
            request,
            max_output=request.max_output or facts.max_output,
            effort=request.effort or facts.effort,
        )
        reply = await self.provider(request.model).complete(request, on_delta)
        await asyncio.shield(self._lookups[request.model])
        usage = replace(reply.usage, cost=catalogue.cost(request.model, reply.usage, facts))
        return dataclasses.replace(reply, usage=usage)

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.close()
        await asyncio.gather(*self._lookups.values())

    async def _look_up(self, model: str) -> None:
        window = await asyncio.to_thread(catalogue.context_window, model, self.facts(model))
        self._windows.setdefault(model, window)
