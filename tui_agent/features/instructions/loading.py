"""`AGENTS.md`, `CLAUDE.md` and rule files, with what they import."""

import os
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from tui_agent.compat.locations import (
    ConfigLocation,
    entries,
    markdown_under,
    user_path,
)
from tui_agent.compat.opencode_config import instruction_files
from tui_agent.config.files import read_text
from tui_agent.config.paths import Project, relative_if_inside
from tui_agent.config.secrets import SECRET_PATH, is_our_secret
from tui_agent.config.sources import LoadedFiles
from tui_agent.config.trust import Trust, TrustRequest
from tui_agent.domain.errors import ConfigError
from tui_agent.features.instructions.rule_files import fallback_files, is_rule_file, read_rule

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

KIND = "instructions"
MOST_HOPS = 4
_MOST_FOLDERS = 5000
_GLOBAL = ("~/.config/opencode", "~/.codex", "~/.claude", ".")
_NAMES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md")
_SHARED_NAMES = ("agents.md", "agents.override.md", "claude.md")
_CODE = r"^ *(?P<fence>`{3,}|~{3,}).*?(?:^ *(?P=fence)|\Z)|`[^`\n]*`"
_COMMENT = re.compile(rf"(?P<code>{_CODE})|^ *<!--.*?(?:-->|\Z)\n?", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(rf"{_CODE}|(?<![^\s(])@(?P<path>(?:\\ |[^\s)])+)", re.DOTALL | re.MULTILINE)


class Priority(IntEnum):
    """When the instructions are too long, the lowest priority is cut first."""

    EXTRA = 0  # Rule files, and the files that `opencode.json` lists.
    IMPORTED = 1
    MAIN = 2


class InstructionText(Struct, frozen=True):
    """The text of one file. With `only_for`, it applies to the matching files alone."""

    path: Path
    text: str
    only_for: "GitIgnoreSpec | None" = None
    priority: Priority = Priority.MAIN


class InstructionLoader:
    """Reads the instruction files.

    `trust_requests` collects the files outside the repository that its own files point to.
    """

    def __init__(self, project: Project, sources: LoadedFiles, trust: Trust, budget: int) -> None:
        self.trust_requests: dict[TrustRequest, None] = {}
        self._project, self._sources, self._trust, self._budget = project, sources, trust, budget

    def standing(self) -> list[InstructionText]:
        """The user's, then each folder's from the outermost down to the starting one."""
        root, cwd = self._project.root, self._project.cwd
        files = [
            ConfigLocation(path, True) for top in _GLOBAL for path in _files_in(user_path(top))
        ]
        files += [
            ConfigLocation(path, True) for path in markdown_under(user_path("~/.claude/rules"))
        ]
        for folder in reversed((cwd, *cwd.parents)):
            inside = folder.is_relative_to(root)
            found = self._files_of(folder) if inside else _exactly_named(folder)
            files += [ConfigLocation(path, False) for path in found]
        return self._read(files, instruction_files(self._project, self._sources))

    def list_nested(self) -> None:
        """Record the instruction files of subfolders, so that `doctor` can list them."""
        for top, folders, _ in islice(os.walk(self._project.root), _MOST_FOLDERS):
            folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
            if not self._project.cwd.is_relative_to(top):
                for passage in self.within(Path(top)):
                    note = f"{len(passage.text):,} characters, once an agent reaches that folder"
                    self._sources.loaded(KIND, passage.path, note)

    def within(self, folder: Path) -> list[InstructionText]:
        """The instructions of a folder that is not on the way to the starting one."""
        known = set(self.trust_requests)
        passages = self._read(ConfigLocation(path, False) for path in self._files_of(folder))
        for request in self.trust_requests.keys() - known:
            # The question of trust does not search every folder.
            if not self._trust.allows(request):
                self._sources.warn(folder, f"Its instructions need --trust to {request.text}.")
        return passages

    def _files_of(self, folder: Path) -> list[Path]:
        """Cursor's, Copilot's and Gemini's files count only where ours are absent."""
        files, fallbacks = _files_in(folder), fallback_files(folder)
        if not fallbacks:
            return files
        root = self._project.root
        way = {folder, *folder.parents, self._project.cwd, *self._project.cwd.parents}
        ours = (path for top in sorted(way) if top.is_relative_to(root) for path in _files_in(top))
        main = next((path for path in ours if path.name.lower() in _SHARED_NAMES), None)
        if main is None:
            return [*fallbacks, *files]
        for path in fallbacks:
            self._sources.skipped(KIND, path, f"{main.name} is read instead", quietly=True)
        return files

    def _read(
        self, files: Iterable[ConfigLocation], extra: Iterable[ConfigLocation] = ()
    ) -> list[InstructionText]:
        ranked = [(f, Priority.EXTRA if is_rule_file(f.path) else Priority.MAIN) for f in files]
        ranked += [(file, Priority.EXTRA) for file in extra]
        seen: dict[str, Path] = {}
        read: dict[int, list[InstructionText]] = {}
        # The main files are read first, so that no rule can claim one as its import or its copy.
        for place, (file, priority) in sorted(enumerate(ranked), key=lambda each: -each[1][1]):
            read[place] = list(self._passages(file, priority, seen, 0))
        main = {os.path.realpath(f.path) for f, priority in ranked if priority == Priority.MAIN}
        passages = [
            replace(each, priority=Priority.MAIN) if os.path.realpath(each.path) in main else each
            for place in sorted(read)
            for each in read[place]
        ]
        return fit_to_limit(passages, self._budget, self._sources)

    def _passages(
        self, file: ConfigLocation, priority: Priority, seen: dict[str, Path], hops: int
    ) -> Iterator[InstructionText]:
        path, real = file.path, os.path.realpath(file.path)
        if real in seen:
            if seen[real] != path:
                self._sources.skipped(KIND, path, f"the same as {seen[real]}", quietly=True)
            return
        seen[real] = path
        if not (file.own or self._may_read(path, Path(real))):
            self._sources.skipped(KIND, path, "it waits for trust", quietly=True)
            return
        try:
            passage = _passage(path, priority, self._project.root)
        except ConfigError as error:
            self._sources.skipped(KIND, path, str(error))
            return
        # Rules with one text may be for different files, so they are no copies of each other.
        copy = not passage.only_for and seen.setdefault(f"\0{passage.text}", path) != path
        if copy or not passage.text:
            self._sources.skipped(KIND, path, "it is empty, or a copy of another", quietly=True)
            return
        for imported in _imports(passage.text, Path(real).parent):
            if hops == MOST_HOPS:
                self._sources.skipped(KIND, imported, f"Imports go {MOST_HOPS} files deep at most.")
                continue
            location = ConfigLocation(imported, file.own)
            for inner in self._passages(location, min(priority, Priority.IMPORTED), seen, hops + 1):
                yield replace(inner, only_for=passage.only_for or inner.only_for)
        yield passage

    def _may_read(self, path: Path, real: Path) -> bool:
        if is_our_secret(real) or real.is_relative_to("/proc"):
            return False
        root = self._project.root
        above = path == real and path.name in _NAMES and root.is_relative_to(path.parent)
        inside = real.is_relative_to(root) and ".git" not in real.relative_to(root).parts
        if (above or inside) and not SECRET_PATH.search(str(real)):
            return True
        request = TrustRequest("instruction files", f"send {real} to the model")
        self.trust_requests[request] = None
        return self._trust.allows(request)


def fit_to_limit(
    passages: list[InstructionText], room: int, sources: LoadedFiles
) -> list[InstructionText]:
    """Cut the lowest priority first, and within it the files that are furthest from the work."""
    kept, budget = dict(enumerate(passages)), room
    for place, passage in sorted(kept.items(), key=lambda p: (p[1].priority, p[0]), reverse=True):
        size = len(passage.text)
        fits = min(size, budget if passage.only_for else room)
        room -= 0 if passage.only_for else fits
        if fits == size:
            scope = ", for the files that it names" if passage.only_for else ""
            sources.loaded(KIND, passage.path, f"{size:,} characters{scope}")
        else:
            cut = f"only {fits:,} of its {size:,} characters fit"
            sources.loaded(KIND, passage.path, cut)
            sources.warn(passage.path, f"{cut}. Shorten it, or raise instructions.max_characters.")
            kept[place] = replace(passage, text=f"{passage.text[:fits]}\n[The rest is cut.]")
    return list(kept.values())


def format_instructions(passage: InstructionText, root: Path) -> str:
    shown = relative_if_inside(passage.path, root)
    return f'<file path="{shown}">\n{passage.text}\n</file>'


def _files_in(folder: Path) -> list[Path]:
    present = entries(folder)
    if "agents.override.md" in present:
        present.pop("agents.md", None)
    files = [folder / present[name.lower()] for name in _NAMES if name.lower() in present]
    if ".claude" in present:
        inner = folder / present[".claude"]
        named = [inner / name for lower, name in entries(inner).items() if lower == "claude.md"]
        files = [*markdown_under(inner / "rules"), *named, *files]
    return files


def _exactly_named(folder: Path) -> list[Path]:
    """A folder above the project may be huge, so it is not listed."""
    return [folder / name for name in _NAMES if os.path.lexists(folder / name)]


def _passage(path: Path, priority: Priority, root: Path) -> InstructionText:
    text, only_for = read_rule(path, root) if is_rule_file(path) else (read_text(path), None)
    return InstructionText(path, _uncommented(text), only_for, priority)


def _uncommented(text: str) -> str:
    def kept(match: re.Match[str]) -> str:
        return match[0] if match["code"] or "-->" not in match[0] else ""

    return _COMMENT.sub(kept, text).strip()


def _imports(text: str, folder: Path) -> Iterator[Path]:
    """The files that a text imports. A word such as a package or a handle names none."""
    for match in _IMPORT.finditer(text):
        written = os.path.expanduser((match["path"] or "").replace("\\ ", " ").replace("\0", ""))  # noqa: PTH111
        ways = (os.path.normpath(folder / way) for way in (written, written.rstrip(".,;:!?")))
        if written and (found := next(filter(os.path.isfile, ways), None)):
            yield Path(found)
