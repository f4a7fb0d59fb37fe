"""Skills and custom commands. Both are named prompts; only a skill is offered to the model."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tui_agent.compat.claude_plugins import ClaudePlugin, enabled_plugins
from tui_agent.compat.locations import (
    ConfigLocation,
    PluginFolder,
    entries,
    find_locations,
    is_claudes,
    markdown_under,
    read_markdown,
    words,
)
from tui_agent.compat.opencode_config import file_of, inline, is_inline, read_inline
from tui_agent.config.front_matter import Document
from tui_agent.config.lenient import lookup
from tui_agent.config.paths import Project
from tui_agent.config.resources import bundled
from tui_agent.config.sources import LoadedFiles
from tui_agent.config.trust import TrustRequest
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.text import one_line
from tui_agent.permissions.rules import Rule

MAX_DESCRIPTION = 1024
MAX_INDEX = 16_000
_MAX_NAME = 129  # A plugin's name, a colon and the skill's own.
_SKILLS = (
    "skills",
    ".tui-agent/skills",
    ".agents/skills",
    ".claude/skills",
    ".codex/skills",
    ".opencode/skills",
    ".opencode/skill",
)
_USER_SKILLS = (
    "skills",
    "~/.agents/skills",
    "~/.claude/skills",
    "~/.codex/skills",
    "~/.config/opencode/skills",
    "~/.config/opencode/skill",
)
_COMMANDS = (".tui-agent/commands", ".claude/commands", ".opencode/commands", ".opencode/command")
_USER_COMMANDS = (
    "commands",
    "~/.claude/commands",
    "~/.config/opencode/commands",
    "~/.config/opencode/command",
    "~/.codex/prompts",
)


class Skill(Struct, frozen=True):
    """A skill or a custom command.

    `first_argument` is the number that its author's tool gives the first word after its name.
    """

    name: str
    description: str
    document: Document
    own: bool
    is_skill: bool
    first_argument: int
    allowed_tools: tuple[str, ...]
    plugin: PluginFolder | None = None

    @property
    def kind(self) -> str:
        return "skill" if self.is_skill else "command"

    @property
    def for_model(self) -> bool:
        return self.is_skill and not self.document.flag("disable-model-invocation")

    @property
    def for_user(self) -> bool:
        return self.document.flag("user-invocable", default=True)

    @property
    def delegate(self) -> str:
        """The agent that its author wants to do it, if that is not the one in the conversation."""
        document = self.document
        forked = document.text("context").lower() == "fork" or document.flag("subtask")
        if self.is_skill and not forked:  # There, `agent` only says who takes a fork.
            return ""
        return document.text("agent") or ("general" if forked else "")

    def trust_request(self, project: Project) -> TrustRequest:
        text = f"allow {', '.join(self.allowed_tools)} while /{self.name} runs"
        return TrustRequest.of(project, self.document.path, text)


class SkillLoader:
    """Finds the skills and commands of the project, the user and Claude Code's plugins."""

    def __init__(self, project: Project, sources: LoadedFiles) -> None:
        self._project, self._sources = project, sources
        self._read: dict[Path, tuple[tuple[int, int], Skill | None]] = {}

    def scan(self) -> dict[str, Skill]:
        """Project over user over built-in, and a skill over a command. Only changes are read."""
        found: dict[str, Skill] = {}
        for file, name, is_skill in self._files():
            if skill := self._load(file, name, is_skill):
                winner = found.setdefault(skill.name, skill)
                if winner is skill:
                    self._sources.loaded(skill.kind, file.path, f"/{skill.name}")
                else:
                    reason = f"{winner.document.path} has the same name"
                    self._sources.skipped(skill.kind, file.path, reason, quietly=True)
        return found

    def trust_requests(self) -> list[TrustRequest]:
        local = (self._load(*found) for found in self._files() if not found[0].own)
        return [
            skill.trust_request(self._project) for skill in local if skill and skill.allowed_tools
        ]

    @cached_property
    def _plugins(self) -> list[ClaudePlugin]:
        return enabled_plugins(self._project, self._sources)

    def _files(self) -> Iterator[tuple[ConfigLocation, str, bool]]:
        skills = find_locations(self._project, local=_SKILLS, user=_USER_SKILLS)
        skills.append(ConfigLocation(bundled("skills"), True))
        for place in skills:
            for path in _skill_files(place.path):
                yield ConfigLocation(path, place.own), path.parent.name, True
        for place in find_locations(self._project, local=_COMMANDS, user=_USER_COMMANDS):
            for path in markdown_under(place.path):
                name = ":".join(path.relative_to(place.path).with_suffix("").parts)
                if path.stem.lower() != "readme":
                    yield ConfigLocation(path, place.own), name, False
        yield from ((entry, name, False) for entry, name in inline(self._project, "command"))
        for plugin in self._plugins:
            for place in plugin.locations("skills"):
                alone = entries(place.path).get("skill.md")
                for path in [place.path / alone] if alone else _skill_files(place.path):
                    yield replace(place, path=path), path.parent.name, True
            for file, name in plugin.markdown_files("commands"):
                if file.path.stem.lower() != "readme":
                    yield file, name, False

    def _load(self, file: ConfigLocation, name: str, is_skill: bool) -> Skill | None:
        path = file.path
        try:
            status = file_of(path).stat()
            version = (status.st_mtime_ns, status.st_size)
        except OSError:
            version = (0, 0)
        if path not in self._read or self._read[path][0] != version:
            skill = None
            with self._sources.reading("skill" if is_skill else "command", path):
                document = (
                    read_inline(file, self._project)
                    if is_inline(path)
                    else read_markdown(path, file.plugin)
                )
                skill = _parse(document, file, name, is_skill, self._sources)
                if lookup(document.fields, "hooks"):
                    self._sources.warn(path, "Its hooks are not run. Move them to settings.json.")
            self._read[path] = version, skill
        return self._read[path][1]


