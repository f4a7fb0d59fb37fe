"""One running language server, and the part of the protocol that we speak."""

import asyncio
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote_to_bytes, urlsplit

from tui_agent.config.slow_imports import import_heavy
from tui_agent.domain.base import Json
from tui_agent.domain.diagnostics import Diagnostic
from tui_agent.domain.text import one_line
from tui_agent.features.language_servers.catalogue import Installed
from tui_agent.features.language_servers.disk_state import DiskState
from tui_agent.features.language_servers.errors import RequestRefused, ServerFailed

if TYPE_CHECKING:
    from tui_agent.features.language_servers.connection import Connection, Spawn

ANSWER_SECONDS = 60
_MESSAGE_LIMIT = 400
_ERROR = 1
_ASK_AGAIN = (-32800, -32801, -32802)  # The server cancelled the request, as files had changed.
_TSSERVER_REQUEST = "typescript.tsserverRequest"
_CAPABILITIES = {
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        # Without this, a server would watch the disk itself, and learn of changes too late.
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
    },
    "textDocument": {
        "diagnostic": {"dynamicRegistration": True},
        "publishDiagnostics": {"versionSupport": True},
        "definition": {},
        "references": {},
    },
}


async def load_client() -> None:
    await asyncio.to_thread(import_heavy, "tui_agent.features.language_servers.connection")


def path_of(uri: str) -> Path | None:
    parts = urlsplit(uri)
    return Path(os.fsdecode(unquote_to_bytes(parts.path))) if parts.scheme == "file" else None


