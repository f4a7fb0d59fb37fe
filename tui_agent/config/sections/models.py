"""The default model, other providers, and facts about models that we cannot look up."""

from typing import ClassVar, Literal

from msgspec import field

from tui_agent.config.sections import Section
from tui_agent.domain.base import Data

Protocol = Literal["anthropic", "openai", "openai-chat"]


class ProviderSettings(Data, frozen=True, forbid_unknown_fields=True):
    base_url: str = ""
    protocol: Protocol = "openai-chat"
    api_key_env: str = ""


class ModelFacts(Data, frozen=True, forbid_unknown_fields=True):
    """Prices are US dollars for a million tokens."""

    context_window: int | None = None
    max_output: int | None = None
    effort: str = ""
    input_price: float | None = None
    output_price: float | None = None
    cache_read_price: float | None = None
    cache_write_price: float | None = None


class ModelSettings(Section, frozen=True):
    harmless: ClassVar[frozenset[str]] = frozenset({"model"})

    model: str = ""
    providers: dict[str, ProviderSettings] = field(default_factory=dict)
    models: dict[str, ModelFacts] = field(default_factory=dict)