def skill_index(skills: dict[str, Skill]) -> dict[str, str]:
    """A line for each skill, by its opening. With too many, the descriptions are cut alike."""
    offered = [skill for skill in skills.values() if skill.for_model]
    crowded = sum(len(skill.description) for skill in offered) > MAX_INDEX
    width = next((w for w in (400, 200, 100) if w * len(offered) <= MAX_INDEX), 50)
    limit = width if crowded else MAX_DESCRIPTION
    return {f"- {s.name}: ": f"- {s.name}: {one_line(s.description, limit)}" for s in offered}


def _skill_files(folder: Path, levels: int = 2) -> Iterator[Path]:
    """Skills may be sorted into folders one level deep."""
    for _, name in sorted(entries(folder).items()):
        if name.startswith(".") or name == "node_modules":
            continue
        if file := entries(folder / name).get("skill.md"):
            yield folder / name / file
        elif levels > 1:
            yield from _skill_files(folder / name, levels - 1)


def _parse(
    document: Document, file: ConfigLocation, name: str, is_skill: bool, sources: LoadedFiles
) -> Skill:
    if not (document.body or document.text("description")):
        raise ConfigError("It is empty.")
    name = file.prefixed((document.text("name") if is_skill else "") or name)
    opening = document.body.lstrip("# \n").partition("\n\n")[0]
    description = f"{document.text('description') or opening} {document.text('when_to_use')}"
    return Skill(
        re.sub(r"[^\w:.]+", "-", name.lower()).strip("-")[:_MAX_NAME] or "unnamed",
        one_line(description, MAX_DESCRIPTION),
        document,
        file.own,
        is_skill,
        first_argument=0 if is_skill or file.plugin or is_claudes(file.path) else 1,
        allowed_tools=tuple(_allowed_tools(document, file.plugin, sources)),
        plugin=file.plugin,
    )


def _allowed_tools(
    document: Document, plugin: PluginFolder | None, sources: LoadedFiles
) -> Iterator[str]:
    for text in words(lookup(document.fields, "allowed-tools", "")):
        try:
            yield Rule.parse(plugin.expand(text) if plugin else text).text
        except ConfigError:
            sources.warn(document.path, f"{text!r} is no permission rule, so it allows nothing.")
