"""Matching what the user typed against names and paths."""

import heapq
import re
from collections.abc import Sequence


def best_matches(query: str, texts: Sequence[str], limit: int) -> list[int]:
    """Indexes of the texts that hold each word's letters in order, the closest first."""
    words = query.lower().split()
    if not words:
        return list(range(min(limit, len(texts))))
    patterns = [_scattered(word) for word in words]
    ranked = []
    for index, text in enumerate(map(str.lower, texts)):
        if all(pattern.match(text) for pattern in patterns):
            ranked.append((sum(_distance(word, text) for word in words), len(text), index))
    return [index for *_, index in heapq.nsmallest(limit, ranked)]


def _scattered(word: str) -> re.Pattern[str]:
    """It never backtracks, so its time is linear in the text."""
    return re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, word)))


def _distance(word: str, text: str) -> int:
    name = text.split(" ", 1)[0].rpartition("/")[2]
    tests = (name == word, name.startswith(word), text.startswith(word), word in name, word in text)
    return tests.index(True) if any(tests) else 2 * len(tests)
