"""One pattern in .gitignore syntax. It is apart from `globs`, since pathspec is slow to import."""

import re
from typing import Any

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

# What pathspec makes of `*`, of a leading `**/`, and of `/**` elsewhere.
_STAR, _FIRST_FOLDERS, _FOLDERS = "[^/]*", "^(?:.+/)?", "(?:/.+)?"
_ESCAPE_OR_SET = re.compile(r"\\.|\[(\^?+.[^\]]*)\]", re.DOTALL)
# Python warns of these in a set, as they may become operators. pathspec leaves them unescaped.
_RESERVED_IN_SET = re.compile(r"[\[&~|]|(?<=[^^]-)-")
_ESCAPE_OR_GLOB_SET = re.compile(r"\\.|(\[[!^]?+)(.[^\]]*)\]")
_RANGE = re.compile(r"(.)-(.)")


class GlobPattern(GitIgnoreSpecPattern):
    """A .gitignore pattern whose regular expression cannot backtrack without bound.

    The earliest match for the text between two wildcards is as good as any later one, so each
    wildcard but the last becomes an atomic group.
    """

    __slots__ = ()

    @classmethod
    def pattern_to_regex(cls, pattern: Any) -> tuple[Any, bool | None]:
        regex, include = super().pattern_to_regex(pattern)
        if regex is None or _FOLDERS not in regex:
            return regex, include
        first, *middle, last = regex.split(_FOLDERS)
        if first.startswith(_FIRST_FOLDERS):
            first = f"^(?>(?:[^/]+/)*?{first.removeprefix(_FIRST_FOLDERS)}(?=/))"
        settled = "".join(f"(?>(?:/[^/]+)*?{part}(?=/))" for part in middle)
        return first + settled + _FOLDERS + last, include

    @staticmethod
    def _translate_segment_glob(pattern: str, range_error: Any) -> str:
        regex = GitIgnoreSpecPattern._translate_segment_glob(pattern, range_error)
        regex = _ESCAPE_OR_SET.sub(_escaped_set, regex)
        if _STAR not in regex:
            return regex
        first, *middle, last = regex.split(_STAR)
        return first + "".join(f"(?>{_STAR}?{part})" for part in middle) + _STAR + last


def without_backward_ranges(line: str) -> str:
    """The line with each range such as the `r-i` of `[user-id]` cut to its first character."""

    def rewrite(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        members = _RANGE.sub(lambda ends: ends[0] if ends[1] <= ends[2] else ends[1], found[2])
        return f"{found[1]}{members}]"

    return _ESCAPE_OR_GLOB_SET.sub(rewrite, line)


def _escaped_set(match: re.Match[str]) -> str:
    members = match[1]
    return "[" + _RESERVED_IN_SET.sub(r"\\\g<0>", members) + "]" if members else match[0]
