"""The current theme as Rich styles."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from rich.style import Style
from textual.app import App
from textual.color import Color

# Each syntax role, and the theme's colour that it takes unless a `syntax-ROLE` variable is set.
# None takes `success` or `error`, which in a diff mean that a line was added or removed.
_SYNTAX = {
    "keyword": "text-accent",
    "string": "text-warning",
    "number": "text-secondary",
    "function": "text-primary",
    "type": "text-secondary",
}


class Palette:
    """A theme's colours as Rich styles.

    One object for each theme, so it can key a cache. Tints are empty in an ANSI theme.
    """

    def __init__(self, variables: Mapping[str, str]) -> None:
        def ink(name: str) -> Style:
            return Style(color=Color.parse(variables[name].split()[0]).rich_color)

        background, foreground = (
            Color.parse(variables["background"]),
            Color.parse(variables["foreground"]),
        )
        blends = background.ansi is None and foreground.ansi is None

        def tint(name: str, strength: float, fallback: Style | None = None) -> Style:
            if not blends:
                return fallback or Style()
            return Style(
                bgcolor=background.blend(Color.parse(variables[name]), strength).rich_color
            )

        def faded(strength: float) -> Style:
            return (
                Style(color=background.blend(foreground, strength).rich_color)
                if blends
                else Style(dim=True)
            )

        self.text = Style()
        self.bold = Style(bold=True)
        self.muted = faded(0.68)
        self.faint = faded(0.35)  # For rules and borders, not for words.
        self.primary = ink("text-primary")
        self.secondary = ink("text-secondary")
        self.accent = ink("text-accent")
        self.success = ink("text-success")
        self.warning = ink("text-warning")
        self.error = ink("text-error")
        self.shade = tint("foreground", 0.06)
        self.added = tint("success", 0.15)
        self.removed = tint("error", 0.15)
        self.added_word = tint("success", 0.36, Style(bold=True, underline=True))
        self.removed_word = tint("error", 0.36, Style(bold=True, underline=True))
        self.yours = tint("primary", 0.13)  # The two sides of a conflict.
        self.theirs = tint("warning", 0.13)
        self.cursor = tint("primary", 0.22, Style(reverse=True))
        self.selection = tint("primary", 0.4, Style(reverse=True))
        self.match = self.warning + Style(reverse=True)
        self.syntax = {
            role: ink(f"syntax-{role}" if f"syntax-{role}" in variables else default)
            for role, default in _SYNTAX.items()
        } | {"comment": self.muted + Style(italic=True)}


def palette_of(app: App[Any]) -> Palette:
    """Call it once for a paint, and not for each line."""
    return _palette(tuple(app.theme_variables.items()))


@lru_cache(16)
def _palette(variables: tuple[tuple[str, str], ...]) -> Palette:
    return Palette(dict(variables))
