"""The planned edit to one settings file of another coding agent."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from tui_agent.domain.encodings import marked_encoding
from tui_agent.domain.errors import Refusal
from tui_agent.features.handoff.hosts.catalogue import SERVER, HostFile, is_ours
from tui_agent.features.handoff.hosts.json_files import JsonFile
from tui_agent.features.handoff.hosts.toml_files import TomlFile

HostFileAction = Literal["setup", "repair", "remove"]
MAX_BYTES = 50_000_000
_BLANK_FILE = "/"  # In `empties`: the file was there, and held nothing but this.


class HostFileEdit(NamedTuple):
    """A file's content before and after an edit. None stands for no file."""

    path: Path
    before: bytes | None
    after: bytes | None


def read(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise Refusal(f"{path} is not a regular file of at most {MAX_BYTES:,} bytes.")
    return path.read_bytes()


def edit_host_file(
    wanted: HostFile, action: HostFileAction, empties: dict[str, str]
) -> HostFileEdit:
    """Plan the edit to one file.

    Set-up records in `empties` what was there but empty, so that removal leaves it in place.
    """
    before = read(wanted.path)
    raw = before or b""
    encoding = marked_encoding(raw)
    try:
        old = encoding.decode(raw)
        start = old if old.strip() else wanted.new
        newline = "\r\n" if re.match(r"[^\n]*\r\n", old) else "\n"
        kind = TomlFile if wanted.path.suffix == ".toml" else JsonFile
        file = kind(start, newline, wanted, empties)
        _change(file, wanted, action)
        new = kind(file.text, newline, wanted, {}).text  # Only what reads back is written.
    except (ValueError, RecursionError) as fault:
        raise Refusal(f"{wanted.path} is malformed and was left alone: {fault}.") from None
    if new == start:
        return HostFileEdit(wanted.path, before, before)
    if before is not None and start == wanted.new:
        empties[_BLANK_FILE] = old
    elif before is None:
        empties.clear()
    if action == "remove" and new == wanted.new:
        if _BLANK_FILE not in empties and not wanted.path.is_symlink():
            return HostFileEdit(wanted.path, before, None)
        new = empties.get(_BLANK_FILE, new)
    return HostFileEdit(wanted.path, before, encoding.encode(new))


def _change(file: JsonFile | TomlFile, wanted: HostFile, action: HostFileAction) -> None:
    server = file.server
    if action == "remove":
        if is_ours(server):
            file.remove_server()
        file.remove_hooks()
        return
    if server is not None and not is_ours(server):
        raise Refusal(f"{wanted.path} has another MCP server named {SERVER}. Rename it first.")
    if sorted(file.hooks, key=_event) != sorted(wanted.hooks, key=_event):
        file.remove_hooks()
        for event, item in wanted.hooks:
            file.add_hook(event, item)
    if wanted.server:
        # What the user has added to our entry, such as variables, only `repair` takes out.
        entry = (server or {}) | wanted.server if action == "setup" else wanted.server
        if entry != server:
            if server:
                file.remove_server()
            file.add_server(entry)


def _event(hook: tuple[str, object]) -> str:
    return hook[0]
