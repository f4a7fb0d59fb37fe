"""Preparing text for the search index, and parsing the user's search queries."""

import re
import unicodedata
from itertools import pairwise

from tui_agent.domain.base import Data
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.text import encodable

MAX_QUERY = 500
_SHORTEST_PREFIX = 3  # A shorter one starts so many words that it is slow and says little.
_BREAK, _TAIL = "\u200b", "\x1f"
# Thai, kana, Han and Hangul set no spaces between words, so each character counts as one.
# It is slow to compile, so that is left until some text needs it.
_UNSPACED = (
    "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]"
)
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))(?=([A-Za-z0-9]{2,40}))")
_WORD = re.compile(r"[^\W_]+")
_GAP = re.compile(r"\s")
_TERM = re.compile(r'["“]([^"“”]+)["”]|(\S+)')
# The first mark stands alone, so that `re` can skip to it without trying each place.
_PUNCTUATION = re.compile(r"[^a-zA-Z0-9\s](?<![^\W_])(?:[^\w\s]|_)*")
_SIGN = "\ue000"  # For private use: FTS5 takes it for a letter, and no word starts with it.


def index_text(text: str) -> str:
    """The text, followed by the ends of its camelCase names, so that those are found too."""
    text = text.replace(_TAIL, " ").replace("\0", " ")
    humps = dict.fromkeys(found[0] + found[1] for found in _HUMP.finditer(text))
    return f"{_space_words(text)}{_TAIL}{' '.join(humps)}"


def punctuation_tokens(text: str) -> list[str]:
    """Words that stand for the text's punctuation, which FTS5 does not see.

    There is one for each pair of marks, and for each mark beyond ASCII. A single ASCII mark is so
    common that reading the latest messages finds it sooner.
    """
    runs = dict.fromkeys(_PUNCTUATION.findall(unicodedata.normalize("NFC", text)))
    pairs = (first + second for run in runs for first, second in pairwise(run))
    rare = (mark for run in runs if not run.isascii() for mark in run if not mark.isascii())
    return [_SIGN + encodable(each).encode().hex() for each in dict.fromkeys([*pairs, *rare])]


def original_text(words: str) -> str:
    return words.partition(_TAIL)[0].replace(_BREAK, "")


class SearchQuery(Data, frozen=True):
    """A parsed search query.

    Every term must occur. Words in double quotes are one term; nothing else is syntax.
    """

    terms: tuple[str, ...]

    @classmethod
    def of(cls, typed: str) -> "SearchQuery":
        if len(typed) > MAX_QUERY:
            raise ConfigError(f"A search may have up to {MAX_QUERY} characters. Use fewer words.")
        text = unicodedata.normalize("NFC", encodable(typed)).replace("\0", " ")
        terms = ((quoted or bare).strip() for quoted, bare in _TERM.findall(text))
        return cls(tuple(dict.fromkeys(filter(None, terms))))

    @property
    def match(self) -> str:
        """The FTS5 query for the words. It is empty if the terms are only punctuation."""
        phrases = []
        for term in map(_space_words, self.terms):
            if words := _WORD.findall(term):
                star = "*" if len(words[-1]) >= _SHORTEST_PREFIX else ""
                phrases.append('"{}"{}'.format(term.replace('"', " "), star))
        return " ".join(phrases)

    @property
    def exact_match(self) -> str:
        """The FTS5 query for messages that have the words and may have the punctuation too."""
        quoted = (f'"{sign}"' for sign in punctuation_tokens(" ".join(self.terms)))
        return " ".join([self.match, *quoted]).strip()

    @property
    def literals(self) -> list[str]:
        """LIKE patterns for the terms whose punctuation the index cannot check."""
        escaped = (re.sub(r"[\\%_]", r"\\\g<0>", t) for t in self.terms if _PUNCTUATION.search(t))
        return [f"%{_space_words(term)}%" for term in escaped]

    def places(self, text: str) -> list[tuple[int, int]]:
        """Where the terms stand in a text, or else their words, whatever the case and accents."""
        folded = _fold_case_and_accents(text)
        for needles in (self.terms, _WORD.findall(" ".join(self.terms))):
            pattern = "|".join(re.escape(_fold_case_and_accents(each)) for each in needles)
            if pattern and (spans := [found.span() for found in re.finditer(pattern, folded)]):
                return spans
        return []

    def is_in(self, text: str) -> bool:
        folded = _fold_case_and_accents(text)
        return all(_fold_case_and_accents(term) in folded for term in self.terms)

    def excerpt(self, text: str, before: int, length: int) -> str:
        found = next(iter(self.places(text)), (0, 0))[0]
        start = max(0, found - before)
        if start and (gap := _GAP.search(text, start - 1, found)):
            start = gap.end()
        end = start + length
        return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"


def _space_words(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(_UNSPACED, rf"{_BREAK}\g<0>{_BREAK}", unicodedata.normalize("NFC", text))


def _fold_case_and_accents(text: str) -> str:
    """The text without case or accents. Its length is unchanged, so positions carry over."""
    if text.isascii():
        return text.lower()
    bases = {ord(each): unicodedata.normalize("NFD", each.lower())[0] for each in set(text)}
    return text.translate({code: base for code, base in bases.items() if code < 0x2000})
