"""Permission rules from the settings of Claude Code, Codex and opencode."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from tui_agent.compat import claude_settings, opencode_config
from tui_agent.compat.codex_rules import prefix_rules
from tui_agent.compat.locations import ConfigLocation, find_locations
from tui_agent.compat.opencode_rules import last_one_wins, written_rules
from tui_agent.compat.settings_files import files_in
from tui_agent.config.files import read_text
from tui_agent.config.lenient import JSON_STRING, as_list, lookup, read_json, without_comments
from tui_agent.config.paths import Project, relative_if_inside
from tui_agent.config.sources import LoadedFiles
from tui_agent.config.trust import Trust, TrustRequest
from tui_agent.domain.base import Json
from tui_agent.domain.errors import ConfigError
from tui_agent.permissions.rules import STRICTEST_FIRST, Rule, Verdict

KIND = "rules"
_OPENCODE = opencode_config.NAMES
_BAN_LIST = re.compile(rf'"(deny|ask)"\s*:\s*\[((?:{JSON_STRING}|[^\]"])*+)', re.IGNORECASE)


class ImportedRules(Struct):
    """The permission rules in other tools' settings.

    `damaged` says that a file could not be read, and so that bans may be missing.
    """

    project: Project
    sources: LoadedFiles
    rules: list[tuple[Verdict, Rule, TrustRequest | None]] = field(default_factory=list)
    damaged: bool = False

    @classmethod
    def read(cls, project: Project, sources: LoadedFiles) -> "ImportedRules":
        imported = cls(project, sources)
        local = (*claude_settings.LOCAL, *opencode_config.LOCAL)
        user = (*claude_settings.USER, *opencode_config.USER)
        for place in find_locations(project, local=local, user=user):
            imported._add(place)
        for folder in find_locations(project, local=[".codex/rules"], user=["~/.codex/rules"]):
            for path in files_in(folder.path, ".rules"):
                imported._add(ConfigLocation(path, folder.own))
        return imported

    @property
    def trust_requests(self) -> list[TrustRequest]:
        return [request for _, _, request in self.rules if request]

    def in_force(self, trust: Trust) -> Iterator[tuple[Verdict, Rule]]:
        for verdict, rule, request in self.rules:
            if verdict != "allow" or not (self.damaged or (request and not trust.allows(request))):
                yield verdict, rule

    def _add(self, place: ConfigLocation) -> None:
        path = place.path
        try:
            rules = self._rules_of(place)
            self.sources.loaded(KIND, path, f"rules: {len(rules)}")
        except ConfigError as error:
            self.sources.skipped(KIND, path, str(error))
            self.sources.warn(path, "Until it is mended, no other tool's allow rules apply.")
            self.damaged, rules = True, self._parsed(place, _legible_bans(path))
        for verdict, rule in rules:
            needs_trust = verdict == "allow" and not place.own
            request = (
                TrustRequest.of(self.project, path, f"allow {rule.text}") if needs_trust else None
            )
            self.rules.append((verdict, rule, request))

    def _rules_of(self, place: ConfigLocation) -> list[tuple[Verdict, Rule]]:
        if place.path.suffix.lower() == ".rules":
            return self._parsed(place, prefix_rules(place.path))
        document = read_json(place.path)
        if place.path.name in _OPENCODE:
            written = written_rules(document, lambda text: self.sources.warn(place.path, text))
            return list(last_one_wins(self._parsed(place, written)))
        return self._parsed(place, _claude_rules(lookup(document, "permissions", {})))

    def _parsed(
        self, place: ConfigLocation, written: Iterable[tuple[Verdict, str]]
    ) -> list[tuple[Verdict, Rule]]:
        path, root = place.path, self.project.root
        source = str(relative_if_inside(path, root))
        base = path.parent if place.own and path.name not in _OPENCODE else None
        rules: list[tuple[Verdict, Rule]] = []
        for verdict, text in written:
            try:
                rules.append((verdict, Rule.parse(text.replace("\xa0", " "), source, base)))
            except ConfigError:
                tool = None if verdict == "allow" else re.match(r"\s*(\w+)", text)
                instead = f"every use of {tool[1]} asks" if tool else "it is ignored"
                self.sources.warn(path, f"{text!r} is no permission rule, so {instead}.")
                rules += [("ask", Rule.parse(tool[1], source))] if tool else []
        return rules


def _claude_rules(table: object) -> Iterator[tuple[Verdict, str]]:
    if not isinstance(table, dict):
        raise ConfigError("permissions must be an object with allow, ask and deny.")
    for verdict in STRICTEST_FIRST:
        yield from ((verdict, text) for text in _strings(table, verdict))
    for folder in _strings(table, "additionalDirectories"):
        if folder.startswith(("/", "~/")):
            yield "allow", f"Read({'/' * folder.startswith('/')}{folder.rstrip('/')}/**)"


def _strings(table: Json, key: str) -> list[str]:
    listed = as_list(lookup(table, key, []))
    if not all(isinstance(item, str) for item in listed):
        raise ConfigError(f"permissions.{key} must be a list of strings.")
    return listed


def _legible_bans(path: Path) -> list[tuple[Verdict, str]]:
    """The `deny` and `ask` rules that can still be made out in a damaged file."""
    bans: list[tuple[Verdict, str]] = []
    with suppress(ConfigError):
        text = without_comments(read_text(path)).translate({0x201C: '"', 0x201D: '"'})
        if path.suffix.lower() == ".rules":
            return [("ask", "Bash")] if re.search("forbidden|prompt", read_text(path)) else []
        if path.name in _OPENCODE and re.search(r'"(deny|ask|tools)"', text):
            return [("ask", tool) for tool in ("Bash", "Edit", "WebFetch", "WebSearch")]
        for word, items in _BAN_LIST.findall(text):
            for item in re.findall(JSON_STRING, items):
                with suppress(ValueError):
                    bans.append(("deny" if word.lower() == "deny" else "ask", json.loads(item)))
    return bans
