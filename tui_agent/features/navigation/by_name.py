"""Finding definitions and references with no language server and no index.

A name is first looked up in its own file's scopes, and through its imports. Only if that fails is
the workspace searched for it, and then only the files that have it are parsed, the nearest first.
Types are not inferred, so a method call can have several answers.
"""

import asyncio
import os
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path

from tui_agent.domain.locations import Location, Locations, OpenEarly, SymbolQuery
from tui_agent.features.navigation.bindings import (
    SELF,
    Binding,
    binding_of,
    enclosing_class,
    owner_of,
    text_of,
)
from tui_agent.features.navigation.imports import Definition, ImportResolver, imported_by
from tui_agent.features.navigation.source_file import SourceFile
from tui_agent.files.search import MatchedLine, SearchResult, literal, scan_lines
from tui_agent.files.syntax import related_suffixes
from tui_agent.files.text_search import location_of

MOST_REFERENCES = 2000
MOST_DEFINITIONS = 100
# Of this thread's processor time, so that the answer is the same under load.
_PARSING_SECONDS = 1.0
# A search that takes longer opens what it has found. In a quicker one that would only flicker.
EARLY_AFTER_SECONDS = 0.1
_MOST_EARLY_LINES = 20  # A name on more lines is too common to guess at.
_POLL_SECONDS = 0.01
# What may come before a name on a line that defines it. This only chooses the files to parse.
_KEYWORDS = "def|class|function|fn|func|sub|struct|enum|interface|module|type|const|let|var"
_BEFORE_DEFINITION = {
    "": rf"(?:^|\s)(?:{_KEYWORDS})\s+(?:self\.)?",
    "python": r"^\s*(?:(?:async def|def|class|type)\s+|self\.)?",
}
_BEFORE_IN_OTHER_LANGUAGES = r"(?:^\s*|[\w>*&)\]{,]\s+[*&]*|this\.|\w::)"


class _Lookup:
    """The name in a query, and what its own file says about it."""

    def __init__(self, query: SymbolQuery) -> None:
        self.folder, self.name = Path(query.folder), query.name
        self.file = file = SourceFile(self.folder / query.at.path)
        self.node = node = file.occurrence_at(query.name, query.at)
        self.own = binding_of(node, file.language) if node else None
        self.owner = owner_of(node) if node and not self.own else None
        self.bindings = self._bindings()

    def _bindings(self) -> list[Binding]:
        file, node = self.file, self.node
        if self.own and self.own.is_import:
            return [self.own]
        if node and self.own:
            return [each for each in file.bindings(self.name) if each.scope == self.own.scope]
        if node and text_of(self.owner) in SELF:
            around = enclosing_class(node)
            return [each for each in file.bindings(self.name) if each.scope == around]
        return file.bindings_seen_from(node, self.name) if node and not self.owner else []

    def resolved(self) -> list[Definition]:
        """The definitions that scopes and imports lead to. A prototype does not settle it."""
        resolver = ImportResolver(self.folder)
        if self.owner and (module := resolver.module_named(self.file, self.owner)):
            return resolver.exported(module, self.name)
        if self.bindings and all(map(_is_prototype, self.bindings)):
            return []
        return resolver.follow(self.file, self.bindings)

    @property
    def imported(self) -> Binding | None:
        return next((each for each in self.bindings if each.is_import), None)

    @property
    def defined_name(self) -> str:
        """The name in the file that defines it, which an import may have changed."""
        name = imported_by(self.imported).name if self.imported else ""
        return self.name if name in ("", "default") else name

    def nearest_first(self, lines: list[MatchedLine]) -> list[tuple[Path, list[MatchedLine]]]:
        def distance(path: Path) -> tuple[int, int]:
            shared = os.path.commonpath([path, self.file.path])
            return -shared.count("/"), len(path.parts)

        files = [(self.folder / n, list(same)) for n, same in groupby(lines, lambda one: one.name)]
        return sorted(files, key=lambda each: distance(each[0]))

    def likeliest(self, found: list[Definition]) -> list[Definition]:
        """Keep what fits the way in which the name is written, if anything does."""
        owner = text_of(self.owner).rpartition(".")[2].rpartition("::")[2]

        def fits_owner(each: Definition) -> bool:
            """As `Parser` does in `Parser::new`, and `http` in `http.Get`."""
            assert each.binding
            if not each.binding.is_member:
                return owner in (each.file.path.stem, each.file.path.parent.name)
            return owner == _class_name(each.binding)

        def is_member(each: Definition) -> bool:
            return bool(each.binding and each.binding.is_member)

        if self.imported and self.file.language == "python":
            package = imported_by(self.imported).module.lstrip(".").partition(".")[0]
            found = [each for each in found if package in each.file.path.parts]
        if owner:
            found = list(filter(fits_owner, found)) or list(filter(is_member, found)) or found
        elif self.node and not self.own and self.node.type in ("identifier", "type_identifier"):
            found = [each for each in found if not is_member(each)] or found
            if self.file.language in ("go", "java"):  # A package's files share their names.
                beside = [each for each in found if each.file.path.parent == self.file.path.parent]
                found = beside or found
        return found

    def locations(self, found: list[Definition]) -> tuple[Location, ...]:
        places = (
            file.location(binding.name, self.folder)
            if binding
            else Location(os.path.relpath(file.path, self.folder))
            for file, binding in _without_repeats(found)
        )
        return tuple(dict.fromkeys(places))


