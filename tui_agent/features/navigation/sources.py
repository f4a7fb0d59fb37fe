"""Choosing between a language server's answer and the one that is found by name."""

import asyncio
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tui_agent.domain.errors import Refusal
from tui_agent.domain.locations import (
    Location,
    Locations,
    OpenEarly,
    PreciseSource,
    SymbolQuery,
    Wanted,
)
from tui_agent.features.navigation import by_name
from tui_agent.files.reading import read_as_utf8

# How long an answer that is ready waits for a more precise one, counted from the question.
WAIT_SECONDS = {"definitions": 0.2, "references": 1.0}
# How much longer the precise source gets when there is no other answer.
LAST_CHANCE = 2.0


async def best_answer(
    wanted: Wanted,
    query: SymbolQuery,
    precise: PreciseSource | None,
    open_early: OpenEarly | None = None,
) -> Locations:
    definitions = partial(by_name.definitions, open_early=open_early)
    find = definitions if wanted == "definitions" else by_name.references
    if precise is None:
        return await find(query)
    asked = asyncio.create_task(_ask(precise, wanted, query))
    ours = asyncio.create_task(find(query))
    try:
        await asyncio.wait([asked], timeout=WAIT_SECONDS[wanted])
        await asyncio.wait([asked, ours], return_when=asyncio.FIRST_COMPLETED)
        if not asked.done() and not ours.result().items:
            await asyncio.wait([asked], timeout=LAST_CHANCE)
        return asked.result() if asked.done() and asked.result().items else await ours
    finally:
        asked.cancel()
        ours.cancel()


async def _ask(precise: PreciseSource, wanted: Wanted, query: SymbolQuery) -> Locations:
    [here] = await asyncio.to_thread(_with_text, query.folder, [query.at])
    if not here.text.startswith(query.name, here.column):
        return Locations()
    lines: dict[tuple[str, int], Location] = {}  # A line is listed once, as it is by name.
    places = await precise(wanted, query)
    for place in await asyncio.to_thread(_existing, query.folder, places):
        lines.setdefault((place.path, place.line), place)
    if places and not lines and wanted == "definitions":
        # A search by name could only find something else that is called the same.
        raise Refusal(
            f"{query.name} is defined in {_file_name(places[0])}, which is built into the "
            "language server and cannot be opened."
        )
    found = await asyncio.to_thread(_with_text, query.folder, list(lines.values()))
    return Locations(tuple(found), precise=True)


def _file_name(place: Location) -> str:
    """The name of a place's file, with its folder if it is a package's `__init__`."""
    path = Path(place.path)
    return "/".join(path.parts[-2:]) if path.stem == "__init__" else path.name


def _existing(folder: str, places: Sequence[Location]) -> list[Location]:
    return [place for place in places if os.path.lexists(Path(folder, place.path))]


def _with_text(folder: str, places: list[Location]) -> list[Location]:
    """Give each place the line that its file has there now."""
    lines = {path: _lines(Path(folder, path)) for path in {place.path for place in places}}
    return [
        replace(each, text="".join(lines[each.path][each.line - 1 : each.line])) for each in places
    ]


def _lines(path: Path) -> list[str]:
    try:
        return read_as_utf8(path).decode().replace("\r\n", "\n").split("\n")
    except Refusal:
        return []