class LanguageServer:
    """A running server. No document stays open between uses, so it then sees only the disk."""

    def __init__(
        self, installed: Installed, workspace: Path, disk: DiskState, spawn: "Spawn"
    ) -> None:
        self.installed, self.workspace, self.disk = installed, workspace, disk
        self.connection: Connection | None = None
        self._capabilities: Json = {}
        self._pushes = False  # It cannot be asked for errors, and only sends them by itself.
        self._versions = itertools.count(1)
        self._open: dict[str, str] = {}  # The text of each open document, by name.
        self._awaited: dict[tuple[Path | None, int], asyncio.Future[Any]] = {}
        self._started = asyncio.create_task(self._start(spawn))
        self._started.add_done_callback(lambda task: task.cancelled() or task.exception())

    @property
    def ended(self) -> bool:
        return self._started.done() and not (self.connection and self.connection.alive)

    @property
    def _rpc(self) -> "Connection":
        assert self.connection
        return self.connection

    def stop(self) -> None:
        self._started.cancel()
        if self.connection:
            self.connection.close()

    async def catch_up(self, disk: DiskState) -> None:
        """Wait for the start, which goes on if the caller gives up, and report changed files."""
        await asyncio.wait([self._started])
        if self._started.cancelled():
            raise ServerFailed("It was stopped.")
        self._started.result()
        changes = [
            {"uri": Path(p).as_uri(), "type": how} for p, how in disk.changes_since(self.disk)
        ]
        self.disk = disk
        if changes:
            self._rpc.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    @contextmanager
    def documents(self, texts: Mapping[str, str], unsaved: Iterable[str] = ()) -> Iterator[None]:
        """Have the server see these texts in place of the files. The `unsaved` differ from them."""
        try:
            for name, text in texts.items():
                self._open_document(name, text)
            for name in filter(texts.__contains__, unsaved):
                # Pyright looks at a file's importers again only after a change.
                document = {"uri": self._uri(name), "version": next(self._versions)}
                change = {"textDocument": document, "contentChanges": [{"text": texts[name]}]}
                self._rpc.notify("textDocument/didChange", change)
            yield
        finally:
            for name in list(self._open):
                self._close_document(name)

    async def errors(self, name: str) -> list[Diagnostic]:
        """The errors in an open document."""
        lines, found = self._open[name].removesuffix("\n").split("\n"), []
        for item in await self._diagnostics(name):
            if item.get("severity", _ERROR) == _ERROR:
                index = max(0, min(item["range"]["start"]["line"], len(lines) - 1))
                message = one_line(item["message"], _MESSAGE_LIMIT)
                code, server = one_line(str(item.get("code") or "")), self.installed.kind.name
                found.append(
                    Diagnostic(name, index + 1, message, code, server, lines[index].strip())
                )
        return sorted(found, key=lambda each: each.line)

    async def ask(self, method: str, name: str, **params: object) -> Any:
        """Make a request about an open document."""
        asked = {"textDocument": {"uri": self._uri(name)}, **params}
        try:
            return await self._rpc.request(f"textDocument/{method}", asked, ANSWER_SECONDS)
        except RequestRefused as refusal:
            if refusal.code not in _ASK_AGAIN:
                raise
        return await self._rpc.request(f"textDocument/{method}", asked, ANSWER_SECONDS)

    async def _start(self, spawn: "Spawn") -> None:
        await load_client()
        from tui_agent.features.language_servers.connection import Connection

        root = self.installed.root
        folders = [{"uri": root.as_uri(), "name": root.name}]
        handlers = {
            "workspace/configuration": lambda params: [{} for _ in params["items"]],
            "workspace/workspaceFolders": lambda _: folders,
            "workspace/diagnostic/refresh": lambda _: None,
            "client/registerCapability": lambda _: None,
            "client/unregisterCapability": lambda _: None,
            "window/workDoneProgress/create": lambda _: None,
            "textDocument/publishDiagnostics": self._published,
        }
        try:
            self.connection = Connection(spawn, handlers)
        except OSError as error:
            raise ServerFailed(f"It could not be started: {error}.") from None
        opening = {
            "processId": None,  # Ours means nothing in the sandbox.
            "clientInfo": {"name": "tui-agent"},
            "rootUri": root.as_uri(),
            "workspaceFolders": folders,
            "initializationOptions": self.installed.kind.options,
            "capabilities": _CAPABILITIES,
        }
        try:
            answer = await self._rpc.request("initialize", opening, ANSWER_SECONDS)
        except RequestRefused as refusal:
            raise ServerFailed(str(refusal)) from None
        self._capabilities = answer["capabilities"]
        self._rpc.notify("initialized", {})

    async def _diagnostics(self, name: str) -> Any:
        commands = (self._capabilities.get("executeCommandProvider") or {}).get("commands", ())
        if _TSSERVER_REQUEST in commands:
            return await self._from_tsserver(name)
        if not self._pushes:
            # We ask even one that did not offer it, since some register it only later.
            try:
                return (await self.ask("diagnostic", name))["items"]
            except RequestRefused as refusal:
                if refusal.code in _ASK_AGAIN or self._capabilities.get("diagnosticProvider"):
                    raise
                self._pushes = True
        return await self._next_push(name)

    async def _next_push(self, name: str) -> Any:
        """Only a push that names the document's version is known not to be about older text."""
        key = (self.workspace / name, self._open_document(name, self._close_document(name)))
        pushed = self._awaited[key] = asyncio.Future()
        try:
            return await self._rpc.wait(pushed, ANSWER_SECONDS)
        finally:
            del self._awaited[key]

    def _published(self, params: Json) -> None:
        pushed = self._awaited.get((path_of(params["uri"]), params.get("version", 0)))
        if pushed and not pushed.done():
            pushed.set_result(params["diagnostics"])

    async def _from_tsserver(self, name: str) -> list[Json]:
        """typescript-language-server pushes without versions, but passes a question on."""
        found = []
        for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            asked = {
                "command": _TSSERVER_REQUEST,
                "arguments": [command, {"file": self._uri(name)}],
            }
            answer = await self._rpc.request("workspace/executeCommand", asked, ANSWER_SECONDS)
            if not answer or "body" not in answer:
                raise RequestRefused(0, f"It had no answer to {command}.")
            found += [each for each in answer["body"] if each["category"] == "error"]
        return [
            {
                "range": {"start": {"line": each["start"]["line"] - 1}},
                "message": each["text"],
                "code": each.get("code"),
            }
            for each in found
        ]

    def _open_document(self, name: str, text: str) -> int:
        self._open[name], version = text, next(self._versions)
        language = self.installed.kind.languages[Path(name).suffix]
        document = {"uri": self._uri(name), "languageId": language, "version": version}
        self._rpc.notify("textDocument/didOpen", {"textDocument": document | {"text": text}})
        return version

    def _close_document(self, name: str) -> str:
        self._rpc.notify("textDocument/didClose", {"textDocument": {"uri": self._uri(name)}})
        return self._open.pop(name)

    def _uri(self, name: str) -> str:
        return (self.workspace / name).as_uri()
