"""A theme file as a Textual theme. Style sheets also get `$muted`, `$border` and `$cursor`."""

from pathlib import Path

from textual.color import Color, ColorParseError
from textual.theme import Theme

from tui_agent.domain.errors import ConfigError
from tui_agent.ui.theme_files import read_layers

_INKS = ("primary", "secondary", "accent", "success", "warning", "error")
_SYNTAX = tuple(f"syntax-{role}" for role in ("keyword", "string", "number", "function", "type"))
ROLES = ("background", "foreground", "muted", "border", *_INKS, *_SYNTAX)


def load_theme(name: str, *, customised: bool = True) -> Theme:
    """A colour that no file gives comes from `dark` or `light`, whichever suits the background."""
    given = _colours_of(name, customised)
    background = given.get("background")
    dark = background is None or background.ansi is not None or background.brightness < 0.5
    colours = _colours_of("dark" if dark else "light", customised=False) | given
    background, native = colours["background"], colours["background"].ansi is not None
    css = {role: colour.hex for role, colour in colours.items()}
    cursor = "ansi_default" if native else background.blend(colours["primary"], 0.22).hex
    variables = {f"text-{ink}": css[ink] for ink in _INKS} | {"cursor": cursor}
    variables |= {role: css[role] for role in ("muted", "border", *_SYNTAX) if role in css}
    if native:
        variables |= {"ansi-background": "ansi_default", "ansi-foreground": "ansi_default"}
    return Theme(
        name,
        css["primary"],
        css["secondary"],
        warning=css["warning"],
        error=css["error"],
        success=css["success"],
        accent=css["accent"],
        foreground=css["foreground"],
        background=css["background"],
        surface=css["background"],
        dark=dark,
        ansi=native,
        variables=variables,
    )


def _colours_of(name: str, customised: bool) -> dict[str, Color]:
    colours = {}
    for path, document in read_layers("theme", name, customised=customised):
        for heading, table in document.items():
            if heading not in ("colors", "colours") or not isinstance(table, dict):
                raise ConfigError(f"{path}: {heading} is unknown. Put colours under [colors].")
            for key, value in table.items():
                role = key.lower().replace("_", "-")
                if role not in ROLES:
                    raise ConfigError(f"{path}: {key} is unknown. Use: {', '.join(ROLES)}.")
                colours[role] = _parse(path, key, value)
    return colours


def _parse(path: Path, key: str, value: object) -> Color:
    try:
        return Color.parse(str(value).strip().lower())._replace(a=1.0)
    except (ColorParseError, ValueError):
        raise ConfigError(
            f'{path}: {key} is {value!r}, which is no colour. Write "#7fb0f5" or "ansi_blue".'
        ) from None
