"""Rule files of Claude Code, Cursor and Copilot, whose front matter says when they apply."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from tui_agent.compat.locations import entries, is_claudes, markdown_under, read_markdown
from tui_agent.config.front_matter import Document
from tui_agent.config.lenient import as_list, lookup
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.globs import expand_choices, path_patterns

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_EVERY_FILE = {"**", "**/*"}


def fallback_files(folder: Path) -> list[Path]:
    """The instructions that a folder holds for Cursor, Copilot and Gemini, the rule files first."""
    present = entries(folder)
    files: list[Path] = []
    if ".cursor" in present:
        files += markdown_under(folder / present[".cursor"] / "rules", suffixes=(".mdc", ".md"))
    if ".github" in present:
        github = folder / present[".github"]
        files += markdown_under(github / "instructions", suffixes=(".instructions.md",))
        if name := entries(github).get("copilot-instructions.md"):
            files.append(github / name)
    return files + [folder / present[n] for n in (".cursorrules", "gemini.md") if n in present]


def is_rule_file(path: Path) -> bool:
    folders = path.parent.parts[-5:]
    if "rules" in folders:
        return is_claudes(path) or ".cursor" in folders
    return ".github" in folders and path.name.lower().endswith(".instructions.md")


def read_rule(path: Path, root: Path) -> tuple[str, "GitIgnoreSpec | None"]:
    """A rule's text, and the files that it is limited to.

    Of a rule that the agent or the user is meant to ask for, only a pointer is given.
    """
    document = read_markdown(path)
    if document.flag("alwaysApply"):
        return document.body, None
    try:
        patterns = _patterns(document)
        if _EVERY_FILE.intersection(patterns):
            return document.body, None
        if patterns:
            return document.body, path_patterns(_from_both_tops(patterns, path, root), strict=True)
    except (ValueError, re.error) as error:
        raise ConfigError(f"{path}: one of its file patterns is wrong ({error}).") from None
    if not {".cursor", ".github"}.intersection(path.parent.parts[-5:]) or not document.fields:
        return document.body, None
    if description := document.text("description"):
        return f"Read this file when it bears on your work. It covers: {description}", None
    return f"Read this file when the user names the rule {path.name.partition('.')[0]}.", None


def _patterns(document: Document) -> list[str]:
    values = (lookup(document.fields, key) or [] for key in ("paths", "globs", "applyTo"))
    lines = (str(item) for value in values for item in as_list(value))
    written = (text for line in lines for text in re.split(r",(?![^{]*\})", _unbracketed(line)))
    texts = (text.strip(" \"'").removeprefix("./") for text in written)
    return [each for text in texts if text for each in expand_choices(text)]


def _unbracketed(line: str) -> str:
    """`[*.ts, *.js]` is a list that YAML could not read, but `app/[id]` is a pattern."""
    return line[1:-1] if line.startswith("[") and line.endswith("]") else line


def _from_both_tops(patterns: list[str], path: Path, root: Path) -> list[str]:
    """A subfolder's rule may count its paths from that folder, or from the repository's top."""
    marks = (".claude", ".cursor", ".github")
    owner = next((each.parent for each in path.parents if each.name in marks), root)
    if owner == root or not owner.is_relative_to(root):
        return patterns
    prefix = owner.relative_to(root).as_posix()
    return [*(f"{prefix}/{each.lstrip('/')}" for each in patterns), *patterns]
