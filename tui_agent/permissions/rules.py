"""Permission rules in Claude Code's syntax: `Tool` or `Tool(pattern)`."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from tui_agent.domain.access import FILE_WRITING_TOOLS
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.globs import path_patterns

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Verdict = Literal["deny", "ask", "allow"]
STRICTEST_FIRST: tuple[Verdict, ...] = ("deny", "ask", "allow")

_RULE = re.compile(r"([\w*.-]+)\s*(?:\((.*)\))?", re.DOTALL)
_READING_TOOLS = ("read_file", "glob", "grep", "outline")
_FILE_TOOLS = _READING_TOOLS + FILE_WRITING_TOOLS
_FAMILIES = {
    member: name
    for name, members in {
        "read": _READING_TOOLS,
        "edit": ("write", "multiedit", *FILE_WRITING_TOOLS),
        "webfetch": ("web_fetch",),
        "websearch": ("web_search",),
        "subagent": ("task", "agent"),
    }.items()
    for member in members
}


def family(tool: str) -> str:
    """The name under which a tool's rules are kept. Tools with the same effect share one."""
    return _FAMILIES.get(tool.lower(), tool.lower())


def whole_tool_rule(tool: str) -> str:
    """The rule that covers every call of a tool, spelt as in the manual and in Claude Code."""
    return {"web_search": "WebSearch"}.get(tool, tool)


def split_rules(text: str) -> list[str]:
    """Split a flag's value at commas and spaces outside parentheses."""
    return re.findall(r"[^\s,(]+(?:\(.*?\)(?=[\s,]|$)|\(.*)?", text)


def below(path: str, folder: str) -> str | None:
    """`path` relative to `folder`, if it lies there. Pathlib is too slow for each search hit."""
    prefix = folder.rstrip("/") + "/"
    return path[len(prefix) :] if (path + "/").startswith(prefix) else None


class Rule(Struct, frozen=True, dict=True):
    """One permission rule.

    `source` says where it was written. `/x` starts at `base`, or else at the workspace.
    """

    text: str
    tool: str
    pattern: str | None
    source: str = ""
    base: Path | None = None

    @classmethod
    def parse(cls, text: str, source: str = "", base: Path | None = None) -> "Rule":
        match = _RULE.fullmatch(text.strip())
        where = f" in {source}" if source else ""
        problem = f"{text!r}{where} is no permission rule. Write it like Bash(git log *)."
        if match is None:
            raise ConfigError(problem)
        pattern = (match[2] or "").strip()
        whole = pattern in ("", "*")
        # A bare `delete_file` says nothing about the rest of its family.
        alone = whole and match[1].lower() in _FILE_TOOLS
        tool = match[1].lower() if alone else family(match[1])
        rule = cls(match[0], tool, None if whole else pattern, source, base)
        try:
            if rule.tool in ("read", "edit"):
                rule.matches_path("/", "/", "/")
        except (ValueError, re.error):
            raise ConfigError(problem) from None
        return rule

    def names(self, tool: str) -> bool:
        """Whether the rule is about this tool. `mcp__server` covers all of that server's tools."""
        name = family(tool)
        whole_server = self.tool.startswith("mcp__") and name.startswith(f"{self.tool}__")
        return whole_server or tool == self.tool or fnmatchcase(name, self.tool)

    def matches_command(self, command: str) -> bool:
        return self.pattern is None or any(_fits(command, runs) for runs in self._command_forms)

    def is_exactly(self, command: str) -> bool:
        return self.pattern is not None and self._command_forms == [[command]]

    def matches_host(self, host: str) -> bool:
        return fnmatchcase(host, (self.pattern or "*").removeprefix("domain:").strip().lower())

    def matches_path(self, path: str, workspace: str, cwd: str) -> bool:
        if self.pattern is None:
            return True
        bases, spec = self._path_form
        for base in bases or [workspace if self.pattern.startswith("/") else cwd]:
            relative = below(path, base)
            if relative is not None and spec.match_file(relative or "."):
                return True
        return False

    def tops(self, starts: Iterable[str]) -> list[str]:
        """Paths below which all its matches lie, when a relative pattern may start at `starts`."""
        written = re.sub(r"^[/~.]/", "", self.pattern or "")
        fixed = takewhile(lambda part: not re.search(r"[*?\[\\]", part), written.split("/"))
        inside = "/".join(fixed)
        return [
            os.path.normpath(f"{base}/{inside}").replace("//", "/")
            for base in self._path_form[0] or starts
        ]

    @cached_property
    def _command_forms(self) -> list[list[str]]:
        """The forms of the pattern, each as the fixed texts between its wildcards.

        `ls *` also has the form `ls`.
        """
        pattern = re.sub(r":\*$", " *", self.pattern or "")
        forms = [pattern, pattern[:-2]] if pattern.endswith(" *") else [pattern]
        return [[run.replace("\\*", "*") for run in re.split(r"(?<!\\)\*", form)] for form in forms]

    @cached_property
    def _path_form(self) -> tuple[set[str], "GitIgnoreSpec"]:
        pattern, base = self.pattern or "", None
        if pattern.startswith(("//", "~/", "./")):
            base, pattern = {"/": Path("/"), "~": Path.home()}.get(pattern[0]), pattern[1:]
        elif pattern.startswith("/"):
            base = self.base
        elif pattern.startswith(("#", "!")):
            pattern = "\\" + pattern
        bases = {str(base), os.path.realpath(base)} if base else set()
        return bases, path_patterns([pattern], strict=True)


def _fits(text: str, runs: list[str]) -> bool:
    if len(runs) == 1:
        return text == runs[0]
    position = len(runs[0])
    for run in runs[1:-1]:
        if (found := text.find(run, position)) < 0:
            return False
        position = found + len(run)
    return text.startswith(runs[0]) and text.endswith(runs[-1], position)


class RuleBook:
    def __init__(self) -> None:
        self._rules: dict[Verdict, list[Rule]] = {verdict: [] for verdict in STRICTEST_FIRST}
        self._by_tool: dict[tuple[Verdict, str], list[Rule]] = {}

    def __iter__(self) -> Iterator[tuple[Verdict, Rule]]:
        return ((verdict, rule) for verdict, rules in self._rules.items() for rule in rules)

    def add(self, verdict: Verdict, rules: Iterable[Rule]) -> None:
        self._rules[verdict] = list(dict.fromkeys([*self._rules[verdict], *rules]))
        self._by_tool = {}

    def drop(self, source: str) -> None:
        for verdict, rules in self._rules.items():
            self._rules[verdict] = [rule for rule in rules if rule.source != source]
        self._by_tool = {}

    def find(self, verdict: Verdict, tool: str, matches: Callable[[Rule], bool]) -> Rule | None:
        by_tool = self._by_tool  # This may run in a thread, while a change replaces the cache.
        if (verdict, tool) not in by_tool:
            by_tool[verdict, tool] = [each for each in self._rules[verdict] if each.names(tool)]
        return next(filter(matches, by_tool[verdict, tool]), None)
