"""Reading the patch between two trees. Git supplies the bytes, and pygit2 only compares them."""

import asyncio
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from tui_agent.domain.encodings import Encoding, marked_encoding
from tui_agent.domain.errors import Refusal
from tui_agent.domain.patches import (
    LINK_MODE,
    SUBMODULE_MODE,
    Edit,
    Entry,
    FilePatch,
    Hunk,
    Patch,
    decoded,
    grouped,
    split_lines,
)
from tui_agent.git.command import lines
from tui_agent.git.diff_listing import parse_raw
from tui_agent.git.generated import declared_generated, looks_generated
from tui_agent.git.repository import OBJECT_ID, Repository

FILE_LIMIT = 4_000_000
PATCH_LIMIT = 64_000_000
_HUNK_GAP = 2


async def read_patch(repository: Repository, old_tree: str, new_tree: str) -> Patch:
    for tree in (old_tree, new_tree):
        if not OBJECT_ID.fullmatch(tree):
            raise Refusal(f"{tree!r} is not the full id of a git tree.")
    options = ("-r", "-z", "-M", "--raw", "--no-abbrev")
    pairs, _ = parse_raw((await repository.git("diff-tree", *options, old_tree, new_tree)).fields)
    blobs = await read_blobs(repository, (entry for pair in pairs for entry in pair))
    files = await asyncio.to_thread(lambda: tuple(_file_patch(*pair, blobs) for pair in pairs))
    paths = [entry.path for old, new in pairs if (entry := new or old)]
    declared = await declared_generated(repository, paths)

    def labelled(path: str, file: FilePatch) -> FilePatch:
        before = blobs.get(file.old.blob, b"") if file.old else b""
        generated = declared.get(path, looks_generated(path, before))
        return replace(file, generated=True) if generated else file

    return Patch(old_tree, new_tree, tuple(map(labelled, paths, files)))


async def read_blobs(repository: Repository, entries: Iterable[Entry | None]) -> dict[str, bytes]:
    """Contents by blob id, without submodules and what is past the limits."""
    wanted, room = [], PATCH_LIMIT
    if asked := lines(dict.fromkeys(e.blob for e in entries if e and e.mode != SUBMODULE_MODE)):
        for row in (await repository.git("cat-file", "--batch-check", stdin=asked)).lines:
            blob, *_, size = row.split()
            if size.isdigit() and int(size) <= min(FILE_LIMIT, room):
                wanted.append(blob)
                room -= int(size)
    return await repository.blobs(wanted)


def text_patch(
    old: Entry | None,
    new: Entry | None,
    before: bytes,
    after: bytes,
    wide_encoding: Encoding | None = None,
) -> FilePatch:
    import pygit2
    from pygit2.enums import DiffOption

    flags = DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC
    edits = []
    for found in pygit2.Patch.create_from(before, after, flag=flags, context_lines=0).hunks:
        # Git counts from 1, but gives the line before for a side that is empty.
        old_at = found.old_start - bool(found.old_lines)
        new_at = found.new_start - bool(found.new_lines)
        edits.append(Edit(old_at, old_at + found.old_lines, new_at, new_at + found.new_lines))
    hunks = tuple(map(Hunk, grouped(edits, _HUNK_GAP)))
    patch = FilePatch(old, new, split_lines(before), split_lines(after), hunks, "", wide_encoding)
    _ = patch.old_shown, patch.new_shown  # Decoded here, in a worker thread, and not when drawn.
    return patch


def _wide_patch(
    old: Entry | None, new: Entry | None, blobs: Mapping[str, bytes]
) -> FilePatch | None:
    """Compare a UTF-16 or UTF-32 file as text, if both sides are valid in one such encoding."""
    encoding, *others = {marked_encoding(blobs[entry.blob]) for entry in (old, new) if entry}
    if others or not encoding.is_wide:
        return None
    try:
        before, after = (encoding.decode(blobs[e.blob]).encode() if e else b"" for e in (old, new))
    except UnicodeError:
        return None
    return text_patch(old, new, before, after, encoding)


def _file_patch(old: Entry | None, new: Entry | None, blobs: Mapping[str, bytes]) -> FilePatch:
    present = [entry for entry in (old, new) if entry]
    if any(entry.mode == SUBMODULE_MODE for entry in present):
        return FilePatch(old, new, opaque="submodule " + " → ".join(e.blob[:8] for e in present))
    if any(entry.blob not in blobs for entry in present):
        return FilePatch(old, new, opaque="too large to show")
    if any(entry.mode == LINK_MODE for entry in present):
        kinds = (
            f"link to {decoded(blobs[entry.blob])}" if entry.mode == LINK_MODE else "file"
            for entry in present
        )
        return FilePatch(old, new, opaque=" → ".join(kinds))
    if wide := _wide_patch(old, new, blobs):
        return wide
    if any(b"\0" in blobs[entry.blob][:8000] for entry in present):
        sizes = " → ".join(f"{len(blobs[entry.blob]):,}" for entry in present)
        return FilePatch(old, new, opaque=f"binary, {sizes} bytes")
    return text_patch(old, new, blobs[old.blob] if old else b"", blobs[new.blob] if new else b"")
