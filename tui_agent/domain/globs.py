"""File patterns in .gitignore syntax, matched in a time that no number of wildcards can blow up."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_CHOICES = 256
_CHOICE = re.compile(r"\{([^{},]*+,[^{}]*+)\}")


def path_patterns(lines: Iterable[str], *, strict: bool = False) -> "GitIgnoreSpec":
    """Compile lines in .gitignore syntax.

    As in git, a backward range matches only its first character, and an invalid line matches
    nothing. With `strict`, both raise `ValueError` or `re.error`.
    """
    from pathspec import GitIgnoreSpec

    from tui_agent.domain.glob_pattern import GlobPattern, without_backward_ranges

    patterns = []
    for line in filter(None, lines):
        if strict:
            patterns.append(GlobPattern(line))
        else:
            with suppress(ValueError, re.error):
                patterns.append(GlobPattern(without_backward_ranges(line)))
    return GitIgnoreSpec(patterns, backend="simple")


def expand_choices(pattern: str) -> list[str]:
    """Expand braces, so that `*.{ts,tsx}` gives two patterns.

    Raises `ValueError` if there would be too many.
    """
    expanded, waiting = [], [pattern]
    while waiting:
        if choice := _CHOICE.search(text := waiting.pop()):
            head, tail = text[: choice.start()], text[choice.end() :]
            waiting += (head + each + tail for each in reversed(choice[1].split(",")))
        else:
            expanded.append(text)
        if len(expanded) + len(waiting) > MAX_CHOICES:
            raise ValueError(f"its braces give more than {MAX_CHOICES} choices")
    return expanded
