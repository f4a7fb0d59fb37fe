"""A theme file as a Textual theme. Style sheets also get `$muted`, `$border` and `$cursor`."""

from textual.color import Color
from textual.theme import Theme

from tui_agent.config.files import read_toml
from tui_agent.config.resources import bundled

_INKS = ("primary", "secondary", "accent", "success", "warning", "error")


def load_theme(name: str = "dark") -> Theme:
    document = read_toml(bundled("themes") / f"{name}.toml")
    colours = document["colors"]
    paper = Color.parse(colours["background"])
    variables = {f"text-{ink}": colours[ink] for ink in _INKS} | {
        "muted": colours["muted"],
        "border": colours["border"],
        "cursor": paper.blend(Color.parse(colours["primary"]), 0.22).hex,
    }
    return Theme(
        name,
        **{ink: colours[ink] for ink in _INKS},
        foreground=colours["foreground"],
        background=colours["background"],
        surface=colours["background"],
        dark=document["dark"],
        variables=variables,
    )
