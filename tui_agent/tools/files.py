"""Reading, writing, editing and deleting files."""

import asyncio
import difflib
from pathlib import Path
from types import MappingProxyType

from tui_agent.domain.access import ReadPath, WritePath
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import clip, counted
from tui_agent.tools.contract import Action, Context, Output, Tool
from tui_agent.workspace.files import write_atomically

MAX_LINES = 2000
MAX_CHARACTERS = 50_000
_ALIASES = MappingProxyType(
    {"file_path": "path", "old_string": "old_text", "new_string": "new_text"}
)


class ReadArguments(Data, frozen=True):
    path: str
    offset: int = 1
    limit: int = MAX_LINES


class WriteArguments(Data, frozen=True):
    path: str
    content: str


class EditArguments(Data, frozen=True):
    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


class DeleteArguments(Data, frozen=True):
    path: str


class ReadFile(Tool[ReadArguments]):
    name, arguments, aliases, parallel = "read_file", ReadArguments, _ALIASES, True

    async def prepare(self, arguments: ReadArguments, context: Context) -> Action:
        path, start = context.path(arguments.path), max(1, arguments.offset)

        async def run() -> Output:
            lines = (await _existing(path)).decode(errors="replace").splitlines()
            chosen = lines[start - 1 :][: min(arguments.limit, MAX_LINES)]
            text = "\n".join(f"{number}\t{line}" for number, line in enumerate(chosen, start))
            if start + len(chosen) <= len(lines):
                text += f"\n[{len(lines)} lines in all; go on with offset={start + len(chosen)}]"
            return Output(clip(text, MAX_CHARACTERS), counted(len(chosen), "line"))

        return Action(run, (ReadPath(path),), f"read {context.shown(path)}")


class WriteFile(Tool[WriteArguments]):
    name, arguments, aliases = "write_file", WriteArguments, _ALIASES

    async def prepare(self, arguments: WriteArguments, context: Context) -> Action:
        path = context.path(arguments.path)
        return _change("write", path, await _read(path), arguments.content.encode(), context)


class EditFile(Tool[EditArguments]):
    name, arguments, aliases = "edit_file", EditArguments, _ALIASES

    async def prepare(self, arguments: EditArguments, context: Context) -> Action:
        path, old_text = context.path(arguments.path), arguments.old_text.encode()
        before = await _existing(path)
        found = before.count(old_text) if old_text else 0
        if found == 0:
            raise Refusal("old_text is not in the file. Read it again and copy the text exactly.")
        if found > 1 and not arguments.replace_all:
            raise Refusal(f"old_text occurs {found} times. Add context, or set replace_all.")
        after = before.replace(old_text, arguments.new_text.encode())
        return _change("edit", path, before, after, context)


class DeleteFile(Tool[DeleteArguments]):
    name, arguments, aliases = "delete_file", DeleteArguments, _ALIASES

    async def prepare(self, arguments: DeleteArguments, context: Context) -> Action:
        path = context.path(arguments.path)
        return _change("delete", path, await _existing(path), None, context)


def _change(
    verb: str, path: Path, before: bytes | None, after: bytes | None, context: Context
) -> Action:
    name = context.shown(path)
    old, new = ((side or b"").decode(errors="replace").splitlines() for side in (before, after))
    lines = list(difflib.unified_diff(old, new, name, name, lineterm=""))
    added, removed = (sum(line[0] == sign for line in lines[2:]) for sign in "+-")
    diff = clip("\n".join(lines), MAX_CHARACTERS)

    async def run() -> Output:
        if await _read(path) != before:
            raise Refusal(f"{name} has changed meanwhile. Read it again.")
        if after is None:
            path.unlink()
        else:
            await asyncio.to_thread(write_atomically, path, after)
        return Output(f"Done: {verb} {name}.", f"+{added} −{removed}", diff)

    return Action(run, (WritePath(path),), f"{verb} {name}", diff, "diff")


async def _read(path: Path) -> bytes | None:
    if path.exists() and not path.is_file():
        raise Refusal(f"{path} is not a regular file. Use glob to list a folder.")
    return await asyncio.to_thread(path.read_bytes) if path.exists() else None


async def _existing(path: Path) -> bytes:
    content = await _read(path)
    if content is None:
        raise Refusal(f"{path} does not exist. Use glob to find the file.")
    return content
