"""Finding the files that this and other tools keep, whatever the case of their names."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tui_agent.config.front_matter import Document, read_document
from tui_agent.config.paths import Project, config_dir
from tui_agent.domain.errors import ConfigError

_MOST_LEVELS = 4
_MOVABLE = {
    "~/.config/": "XDG_CONFIG_HOME",
    "~/.claude/": "CLAUDE_CONFIG_DIR",
    "~/.codex/": "CODEX_HOME",
}
_MARKDOWN = (".md", ".markdown", ".mdc")


class PluginFolder(Struct, frozen=True):
    """Where a Claude Code plugin is installed, and where it keeps its data."""

    name: str
    root: Path
    data: Path

    @property
    def variables(self) -> dict[str, str]:
        return {"CLAUDE_PLUGIN_ROOT": str(self.root), "CLAUDE_PLUGIN_DATA": str(self.data)}

    def expand(self, text: str) -> str:
        for name, value in self.variables.items():
            text = text.replace(f"${{{name}}}", value)
        return text

    def path_of(self, written: str) -> Path:
        return self.root / self.expand(written)


class ConfigLocation(Struct, frozen=True):
    """A file or folder of settings. It is `own` unless it came with the repository.

    `folder` is the part of the repository that it was set up for, from its top.
    """

    path: Path
    own: bool
    folder: str = "."
    plugin: PluginFolder | None = None

    def prefixed(self, name: str) -> str:
        """The name that something defined here goes by: a plugin's has the plugin's in front."""
        return (
            f"{self.plugin.name}:{name.removeprefix(f'{self.plugin.name}:')}"
            if self.plugin
            else name
        )


def find_locations(
    project: Project, *, local: Sequence[str], user: Sequence[str]
) -> list[ConfigLocation]:
    """Find the settings files that exist, the nearest first.

    Names in `user` are under `~/`, or else in our configuration folder.
    """
    # Paths are built only for the few that exist: each turn asks about dozens.
    users = [
        ConfigLocation(Path(each), True) for each in map(_user_file, user) if os.path.lexists(each)
    ]
    shared = {place.path for place in users}  # Started in the home folder.
    root, cwd = project.root, project.cwd
    way = cwd.relative_to(root).parts if cwd.is_relative_to(root) else ()
    folders = ["/".join(way[:depth]) or "." for depth in range(len(way), -1, -1)]
    found = (
        ConfigLocation(root / folder / name, False, folder)
        for folder in folders
        for name in local
        if os.path.lexists(f"{root}/{folder}/{name}")
    )
    return [place for place in found if place.path not in shared] + users


def user_path(name: str) -> Path:
    return Path(_user_file(name))


def _user_file(name: str) -> str:
    for usual, variable in _MOVABLE.items():
        if f"{name}/".startswith(usual) and (moved := os.environ.get(variable)):
            return f"{moved}/{name[len(usual) :]}"
    expanded = os.path.expanduser(name)  # noqa: PTH111 - it never raises
    return expanded if expanded.startswith("/") else f"{config_dir()}/{expanded}"


def is_claudes(path: Path) -> bool:
    return ".claude" in path.parts or path.is_relative_to(user_path("~/.claude"))


def entries(folder: Path) -> dict[str, str]:
    """Map the lower-case name of each entry in a folder to its real name."""
    try:
        return {name.lower(): name for name in sorted(os.listdir(folder), reverse=True)}  # noqa: PTH208
    except OSError:
        return {}


def markdown_under(
    folder: Path, levels: int = _MOST_LEVELS, suffixes: tuple[str, ...] = (".md",)
) -> Iterator[Path]:
    for lower, name in sorted(entries(folder).items()):
        if name.startswith("."):
            continue
        if lower.endswith(suffixes):
            yield folder / name
        elif levels > 1:
            yield from markdown_under(folder / name, levels - 1, suffixes)


def read_markdown(path: Path, plugin: PluginFolder | None = None) -> Document:
    """Read a prompt and its front matter. A link must not pass off another kind of file as one."""
    if path.is_symlink() and not os.path.realpath(path).lower().endswith(_MARKDOWN):
        raise ConfigError(f"{path} is a link to a file that is not Markdown.")
    document = read_document(path)
    if plugin is None:
        return document
    return replace(document, body=plugin.expand(document.body))


def words(value: Any) -> list[str]:
    """Split tool names or rules that are written as a list, or with commas or spaces."""
    if isinstance(value, list):
        return [word for item in value for word in words(item)]
    if not isinstance(value, str):
        raise ConfigError(f"Expected a list of tools, not {value!r}.")
    return re.findall(r"""[^\s,;()\[\]"']+(?: ?\(.*?\)(?=[\s,\]"']|$)|\(.*)?""", value)
