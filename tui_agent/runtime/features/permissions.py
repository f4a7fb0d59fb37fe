"""The session's permission rules."""

from tui_agent.config.sections.permissions import PermissionSettings
from tui_agent.permissions.rules import split_rules
from tui_agent.runtime.wiring import Wiring


def install(wiring: Wiring) -> None:
    options, settings = wiring.host.options, wiring.host.settings[PermissionSettings]
    wiring.policy.add("deny", [*settings.deny, *split_rules(",".join(options.disallowed_tools))])
    wiring.policy.add("ask", settings.ask)
    wiring.policy.add("allow", [*settings.allow, *split_rules(",".join(options.allowed_tools))])
