"""The language servers that we know, and finding the one that is installed for a file."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from msgspec import field

from tui_agent.config.lenient import read_json
from tui_agent.config.sections.language_servers import LanguageServerSettings
from tui_agent.domain.base import Data, Json
from tui_agent.domain.errors import ConfigError
from tui_agent.process.loan import is_python_environment

OFF_SWITCH = "TUI_AGENT_LANGUAGE_SERVERS"
_FIRST_NATIVE_TYPESCRIPT = 7
_ENTRIES_SAMPLED = 1000
_PYTHON = dict.fromkeys((".py", ".pyi"), "python")
_TYPESCRIPT = {
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    ".tsx": "typescriptreact",
    ".jsx": "javascriptreact",
}


ServerKey = tuple[str, Path]  # A server's name and its root. No two workspaces share a server.


class ServerKind(Data, frozen=True):
    name: str
    command: tuple[str, ...]
    languages: dict[str, str]  # The protocol's name for the language, by extension.
    options: Json = field(default_factory=dict)


# Of those for one language, the first that is installed is used.
_KNOWN = (
    ServerKind("ty", ("ty", "server"), _PYTHON),
    ServerKind("basedpyright", ("basedpyright-langserver", "--stdio"), _PYTHON),
    ServerKind("pyright", ("pyright-langserver", "--stdio"), _PYTHON),
    ServerKind("tsc", ("tsc", "--lsp", "--stdio"), _TYPESCRIPT),
    ServerKind(
        "typescript-language-server",
        ("typescript-language-server", "--stdio"),
        _TYPESCRIPT,
        # The syntax server would answer from one file alone while the project loads.
        {"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
    ),
    ServerKind("gopls", ("gopls",), {".go": "go"}),
)


class Installed(Data, frozen=True):
    """A server that can be started. `root` is the folder of the workspace that it works on."""

    kind: ServerKind
    program: str
    root: Path
    python: Path | None = None  # The project's own virtual environment.

    @property
    def key(self) -> ServerKey:
        return self.kind.name, self.root


def is_enabled(settings: LanguageServerSettings) -> bool:
    return settings.enabled and os.environ.get(OFF_SWITCH) != "off"


class Catalogue:
    def __init__(self, settings: LanguageServerSettings) -> None:
        self._custom = [
            ServerKind(
                name,
                server.command,
                {
                    f".{extension}": server.language or extension
                    for extension in (each.lstrip("*.") for each in server.extensions)
                },
                server.options,
            )
            for name, server in settings.custom.items()
        ]
        self.enabled = is_enabled(settings)
        known = (kind for kind in _KNOWN if kind.name not in settings.custom)
        every = (*self._custom, *known) if self.enabled else ()
        self.kinds = [kind for kind in every if kind.name not in settings.disabled]
        self.extensions = frozenset(each for kind in self.kinds for each in kind.languages)

    def kinds_for(self, name: str) -> list[ServerKind]:
        return [kind for kind in self.kinds if Path(name).suffix in kind.languages]

    def find(self, workspace: Path, name: str, search_path: str) -> Installed | None:
        """The server for a file. The user's own definition wins, then the project's own program."""
        if not (kinds := self.kinds_for(name)):
            return None
        parents = (workspace / name).parents
        folders = list(takewhile(lambda folder: folder.is_relative_to(workspace), parents))
        environments = (folder / each for folder in folders for each in (".venv", "venv", "env"))
        python = next(filter(is_python_environment, environments), None)
        own = [python / "bin"] if python else []
        own += [folder / "node_modules" / ".bin" for folder in folders]
        # A relative entry of PATH would lead to our own working directory.
        paths = [list(map(str, own)), list(filter(os.path.isabs, search_path.split(os.pathsep)))]
        choices = [(kind, path) for path in paths for kind in kinds]
        for kind, path in sorted(choices, key=lambda choice: choice[0] not in self._custom):
            word = kind.command[0]
            word = str(workspace / os.path.expanduser(word)) if "/" in word else word  # noqa: PTH111
            if not (program := shutil.which(word, path=os.pathsep.join(path))):
                continue
            if word == "tsc" and _typescript_version(folders, program) < _FIRST_NATIVE_TYPESCRIPT:
                continue
            root = python.parent if python and ".py" in kind.languages else workspace
            return Installed(kind, program, root, python)
        return None

    def sample_files(self, workspace: Path) -> Iterator[str]:
        """A source file of each kind that lies near the top of the workspace."""
        folders, wanted, seen = [workspace], set(self.extensions), 0
        while folders and wanted and seen < _ENTRIES_SAMPLED:
            with suppress(OSError), os.scandir(folders.pop(0)) as entries:
                for entry in entries:
                    seen += 1
                    if entry.name.startswith(".") or entry.name in ("node_modules", "venv", "env"):
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(Path(entry.path))
                    elif (extension := os.path.splitext(entry.name)[1]) in wanted:  # noqa: PTH122
                        wanted.remove(extension)
                        yield os.path.relpath(entry.path, workspace)


def _typescript_version(folders: list[Path], program: str) -> int:
    """The major version of the project's TypeScript, or else of the one that `program` is from."""
    packages = [folder / "node_modules" / "typescript" for folder in folders]
    for package in (*packages, Path(program).resolve().parent.parent):
        with suppress(ConfigError, KeyError, ValueError):
            return int(str(read_json(package / "package.json")["version"]).partition(".")[0])
    return 0
