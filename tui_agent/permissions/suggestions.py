"""Suggesting the narrowest rule that would allow a command the next time."""

import re

from tui_agent.permissions.command import ShellCommand
from tui_agent.permissions.programs import acts_through_options, changed_paths, is_interpreter

_NAME = re.compile(r"[A-Za-z][\w:.-]*")
# Their arguments only pick what to check or build.
_CHECKERS = frozenset(
    {"pytest", "mypy", "pyright", "tsc", "eslint", "jest", "vitest", "rspec", "unittest"}
)
# Their first argument says what they do.
_WITH_SUBCOMMANDS = frozenset(
    {"git", "npm", "pnpm", "yarn", "bun", "cargo", "go", "uv", "pip", "poetry", "make", "just"}
    | {"ruff", "dotnet", "mvn", "gradle", "gh"}
)
_ONE_LEVEL_MORE = frozenset({"run", "pip", "pr", "issue", "stash", "mod"})
_EVERY_USE_DIFFERS = frozenset(
    {"push", "reset", "clean", "checkout", "restore", "rebase", "config", "branch", "rm", "api"}
    | {"exec", "x", "dlx", "tool", "publish", "install", "i", "repo", "remote", "submodule"}
    # These run a command or a package that their arguments name.
    | {"bisect", "filter-branch", "difftool", "mergetool", "for-each-repo", "hook", "explore"}
    | {"workspace", "workspaces", "create", "init", "shell", "env", "eval", "repl", "extension"}
    | {"recursive", "codespace", "alias", "npx"}
)


def exact_rule(text: str) -> str:
    escaped = text.strip().replace("*", "\\*")
    return f"Bash({escaped})"


def command_rule(command: ShellCommand, line: str, *, fed: bool) -> str | None:
    """A rule for the command, or else for its whole line. None if either would be too wide.

    A command's own text does not say what it does if it is `fed` input, or if bash works out some
    of its words.
    """
    texts = [word.text for word in command.words]
    length = _prefix_length(texts)
    prefix = [*command.variables, *(word.written for word in command.words[:length])]
    if length and "*" not in "".join(prefix) and not acts_through_options(command.program, texts):
        return f"Bash({' '.join(prefix)} *)"
    computed = "$" in "".join(command.variables) or not all(word.known for word in command.words)
    if computed and line == command.written:
        return None  # The rule would also match in a line that sets the variables otherwise.
    only_stores = changed_paths(command.program, command.arguments) is not None
    return exact_rule(line if computed or (fed and not only_stores) else command.written)


def _prefix_length(texts: list[str]) -> int:
    """How many words say what the command does. Zero if they all matter."""
    program, second, third = [*texts, "", "", ""][:3]
    program = program.rpartition("/")[2]
    if program in _CHECKERS:
        return 1
    runs_module = re.fullmatch(r"python[\d.]*", program) and second == "-m"
    if runs_module or (program in ("uv", "poetry") and second == "run"):
        inner = _prefix_length(texts[2:])
        return inner and 2 + inner
    if program not in _WITH_SUBCOMMANDS or not _NAME.fullmatch(second):
        return 0
    if is_interpreter(second) or (second == "run" and is_interpreter(third)):
        return 0
    if second in _ONE_LEVEL_MORE:
        return 3 if _NAME.fullmatch(third) and third not in _EVERY_USE_DIFFERS else 0
    return 0 if second in _EVERY_USE_DIFFERS else 2
