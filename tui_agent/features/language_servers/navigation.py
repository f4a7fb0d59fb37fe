"""Definitions and references from a language server."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tui_agent.config.paths import relative_if_inside
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.locations import Location, SymbolQuery, Wanted
from tui_agent.features.language_servers.catalogue import Installed
from tui_agent.features.language_servers.disk_state import DiskState
from tui_agent.features.language_servers.errors import ServerFailed
from tui_agent.features.language_servers.new_errors import read_texts
from tui_agent.features.language_servers.pool import ServerPool
from tui_agent.features.language_servers.server import path_of

# With more, looking for changes takes longer than a jump waits. So it is done only if the answer
# does not fit the files.
MANY_FILES = 5000
_UTF16 = "utf-16-le"  # The protocol counts columns in its units.


async def find_locations(pool: ServerPool, wanted: Wanted, query: SymbolQuery) -> list[Location]:
    workspace, at = Path(query.folder), query.at
    if Path(at.path).is_absolute():
        return []
    if not (installed := (await pool.usable_for(workspace, [at.path])).get(at.path)):
        return []
    with suppress(ServerFailed, Refusal):
        known = await pool.disk_known_to(installed, workspace)
        if wanted == "definitions" and len(known.files) > MANY_FILES:
            found = await _ask(pool, installed, known, wanted, query)
            if await asyncio.to_thread(_all_have_the_name, query, found):
                return found
        return await _ask(pool, installed, await pool.read_disk(workspace), wanted, query)
    return []


async def _ask(
    pool: ServerPool, installed: Installed, disk: DiskState, wanted: Wanted, query: SymbolQuery
) -> list[Location]:
    workspace, at = Path(query.folder), query.at
    texts = await asyncio.to_thread(read_texts, workspace, [at.path])
    before = _line(texts.get(at.path, ""), at.line - 1)[: at.column]
    position = {"line": at.line - 1, "character": len(before.encode(_UTF16)) // 2}
    async with pool.use(installed, workspace, disk) as server:
        with server.documents(texts):
            if wanted == "definitions":
                answer = await server.ask("definition", at.path, position=position)
            else:
                more = {"includeDeclaration": True}
                answer = await server.ask("references", at.path, position=position, context=more)
        places = [answer] if isinstance(answer, dict) else answer or []
        found = await asyncio.to_thread(lambda: list(_locations(workspace, places)))
    return found if wanted == "definitions" else sorted(found, key=lambda p: (p.path, p.line))


def _all_have_the_name(query: SymbolQuery, places: list[Location]) -> bool:
    texts = read_texts(Path(query.folder), {each.path for each in places})
    return all(
        _line(texts.get(each.path, ""), each.line - 1).startswith(query.name, each.column)
        for each in places
        if each.path in texts or not Path(each.path).is_absolute()
    )


def _locations(workspace: Path, places: Sequence[Json]) -> Iterator[Location]:
    paths = [path_of(place["uri"]) for place in places]
    texts = read_texts(workspace, {str(path) for path in paths if path})
    lines = {name: text.split("\n") for name, text in texts.items()}
    for path, place in zip(paths, places, strict=True):
        start = place["range"]["start"]
        if path and start["line"] < len(lines.get(str(path), ())):
            before = lines[str(path)][start["line"]].encode(_UTF16)[: 2 * start["character"]]
            name = relative_if_inside(path, workspace)
            yield Location(str(name), start["line"] + 1, len(before.decode(_UTF16, "ignore")))
        elif path and not (path.is_relative_to(workspace) or os.path.lexists(path)):
            # The server unpacked it into its sandbox's temporary folder, as ty does with stubs.
            yield Location(str(path), start["line"] + 1)


def _line(text: str, index: int) -> str:
    return "".join(text.split("\n")[index : index + 1])
