"""The permission policy: deny rules come first, then ask rules, allow rules and the mode."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from tui_agent.domain.access import (
    Consent,
    FetchUrl,
    Mode,
    Need,
    ReadPath,
    RunCommand,
    Scope,
    WritePath,
)
from tui_agent.permissions.decision import (
    Decision,
    by_rule,
    read_only_refusal,
    strictest,
    whole_tool,
)
from tui_agent.permissions.paths import PathJudge
from tui_agent.permissions.rules import STRICTEST_FIRST, Rule, RuleBook, Verdict, whole_tool_rule

__all__ = ["Decision", "Policy"]


class Policy:
    def __init__(self) -> None:
        self.rules = RuleBook()
        self.paths = PathJudge(self.rules)
        self.sandboxed = False
        # Given the rules of an "always" answer.
        self.remember: Callable[[Sequence[str]], None] = lambda rules: self.add("allow", rules)

    def add(
        self, verdict: Verdict, rules: Iterable[str], source: str = "", base: Path | None = None
    ) -> None:
        """Add rules with the given verdict.

        `source` is shown with each decision. A `/x` pattern starts at `base`.
        """
        self.rules.add(verdict, [Rule.parse(text, source, base) for text in rules])

    def open_for_reading(self, folder: Path) -> None:
        """Let agents read a folder outside their workspace without asking."""
        self.paths.readable.append(folder.resolve())

    def judge(self, tool: str, needs: Sequence[Need], scope: Scope, mode: Mode) -> Decision:
        decisions = [self._judge(tool, need, scope, mode) for need in needs]
        if ruled := by_rule(self.rules, ("deny", "ask"), tool, whole_tool):
            decisions.append(ruled)
        return strictest(decisions or [Decision("allow", "it changes nothing outside the session")])

    def lists_files(self, needs: Sequence[Need]) -> bool:
        """Whether `judge` may have to list the files that a command reaches, which is slow."""
        runs = any(isinstance(need, RunCommand) for need in needs)
        return runs and bool(self.paths.bans(writes=False) or self.paths.bans(writes=True))

    def may_read(self, path: Path, scope: Scope, mode: Mode = "default") -> bool:
        """Whether a search that was allowed may show this file."""
        return self.paths.objection(path, scope, mode, writes=False) is None

    def may_change_files(self, needs: Sequence[Need], scope: Scope) -> bool:
        """False only for a call that is known to change nothing."""
        from tui_agent.permissions.shell_judge import LineJudge

        reader = LineJudge(
            self.rules,
            self.paths,
            replace(scope, read_only=True),
            "plan",
            sandboxed=False,
            sweeps=False,
        )
        return any(
            reader.judge(need).verdict == "deny" if isinstance(need, RunCommand) else _changes(need)
            for need in needs
        )

    def _judge_path(
        self, tool: str, need: ReadPath | WritePath, scope: Scope, mode: Mode
    ) -> Decision:
        writes = isinstance(need, WritePath)
        decision = self.paths.judge(need.path, scope, mode, writes=writes)
        permit = decision.verdict == "ask" and by_rule(self.rules, ("allow",), tool, whole_tool)
        if permit:
            return self.paths.objection(need.path, scope, mode, writes=writes) or permit
        return decision

    def _judge(self, tool: str, need: Need, scope: Scope, mode: Mode) -> Decision:
        from tui_agent.permissions.shell_judge import LineJudge

        changes = _changes(need)
        if changes and (scope.read_only or mode == "plan"):
            return read_only_refusal(scope.read_only)
        match need:
            case ReadPath() | WritePath():
                return self._judge_path(tool, need, scope, mode)
            case RunCommand():
                return LineJudge(self.rules, self.paths, scope, mode, self.sandboxed).judge(need)
            case FetchUrl():
                host = (urlsplit(need.url).hostname or "").rstrip(".")
                ruled = by_rule(
                    self.rules, STRICTEST_FIRST, "WebFetch", lambda r: r.matches_host(host)
                )
                asking = Decision("ask", f"it contacts {host}", (f"WebFetch(domain:{host})",))
            case Consent():
                ruled = by_rule(self.rules, STRICTEST_FIRST, tool, whole_tool)
                asking = Decision("ask", need.reason, (whole_tool_rule(tool),))
        return ruled or (Decision("allow", "the mode is bypass") if mode == "bypass" else asking)


def _changes(need: Need) -> bool:
    return isinstance(need, WritePath) or (isinstance(need, Consent) and not need.in_plan_mode)
