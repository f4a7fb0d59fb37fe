"""What a repository asks to run or allow, and which of that the user has agreed to."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import msgspec

from tui_agent.config.lenient import read_json
from tui_agent.config.paths import Project, relative_if_inside
from tui_agent.config.writing import save_text
from tui_agent.domain.base import Data
from tui_agent.domain.errors import ConfigError

_ARGUMENT = r"""(?:"[^"]*"|'[^']*'|[^\s;&|()<>"'])+"""
# The first choice is a redirection of output with its target, which is written and never run.
_WORD = re.compile(rf"(?:\d*|&)>[>|&]?[ \t]*{_ARGUMENT}|([;&|\n(]|{_ARGUMENT})")
_RUNS_NOTHING = ("echo", "printf", "tee", "cat", "jq", "date", "touch", "logger", "grep", "tail")
_INTERPRETER = re.compile(r"(.*/)?((ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ruby|perl|php|run)")
_PROJECT_DIR = re.compile(r"\$\{?(CLAUDE|TUI_AGENT)_PROJECT_DIR(:-[^}]*)?\}?")

# What the interface and an editor say above `Trust.describe`.
TRUST_WARNING = (
    "Except where it says so, these run as you, outside the sandbox, or let agents act unasked."
)


class TrustRequest(Data, frozen=True):
    """One thing in a repository's file that needs the user's consent before it takes effect.

    `text` is shown to the user. `seal` is a hash of whatever else must not change unnoticed.
    """

    file: str
    text: str
    seal: str = ""

    @classmethod
    def of(
        cls, project: Project, file: Path, text: str, *, runs: str = "", folder: str = "."
    ) -> "TrustRequest":
        """The repository's scripts that the command `runs` starts in `folder` are part of it."""
        shown = relative_if_inside(file, project.root)
        return cls(str(shown), text, seal(runs, project.root, folder))

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.text, self.seal]).encode()).hexdigest()


class Trust:
    """The user's answers. They are kept in our data folder, where no repository can write them."""

    def __init__(self, project: Project, *, everything: bool = False) -> None:
        self.everything = everything
        self._root = str(project.root)
        self._file = project.data_dir / "trust.json"
        self._answers: dict[str, dict[str, bool]] = {}  # By file, then by digest.
        self._read()

    def _read(self) -> None:
        # A damaged record trusts nothing, and the user is asked anew.
        with suppress(ConfigError, msgspec.ValidationError):
            answers = read_json(self._file).get(self._root, {})
            self._answers = msgspec.convert(answers, dict[str, dict[str, bool]])

    def allows(self, *trust_requests: TrustRequest) -> bool:
        return self.everything or all(map(self._answer_to, trust_requests))

    def is_new(self, request: TrustRequest) -> bool:
        return not self.everything and self._answer_to(request) is None

    def answer(self, trust_requests: Sequence[TrustRequest], *, trusted: bool) -> None:
        """Replaces the earlier answers for their files. Those for another subfolder's stay."""
        self._read()  # Or what was answered elsewhere meanwhile would be overwritten.
        self._store(trust_requests, trusted=trusted)

    def revoke(self, trust_requests: Sequence[TrustRequest]) -> None:
        """Says no to these, and forgets all other answers."""
        self._answers.clear()
        self._store(trust_requests, trusted=False)

    def _store(self, trust_requests: Sequence[TrustRequest], *, trusted: bool) -> None:
        self._answers |= {request.file: {} for request in trust_requests}
        for request in trust_requests:
            self._answers[request.file][request.digest] = trusted
        save_text(self._file, json.dumps({self._root: self._answers}))

    def _answer_to(self, request: TrustRequest) -> bool | None:
        return self._answers.get(request.file, {}).get(request.digest)

    def describe(self, trust_requests: Iterable[TrustRequest]) -> str:
        """Every request in full, under its file, with nothing in it that a terminal would hide."""
        lines = []
        for file, group in groupby(sorted(trust_requests, key=lambda w: w.file), lambda w: w.file):
            lines.append(_visible(file))
            for request in group:
                mark = "(new or changed) " if self._answers and self.is_new(request) else ""
                lines.append(f"  {mark}{_visible(request.text)}")
        return "\n".join(lines)


def seal(command: str, root: Path, folder: str = ".") -> str:
    """Hash the files under `root` that a command runs, itself or through an interpreter."""
    bases = dict.fromkeys((root / folder, root))  # A variable may lead back to the top.
    paths = (Path(os.path.normpath(base / word)) for word in _programs(command) for base in bases)
    files = [path for path in paths if path.is_relative_to(root) and os.path.isfile(path)]  # noqa: PTH113
    digests = []
    for path in files:
        with suppress(OSError), path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return ",".join(digests)


def _programs(command: str) -> Iterator[str]:
    """The words of a shell command that name a program, or an interpreter's script."""
    expected, only_data = True, False
    found = _WORD.findall(command.replace("$(git rev-parse --show-toplevel)", "."))
    for written in filter(None, found):
        word = _PROJECT_DIR.sub(".", re.sub("[\"']", "", written))
        if written in (*";&|\n(",):
            expected, only_data = True, False
        elif only_data and "`" not in word:
            continue
        elif word in ("source", ".", "exec", "env") or _INTERPRETER.fullmatch(word):
            expected = True
        elif expected and not word.startswith("-") and "=" not in word:
            expected, only_data = False, word in _RUNS_NOTHING
            yield word
        else:
            only_data = False


def _visible(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
