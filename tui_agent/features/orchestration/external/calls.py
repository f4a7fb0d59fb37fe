"""Another agent's tool calls in our own terms, so that our rules and our transcript fit them."""

import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from acp import schema

from tui_agent.config.paths import relative_if_inside
from tui_agent.domain.access import Consent, FetchUrl, Need, ReadPath, RunCommand, WritePath
from tui_agent.domain.base import Json, new_id
from tui_agent.domain.messages import ToolCall, ToolResult
from tui_agent.domain.text import clip, encodable, one_line
from tui_agent.features.orchestration.external.tool_server import SERVER_NAME
from tui_agent.tools.contract import Action, Output
from tui_agent.tools.files import describe_change

MAX_CHARACTERS = 30_000
_MAX_FILE_BYTES = 1_000_000
_OUR_NAMES = {
    "read": "read_file",
    "edit": "edit_file",
    "move": "edit_file",
    "delete": "delete_file",
    "search": "grep",
    "execute": "bash",
    "fetch": "web_fetch",
}
_PATH_ARGUMENTS = ("file_path", "filePath", "filepath", "path")
_SHELLS = ("sh", "bash", "zsh")
# As in `mcp__tui__report`, `mcp_tui.report` and `tui_report`.
_OUR_TOOL = re.compile(rf"(?:mcp[_.]+)?{SERVER_NAME}[_.]+(\w+)")


