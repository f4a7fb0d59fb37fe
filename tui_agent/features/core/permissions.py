"""The session's permission rules, and `/permissions`."""

from functools import partial

from tui_agent.config.sections.permissions import PermissionSettings
from tui_agent.domain.access import RunCommand
from tui_agent.domain.commands.slash import SlashOption, SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import code_span, one_line
from tui_agent.domain.typed_lines import split_first_word
from tui_agent.permissions.rules import STRICTEST_FIRST, split_rules
from tui_agent.permissions.saved import SOURCE, SavedRules
from tui_agent.session.context import SessionContext
from tui_agent.tools.gate import scope_of

# The `source` of the rules that come from these flags.
ALLOWED_TOOLS, DISALLOWED_TOOLS = "--allowedTools", "--disallowedTools"
_USAGE = "[allow|ask|deny|remove RULE] [check COMMAND]"


def add_permission_rules(session: SessionContext) -> None:
    runtime, policy = session.runtime, session.policy
    options, settings = runtime.options, runtime.settings[PermissionSettings]
    policy.paths.checkout = runtime.project.root
    policy.paths.added = options.added_folders
    policy.add("deny", split_rules(",".join(options.disallowed_tools)), DISALLOWED_TOOLS)
    policy.add("allow", split_rules(",".join(options.allowed_tools)), ALLOWED_TOOLS)
    for verdict in STRICTEST_FIRST:
        policy.add(verdict, getattr(settings, verdict), "config.toml")
    saved = SavedRules(runtime.project.data_dir / "permissions.toml", policy.rules)
    saved.load()
    policy.remember = partial(saved.add, "allow")
    run = _PermissionsCommand(session, saved).run
    session.slash.add("permissions", "Show, test or change the permission rules", run, _USAGE)


class _PermissionsCommand:
    def __init__(self, session: SessionContext, saved: SavedRules) -> None:
        self._state, self._policy, self._saved = session.state, session.policy, saved

    async def run(self, line: str) -> SlashReply:
        action, rest = split_first_word(line)
        if action in STRICTEST_FIRST and rest:
            self._saved.add(action, split_rules(rest))
        elif action == "check" and rest:
            return self._check(rest)
        elif action == "remove":
            return self._remove(rest)
        elif action:
            raise Refusal(f"Write /permissions {_USAGE}.")
        return self._listing()

    def _listing(self) -> SlashReply:
        sandbox = "on" if self._policy.sandboxed else "off"
        rules = [
            f"- {how} {code_span(one_line(rule.text, 200))}, {rule.source}"
            for how, rule in self._policy.rules
        ]
        heading = f"The mode is `{self._state.mode}`, and the sandbox is {sandbox}."
        parts = (heading, "\n".join(rules) or "There are no rules.", f"`/permissions {_USAGE}`")
        return SlashReply("\n\n".join(parts))

    def _check(self, command: str) -> SlashReply:
        scope = scope_of(self._state.root.spec)
        decision = self._policy.judge("bash", [RunCommand(command)], scope, self._state.mode)
        return SlashReply(f"**{decision.verdict}**: {code_span(one_line(decision.reason, 300))}")

    def _remove(self, text: str) -> SlashReply:
        if text:
            if not self._saved.remove(text):
                raise Refusal(f"{text} is not among the rules {SOURCE}. /permissions lists them.")
            return self._listing()
        options = tuple(
            SlashOption(rule.text, f"/permissions remove {rule.text}", verdict)
            for verdict, rule in self._policy.rules
            if rule.source == SOURCE
        )
        return SlashReply("" if options else f"No rules are {SOURCE}.", options)
