"""Everything that a repository asks to run or allow, gathered for the one question of trust."""

from tui_agent.config.paths import Project
from tui_agent.config.settings import Settings
from tui_agent.config.trust import TrustRequest


def all_trust_requests(project: Project) -> list[TrustRequest]:
    """A feature that reads such things from the repository must be listed here."""
    # Imported late, because the UI imports this module before it draws its first frame.
    from tui_agent.features.core import imported_rules
    from tui_agent.features.hooks import install as hooks
    from tui_agent.features.instructions import install as instructions
    from tui_agent.features.language_servers import trust as language_servers
    from tui_agent.features.mcp import discovery as mcp
    from tui_agent.features.plugins import loading as plugins
    from tui_agent.features.skills import install as skills

    settings = Settings.load(project)
    requests = [
        *settings.trust_requests,
        *instructions.trust_requests(project),
        *mcp.trust_requests(project),
        *plugins.trust_requests(project),
        *imported_rules.trust_requests(project),
        *skills.trust_requests(project),
        *hooks.trust_requests(project),
        *language_servers.trust_requests(project, settings),
    ]
    return list(dict.fromkeys(requests))
