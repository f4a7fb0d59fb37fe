"""A parsed file, in which one name at a time is looked up."""

import re
from collections.abc import Iterator
from pathlib import Path

from tree_sitter import Node

from tui_agent.config.paths import relative_if_inside
from tui_agent.domain.errors import Refusal
from tui_agent.domain.locations import Location
from tui_agent.features.navigation.bindings import Binding, binding_of, gives_name, visible_scopes
from tui_agent.files.reading import read_as_utf8
from tui_agent.files.syntax import is_name, language_of, parse


class SourceFile:
    """`root` is None if the file cannot be read, is too large or has no grammar."""

    def __init__(self, path: Path) -> None:
        self.path, self.language = path, language_of(path.name) or ""
        try:
            self._source = read_as_utf8(path) if self.language else b""
        except Refusal:
            self._source = b""
        self.root = parse(path.name, self._source) if self._source else None

    def occurrences(self, name: str) -> Iterator[Node]:
        """The places where the code has this name. Comments and strings do not count."""
        if self.root is None:
            return
        for found in re.finditer(re.escape(name.encode()), self._source):
            node = self.root.descendant_for_byte_range(*found.span())
            if node and node.byte_range == found.span() and is_name(node):
                yield node

    def bindings(self, name: str) -> list[Binding]:
        found = (binding_of(node, self.language) for node in self.occurrences(name))
        return [each for each in found if each]

    def occurrence_at(self, name: str, at: Location) -> Node | None:
        """The name at this place, or else the nearest, since a diff may show another version."""

        def distance(node: Node) -> tuple[int, int]:
            row, column = node.start_point
            return abs(row + 1 - at.line), abs(column - at.column)

        return min(self.occurrences(name), key=distance, default=None)

    def bindings_seen_from(self, node: Node, name: str) -> list[Binding]:
        """The bindings of the name in the innermost scope around the node that has any."""
        # The `b` of `export { a as b } from` does see its `a`.
        bindings = [
            each
            for each in self.bindings(name)
            if not each.is_import or gives_name(each) or each.name.parent == node.parent
        ]
        for scope in visible_scopes(node, self.language):
            if found := [each for each in bindings if each.scope == scope]:
                return found
        return []

    def location(self, node: Node, folder: Path) -> Location:
        row, column = node.start_point
        start = node.start_byte - column
        line = self._source[start : start + 2000].partition(b"\n")[0].rstrip(b"\r")
        before = self._source[start : node.start_byte].decode(errors="replace")
        path = relative_if_inside(self.path, folder)
        return Location(str(path), row + 1, len(before), line.decode(errors="replace"))
