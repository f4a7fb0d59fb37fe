"""Which keys run which action."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, cast

from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual.keys import REPLACED_KEYS, key_to_character

from tui_agent.ui.actions import ACTIONS, Action, in_scopes

_LABELS = {
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
}


class _NamedKey(NamedTuple):
    value: str


@lru_cache(maxsize=1024)
def canonical(key: str) -> str:
    """One spelling for each key: a printable key is its character, so `?` and `J`."""
    if len(key) == 1:
        return "space" if key == " " else key
    *modifiers, base = key.split("+")
    character = key_to_character(REPLACED_KEYS.get(base, base)) or ""
    if len(character) == 1 and unicodedata.category(character)[0] in "LNPS":
        base = character
    if modifiers == ["shift"] and len(base) == 1:
        return base.upper()
    return "+".join([*sorted(modifiers), base])


def restore_alt_digits() -> None:
    """Textual reads Alt+1 as `¡`, which a Mac's keyboard would have typed, and so on."""
    sequences = cast(dict[str, object], ANSI_SEQUENCES_KEYS)
    for digit in "1234567890":
        sequences[f"\x1b{digit}"] = (_NamedKey(f"alt+{digit}"),)


def key_label(key: str) -> str:
    *modifiers, base = key.split("+")
    base = base.upper() if base[1:].isdigit() else _LABELS.get(base, base)
    return "+".join([*modifiers, base])


@dataclass(frozen=True)
class Keymap:
    """`overrides` replaces the keys that actions were declared with."""

    name: str = "default"
    overrides: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def keys(self, name: str) -> tuple[str, ...]:
        declared = ACTIONS[name].keys if name in ACTIONS else ()
        return tuple(map(canonical, self.overrides.get(name, declared)))

    def label(self, name: str) -> str:
        """The action's first key as it is shown, or nothing."""
        return next(map(key_label, self.keys(name)), "")

    def bound(self, key: str, scopes: Iterable[str]) -> list[Action]:
        return [each for each in in_scopes(scopes) if key in self.keys(each.name)]
