"""Deny, then ask, then allow, and then whatever the mode says."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tui_agent.domain.access import Consent, Mode, Need, ReadPath, RunCommand, Scope, WritePath
from tui_agent.permissions.rules import Rule
from tui_agent.permissions.shell import analyse

Verdict = Literal["deny", "ask", "allow"]
_STRICTEST_FIRST: tuple[Verdict, ...] = ("deny", "ask", "allow")


@dataclass(frozen=True)
class Decision:
    """`always` holds the rules that would allow this call from now on."""

    verdict: Verdict
    reason: str
    always: tuple[str, ...] = ()


class Policy:
    def __init__(self) -> None:
        self._rules: dict[Verdict, list[Rule]] = {verdict: [] for verdict in _STRICTEST_FIRST}

    def add(self, verdict: Verdict, rules: Iterable[str]) -> None:
        self._rules[verdict] += map(Rule.parse, rules)

    def judge(self, tool: str, needs: Sequence[Need], scope: Scope, mode: Mode) -> Decision:
        decisions = [part for need in needs for part in self._judge(tool, need, scope, mode)]
        if not needs:
            free = Decision("allow", "it changes nothing outside the session")
            decisions.append(self._decide(tool, _whole_tool, free, mode))
        strictest = min(decisions, key=lambda each: _STRICTEST_FIRST.index(each.verdict))
        always = (rule for each in decisions if each.verdict == "ask" for rule in each.always)
        return Decision(strictest.verdict, strictest.reason, tuple(dict.fromkeys(always)))

    def may_read(self, path: Path, scope: Scope) -> bool:
        return self.judge("Read", [ReadPath(path)], scope, "bypass").verdict == "allow"

    def _judge(self, tool: str, need: Need, scope: Scope, mode: Mode) -> list[Decision]:
        changes = not isinstance(need, ReadPath) and not getattr(need, "in_plan_mode", False)
        if changes and (scope.read_only or mode == "plan"):
            why = "this agent only reads" if scope.read_only else "plan mode changes nothing"
            return [Decision("deny", why)]
        match need:
            case ReadPath() | WritePath():
                return [self._judge_path(need, scope, mode)]
            case RunCommand():
                return self._judge_line(need.command, mode)
        reason = need.reason if isinstance(need, Consent) else "it uses the network"
        return [self._decide(tool, _whole_tool, Decision("ask", reason, (tool,)), mode)]

    def _judge_path(self, need: ReadPath | WritePath, scope: Scope, mode: Mode) -> Decision:
        target, writes = need.path.resolve(), isinstance(need, WritePath)
        tool, inside = "Edit" if writes else "Read", target.is_relative_to(scope.workspace)
        if writes and scope.isolated and not inside:
            return Decision("deny", "a child changes files only in its own worktree")
        if not inside:
            default = Decision("ask", "it lies outside the workspace", (f"{tool}(/{target})",))
        elif not writes or scope.isolated or mode == "accept-edits":
            default = Decision("allow", "it lies in the workspace")
        else:
            rule = f"Edit(./{target.relative_to(scope.workspace)})"
            default = Decision("ask", "it changes a file", (rule,))
        return self._decide(tool, lambda r: r.matches_path(target, scope.workspace), default, mode)

    def _judge_line(self, line: str, mode: Mode) -> list[Decision]:
        parsed = analyse(line)
        decisions = [self._judge_command(command, mode) for command in parsed.commands]
        if not parsed.understood or not decisions:
            unclear = Decision("ask", "the line uses shell syntax that rules cannot judge")
            decisions.append(self._decide("Bash", _whole_tool, unclear, mode))
        return decisions

    def _judge_command(self, command: str, mode: Mode) -> Decision:
        default = Decision("ask", "it runs a command", (f"Bash({command})",))
        return self._decide("Bash", lambda rule: rule.matches_command(command), default, mode)

    def _decide(
        self, tool: str, matches: Callable[[Rule], bool], default: Decision, mode: Mode
    ) -> Decision:
        for verdict in _STRICTEST_FIRST:
            for rule in self._rules[verdict]:
                if rule.names(tool) and matches(rule):
                    return Decision(verdict, f"the {verdict} rule {rule.text} matches")
        return Decision("allow", "the mode is bypass") if mode == "bypass" else default


def _whole_tool(rule: Rule) -> bool:
    return rule.pattern is None
