"""What the command line, or an embedding program, decides for one run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from tui_agent.extensions.plugins.api import Plugin
    from tui_agent.providers.contract import Provider


@dataclass(frozen=True, kw_only=True)
class Options:
    """Unless `attended`, a call that would ask is denied at once."""

    cwd: Path = field(default_factory=Path.cwd)
    model: str = ""
    permission_mode: str = ""
    allowed_tools: tuple[str, ...] = ()
    disallowed_tools: tuple[str, ...] = ()
    sandbox: Literal["auto", "on", "off", ""] = ""
    trust: bool = False
    attended: bool = False
    max_turns: int | None = None
    max_budget_usd: float | None = None
    json_schema: Mapping[str, Any] | None = None
    verbose: bool = False
    debug: bool = False
    plugins: tuple[Callable[["Plugin"], object], ...] = ()
    providers: Mapping[str, "Provider"] = field(default_factory=dict)