class ExternalCall:
    """What is known of one call. An agent describes it in pieces, and each may be nearly empty."""

    def __init__(self, their_id: str, cwd: Path) -> None:
        self.id = f"call_{new_id()}"  # Theirs may repeat from one process to the next.
        self._cwd = cwd
        self._known = schema.ToolCallUpdate(tool_call_id=their_id)
        self._edits: list[schema.FileEditToolCallContent] = []
        self._terminal = self._unshown = ""

    def add(self, piece: schema.ToolCall | schema.ToolCallUpdate) -> None:
        before = self._output
        given = {name: value for name, value in piece if value}
        self._known = self._known.model_copy(update=given)
        edits = [c for c in piece.content or () if isinstance(c, schema.FileEditToolCallContent)]
        self._edits = edits or self._edits
        match piece.field_meta:  # Codex sends a command's output only here.
            case {"terminal_output_delta": {"data": str(text)}}:
                self._terminal = clip(self._terminal + text, MAX_CHARACTERS)
                self._unshown += text
            case _ if (output := self._output) != before:  # Others send it all, or its last part.
                self._unshown += output.removeprefix(before)
        match piece.raw_output, self._arguments:  # opencode sends no diff for a new file.
            case {"metadata": {"exists": False, "filepath": str(path)}}, {"content": str(text)}:
                self._edits = [schema.FileEditToolCallContent(path=path, new_text=text)]

    def take_new_output(self) -> str:
        text, self._unshown = self._unshown, ""
        return clip(encodable(text), MAX_CHARACTERS)

    @property
    def has_ended(self) -> bool:
        return self._known.status in ("completed", "failed")

    @property
    def is_described(self) -> bool:
        """Whether enough is known to show it. Some agents announce a call before its arguments."""
        if self._known.kind == "execute":
            return bool(self._arguments.get("command") or self._known.status == "in_progress")
        return self._known.status == "in_progress" and bool(self._arguments or self._paths)

    def is_to(self, our_tools: Collection[str]) -> bool:
        """Whether it calls one of our tools, which we record and judge when the call arrives."""
        if self._name in _OUR_NAMES.values():
            return False
        in_id = self._known.tool_call_id.partition("__")[0]  # Gemini CLI names the tool only there.
        names = map(_OUR_TOOL.fullmatch, (self._name, in_id))
        return any(found and found[1] in our_tools for found in names)

    def as_call(self) -> ToolCall:
        name, arguments = self._name, self._arguments
        if name == "bash":
            return ToolCall(self.id, name, {"command": self._command})
        if paths := self._paths:
            others = {k: v for k, v in arguments.items() if k not in _PATH_ARGUMENTS}
            arguments = others | {"path": self._shown(paths[0])}
        call = ToolCall(self.id, name, arguments)
        title = self._known.title
        return call if call.subject or not title else ToolCall(self.id, name, {"title": title})

    def as_action(self) -> Action:
        """The call as the permission rules and the inbox see it. The agent runs it itself."""
        name, call = self._name, self.as_call()
        if name == "bash":
            return Action(_no_output, self._needs(), "run a command", self._command, "bash")
        title = f"use {name}: {call.subject}" if call.subject else f"use {name}"
        if diff := self._diff()[0]:
            return Action(_no_output, self._needs(), f"change {call.subject}", diff, "diff")
        arguments = msgspec.json.format(msgspec.json.encode(call.input)).decode()
        return Action(_no_output, self._needs(), title, clip(arguments, MAX_CHARACTERS))

    def as_result(self) -> ToolResult:
        text = clip(encodable(self._output), MAX_CHARACTERS) or "(no output)"
        if self._known.status == "failed":
            return ToolResult(self.id, text, "error", summary="failed")
        diff, summary = self._diff()
        return ToolResult(self.id, text, summary=summary, diff=diff)

    def _needs(self) -> tuple[Need, ...]:
        name, paths, url = self._name, self._paths, self._arguments.get("url")
        if name == "bash" and self._command:
            return (RunCommand(self._command),)
        if name in ("edit_file", "delete_file") and paths:
            return tuple(map(WritePath, paths))
        if name == "grep" or (name == "read_file" and paths):
            return tuple(map(ReadPath, paths or [self._cwd]))
        if name == "web_fetch" and isinstance(url, str):
            return (FetchUrl(url),)
        return (Consent("it is a tool of the other agent's own, which no rule allows"),)

    @property
    def _name(self) -> str:
        known = self._known
        match known.raw_input:
            # Codex gives its MCP calls the same kind as a shell command.
            case {"server": str(server), "tool": str(tool)} if known.kind == "execute":
                name = f"mcp__{server}__{tool}"
            case _ if known.kind in _OUR_NAMES:
                return _OUR_NAMES[known.kind]
            case _:
                name = known.name or (known.title or "").partition("(")[0] or "tool"
        return re.sub(r"[^\w.-]+", "_", one_line(name, 60))

    @property
    def _arguments(self) -> Json:
        raw = self._known.raw_input
        return raw if isinstance(raw, dict) else {"input": raw} if raw else {}

    @property
    def _command(self) -> str:
        match self._arguments.get("command") or self._arguments.get("cmd"):
            case [str(shell), "-c" | "-lc", str(line)] if Path(shell).name in _SHELLS:
                return line
            case [*words]:
                return shlex.join(map(str, words))
            case str(line):
                return line
        return self._known.title or ""

    @property
    def _paths(self) -> list[Path]:
        named = [edit.path for edit in self._edits]
        named += [self._arguments.get(key) or "" for key in _PATH_ARGUMENTS]
        named += [location.path for location in self._known.locations or ()]
        usable = (name for name in named if name and isinstance(name, str) and "\0" not in name)
        return list(dict.fromkeys(self._cwd / name for name in usable))

    @property
    def _output(self) -> str:
        texts = [
            each.content.text
            for each in self._known.content or ()
            if isinstance(each, schema.ContentToolCallContent)
            and isinstance(each.content, schema.TextContentBlock)
        ]
        raw = self._known.raw_output
        if isinstance(raw, dict):
            raw = raw.get("formatted_output") or raw.get("output") or raw.get("stdout")
        text = "\n".join(texts) or (raw if isinstance(raw, str) else self._terminal)
        fenced = re.fullmatch(r"(?s)\s*(`{3,})\w*\n(.*?)\n?\1\s*", text)
        return fenced[2] if fenced else text

    def _shown(self, path: Path) -> str:
        return str(relative_if_inside(path, self._cwd))

    def _diff(self) -> tuple[str, str]:
        """The diff of all its edits, and a summary of that."""
        changes = [
            describe_change(self._shown(path), encodable(old).encode(), encodable(new).encode())
            for path, old, new in self._versions()
        ]
        diff = clip("\n".join(change[0] for change in changes), MAX_CHARACTERS)
        return diff, changes[0][1] if len(changes) == 1 else ""

    def _versions(self) -> Iterator[tuple[Path, str, str]]:
        """Each edit's text before and after. Line numbers need whole files, where we find them."""
        for edit in self._edits:
            path, old, new = self._cwd / edit.path, edit.old_text or "", edit.new_text
            text = self._read(path) if old and new and self.has_ended else ""
            if text.count(new) == 1:
                old, new = text.replace(new, old), text
            yield path, old, new

    def _read(self, path: Path) -> str:
        with suppress(OSError, ValueError, RuntimeError):
            inside = path.resolve().is_relative_to(self._cwd.resolve())
            if inside and path.is_file() and path.stat().st_size < _MAX_FILE_BYTES:
                return path.read_bytes().decode()
        return ""


async def _no_output() -> Output:
    return Output("")
