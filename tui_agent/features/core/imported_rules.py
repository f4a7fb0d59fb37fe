"""Applying the permission rules and variables from other coding agents' settings."""

from tui_agent.compat import claude_settings
from tui_agent.compat.imported_rules import ImportedRules
from tui_agent.config.paths import Project
from tui_agent.config.sources import LoadedFiles
from tui_agent.config.trust import TrustRequest
from tui_agent.domain.messages import ToolCall
from tui_agent.domain.prefixed_names import SelectsByName, resolve_name
from tui_agent.permissions.decision import Decision, by_rule
from tui_agent.permissions.rules import Rule
from tui_agent.process.shell_launcher import ShellLauncher
from tui_agent.session.context import SessionContext
from tui_agent.tools.contract import Context
from tui_agent.tools.hooks import CallHooks

_NAMING_ARGUMENT = {"skill": "name", "subagent": "role"}


def add_imported_rules(session: SessionContext, launcher: ShellLauncher) -> CallHooks:
    runtime = session.runtime
    imported = ImportedRules.read(runtime.project, runtime.sources)
    for verdict, rule in imported.in_force(runtime.trust):
        session.policy.rules.add(verdict, [rule])
    launcher.variables.update(claude_settings.variables(runtime.project, runtime.trust))
    return _BansByName(session)


def trust_requests(project: Project) -> list[TrustRequest]:
    imported = ImportedRules.read(project, LoadedFiles())
    return imported.trust_requests + claude_settings.trust_requests(project)


class _BansByName(CallHooks):
    """Applies the rules that name one skill or role, like `Skill(deploy)` or `Task(reviewer)`."""

    def __init__(self, session: SessionContext) -> None:
        self._rules, self._toolbox = session.policy.rules, session.gate.toolbox

    async def decide(self, call: ToolCall, context: Context, decision: Decision) -> Decision:
        tool = self._toolbox[call.name] if call.name in _NAMING_ARGUMENT else None
        if tool is None or not isinstance(tool, SelectsByName):
            return decision
        written = getattr(tool.parse(call.input), _NAMING_ARGUMENT[call.name])
        known = await tool.known_names()
        name = resolve_name(written, known) or written

        def names_it(rule: Rule) -> bool:
            # A rule may leave the plugin's prefix out, or be `kit:*` for all of a plugin's.
            forms = (name, name.rpartition(":")[2], name.replace(":", " ", 1))
            return any(map(rule.matches_command, forms)) or (
                resolve_name(rule.pattern or "", known) == name
            )

        ruled = by_rule(self._rules, ("deny", "ask"), call.name, names_it)
        return ruled or decision