async def definitions(query: SymbolQuery, open_early: OpenEarly | None = None) -> Locations:
    lookup = await asyncio.to_thread(_Lookup, query)
    if found := await asyncio.to_thread(lookup.resolved):
        return Locations(lookup.locations(found))
    before = _BEFORE_DEFINITION.get(lookup.file.language, _BEFORE_IN_OTHER_LANGUAGES)
    pattern, heard = before + _ending_word(lookup.defined_name), list[MatchedLine]()
    search = asyncio.create_task(_search(query, pattern, heard.append))
    try:
        if open_early and len(early := await _first_found(lookup, search, heard)) == 1:
            await open_early(early[0])
        answer = await asyncio.to_thread(_definitions_in, lookup, await search)
    finally:
        search.cancel()
    # For a name from a library that is not at hand, the import is all that there is to show.
    imports = [Definition(lookup.file, each) for each in lookup.bindings]
    return Locations(answer.items or lookup.locations(imports), answer.complete)


async def _first_found(
    lookup: _Lookup, search: asyncio.Task[SearchResult[MatchedLine]], heard: list[MatchedLine]
) -> tuple[Location, ...]:
    """The first definitions that a long search comes to, or none if it ends before that."""
    await asyncio.wait([search], timeout=EARLY_AFTER_SECONDS)
    parsed = 0
    while not search.done() and len(heard) <= _MOST_EARLY_LINES:
        if new := heard[parsed:]:
            parsed += len(new)
            found = await asyncio.to_thread(_definitions_in, lookup, SearchResult(new, False))
            if found.items:
                return () if search.done() else found.items
        await asyncio.wait([search], timeout=_POLL_SECONDS)
    return ()


def _definitions_in(lookup: _Lookup, lines: SearchResult[MatchedLine]) -> Locations:
    if not lookup.file.language:
        return Locations(tuple(map(location_of, lines.items)), lines.complete)
    found: list[Definition] = []
    complete, deadline = lines.complete, time.thread_time() + _PARSING_SECONDS
    for path, _ in lookup.nearest_first(lines.items):
        if len(found) >= MOST_DEFINITIONS or time.thread_time() > deadline:
            complete = False
            break
        file = lookup.file if path == lookup.file.path else SourceFile(path)
        bindings = file.bindings(lookup.defined_name)
        found += (Definition(file, each) for each in bindings if _is_public(each))
    return Locations(lookup.locations(lookup.likeliest(found)), complete)


async def references(query: SymbolQuery) -> Locations:
    lookup = await asyncio.to_thread(_Lookup, query)
    if lookup.bindings and lookup.bindings[0].is_local and not lookup.imported:
        return Locations(tuple(await asyncio.to_thread(_local_uses, lookup)))
    lines = await _search(query, r"(?:^|\W)" * (query.name[0] == "$") + _word(query.name))
    return Locations(tuple(await asyncio.to_thread(list, _uses_in(lookup, lines))), lines.complete)


def _local_uses(lookup: _Lookup) -> list[Location]:
    start, end = lookup.bindings[0].scope.byte_range
    nodes = (each for each in lookup.file.occurrences(lookup.name) if not owner_of(each))
    inside = (each for each in nodes if start <= each.start_byte < end)
    return _one_a_line(lookup.file.location(each, lookup.folder) for each in inside)


def _uses_in(lookup: _Lookup, lines: SearchResult[MatchedLine]) -> Iterator[Location]:
    """In the files that are not parsed, comments and strings count too."""
    files, deadline = dict(lookup.nearest_first(lines.items)), time.thread_time() + _PARSING_SECONDS
    # The search may have missed the file itself, by stopping early or because git ignores it.
    for path in dict.fromkeys([lookup.file.path, *files]):
        file = SourceFile(path) if time.thread_time() < deadline else None
        if file and file.root:
            nodes = file.occurrences(lookup.name)
            yield from _one_a_line(file.location(node, lookup.folder) for node in nodes)
        else:
            yield from map(location_of, files.get(path, ()))


async def _search(
    query: SymbolQuery, pattern: str, heard: Callable[[MatchedLine], None] | None = None
) -> SearchResult[MatchedLine]:
    folder, suffixes = Path(query.folder), related_suffixes(query.at.path)
    return await scan_lines(folder, pattern, MOST_REFERENCES, suffixes=suffixes, heard=heard)


def _word(name: str) -> str:
    return r"\b" * (name[0] != "$") + _ending_word(name)


def _ending_word(name: str) -> str:
    return literal(name) + r"\b" * (name[-1] != "$")


def _one_a_line(places: Iterable[Location]) -> list[Location]:
    return [next(same) for _, same in groupby(places, lambda place: place.line)]


def _is_public(binding: Binding) -> bool:
    in_namespace = binding.statement.parent and binding.statement.parent.type == "export_statement"
    return not binding.is_import and (not binding.is_local or bool(in_namespace))


def _is_prototype(binding: Binding) -> bool:
    """Whether it is C's declaration of a function that is defined elsewhere."""
    parent = binding.name.parent
    return bool(parent and parent.type == "function_declarator") and not binding.has_body


def _class_name(binding: Binding) -> str:
    scope = binding.scope
    for node in filter(None, (scope, scope.parent)):
        if name := node.child_by_field_name("name") or node.child_by_field_name("type"):
            return text_of(name).partition("<")[0]
    return text_of(owner_of(binding.name))


def _without_repeats(found: list[Definition]) -> list[Definition]:
    """Keep one definition in each scope: a function's last body, or else the first assignment.

    That leaves out overloads, except in the languages where each has a body of its own.
    """
    kept: list[Definition] = []
    for _, group in groupby(found, lambda one: (one.file.path, one.binding and one.binding.scope)):
        same = list(group)
        bodies = [each for each in same if each.binding and each.binding.has_body]
        is_python = same[0].file.language == "python"
        kept += (bodies[-1:] if is_python else bodies) or same[:1]
    real = [each for each in kept if not (each.binding and _is_prototype(each.binding))]
    return real or kept
