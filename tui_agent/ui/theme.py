"""Colours by what they mean. Style sheets see each as a variable: `$muted`, `$added-line`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

from tui_agent.config.files import read_toml
from tui_agent.config.resources import bundled


@dataclass(frozen=True, eq=False)
class Palette:
    """Rich styles for panes that draw their own lines. Add them: `added + added_line`."""

    name: str
    dark: bool
    colours: Mapping[str, str]
    # Text.
    foreground: Style
    muted: Style
    border: Style
    primary: Style
    accent: Style
    success: Style
    warning: Style
    error: Style
    added: Style
    removed: Style
    # Syntax.
    keyword: Style
    string: Style
    number: Style
    comment: Style
    function: Style
    type: Style
    # Backgrounds.
    background: Style
    surface: Style
    cursor: Style
    match: Style
    added_line: Style
    removed_line: Style
    added_word: Style
    removed_word: Style

    @classmethod
    def of(cls, name: str, dark: bool, colours: Mapping[str, str]) -> "Palette":
        styles = {role: _style(role, Color.parse(colours[role])) for role in ROLES}
        return cls(name, dark, colours, **styles)

    def textual_theme(self) -> Theme:
        colours = self.colours
        return Theme(
            name=self.name,
            dark=self.dark,
            primary=colours["primary"],
            accent=colours["accent"],
            success=colours["success"],
            warning=colours["warning"],
            error=colours["error"],
            foreground=colours["foreground"],
            background=colours["background"],
            surface=colours["surface"],
            panel=colours["surface"],
            variables={role.replace("_", "-"): value for role, value in colours.items()},
        )


ROLES = tuple(each.name for each in fields(Palette) if each.type is Style)
_BACKGROUNDS = ROLES[ROLES.index("background") :]


def _style(role: str, colour: Color) -> Style:
    if role in _BACKGROUNDS:
        return Style(bgcolor=colour.rich_color)
    return Style(color=colour.rich_color)


def load_palette(name: str = "dark") -> Palette:
    document = read_toml(bundled("themes") / f"{name}.toml")
    return Palette.of(name, document["dark"], document["colors"])
