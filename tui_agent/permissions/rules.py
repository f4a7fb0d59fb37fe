"""Permission rules in Claude Code's syntax: `Tool` or `Tool(pattern)`."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pathspec import GitIgnoreSpec

from tui_agent.domain.errors import ConfigError

_RULE = re.compile(r"([\w*.-]+)(?:\((.*)\))?", re.DOTALL)
_FAMILIES = {
    "read": ("read", "read_file", "glob", "grep", "outline"),
    "edit": ("edit", "write", "edit_file", "write_file", "delete_file"),
    "webfetch": ("webfetch", "web_fetch"),
}


def family(tool: str) -> str:
    """Tools that do the same to the world share their rules."""
    name = tool.lower()
    return next((key for key, members in _FAMILIES.items() if name in members), name)


def split_rules(text: str) -> list[str]:
    """Split a flag's value at commas and spaces outside parentheses."""
    return re.findall(r"[^\s,(]+(?:\(.*?\)(?=[\s,]|$)|\(.*)?", text)


@dataclass(frozen=True)
class Rule:
    text: str
    tool: str
    pattern: str | None

    @classmethod
    def parse(cls, text: str) -> "Rule":
        match = _RULE.fullmatch(text.strip())
        if match is None:
            raise ConfigError(f"{text!r} is no permission rule. Write it like Bash(git log *).")
        return cls(text.strip(), family(match[1]), None if match[2] in (None, "*") else match[2])

    def names(self, tool: str) -> bool:
        return fnmatchcase(family(tool), self.tool)

    def matches_command(self, command: str) -> bool:
        if self.pattern is None:
            return True
        pattern = re.sub(r":\*$", " *", self.pattern)
        expression = ".*".join(map(re.escape, pattern.removesuffix(" *").split("*")))
        tail = "( .*)?" if pattern.endswith(" *") else ""
        return re.fullmatch(expression + tail, command, re.DOTALL) is not None

    def matches_path(self, path: Path, workspace: Path) -> bool:
        if self.pattern is None:
            return True
        base, pattern = workspace, self.pattern
        if pattern.startswith("//"):
            base, pattern = Path("/"), pattern[1:]
        elif pattern.startswith(("~/", "./")):
            base, pattern = Path.home() if pattern[0] == "~" else workspace, pattern[1:]
        spec = GitIgnoreSpec.from_lines([pattern])
        return path.is_relative_to(base) and spec.match_file(path.relative_to(base))
