"""Listing and searching a folder with `rg`, or else git. Ignored files are left out.

Results are read as they come, so the program stops as soon as the caller has enough.
"""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import IO, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tui_agent.config.credentials import child_environment
from tui_agent.domain.errors import Refusal
from tui_agent.domain.globs import expand_choices, path_patterns
from tui_agent.files.lookup import comparable_name
from tui_agent.files.transcoding import NOT_UTF8, copy_as_utf8, looks_binary

T = TypeVar("T")
NameFilter = Callable[[str], bool]

MAX_WIDTH = 300
MAX_PATTERN = 1000
SECONDS = 30
_MAX_TRANSCODED = 50_000
_MAX_BRACKETS = 6
_BRACKETS = re.compile(r"(?<!\\)(\[++[^\[\]/]++\]++)")
_PIECE = 65_536
_RG = ("rg", "--no-config", "--hidden", "--no-require-git", "--no-messages", "-g", "!.git", "-0")
_RG_LINES = ("--engine=auto", "--crlf", "--no-heading", "-H", "-n", "--column")
_GIT = ("git", "-c", "core.fsmonitor=", "-c", "grep.fullName=false", "--literal-pathspecs")
_GIT_GREP = (*_GIT, "grep", "--no-index", "--exclude-standard", "--no-color", "-z")
_RG_ROW = re.compile(rb"([^\0]+)\0(\d+)(?::(\d+):|-)")
_GIT_ROW = re.compile(rb"([^\0]+)\0(\d+)\0(?:(\d+)\0)?")


class MatchedLine(Struct, frozen=True, order=True):
    name: str
    number: int
    text: str
    matches: bool  # Otherwise it is context.
    column: int = 0  # Where the first match starts, in characters. Far into a line, in bytes.


class SearchResult(Struct, Generic[T], frozen=True):
    """The sorted results of a search, which is not `complete` if it reached the limit or ran
    out of time.
    """

    items: list[T]
    complete: bool


def name_filter(pattern: str) -> NameFilter:
    """Compile a file pattern.

    It works as in .gitignore, with `{a,b}` for choices and a leading `!` for "all but".
    """
    if len(pattern) > MAX_PATTERN:
        raise Refusal(f"A file pattern may have {MAX_PATTERN:,} characters.")
    written = re.sub(r"^\./", "/", comparable_name(pattern).removeprefix("!"))
    try:
        choices = expand_choices(re.sub("^#", r"\\#", written))
        readings = (each for choice in choices for each in _bracket_readings(choice))
        spec = path_patterns(readings, strict=True)
    except (ValueError, re.error) as error:
        problem = f"{pattern!r} is no file pattern ({error})."
        raise Refusal(f"{problem} Write it like src/**/*.py.") from None
    return lambda name: spec.match_file(comparable_name(name)) != pattern.startswith("!")


def _bracket_readings(pattern: str) -> Iterator[str]:
    """Read each `[id]` both as a set of characters and as the name that web frameworks use."""
    parts = [[part] for part in _BRACKETS.split(pattern, _MAX_BRACKETS)]
    for readings in parts[1::2]:
        literal = re.sub(r"([\[\]])", r"\\\1", readings[0])
        try:
            path_patterns(readings, strict=True)
        except (ValueError, re.error):  # As a set, `[user-id]` has the backward range r-i.
            readings.clear()
        readings.append(literal)
    return map("".join, product(*parts))


async def list_files(folder: Path, limit: int, wanted: NameFilter = bool) -> SearchResult[str]:
    """List the files under a folder, with names relative to it."""
    command: tuple[str, ...]
    if shutil.which("rg"):
        command = (*_RG, "--files")
    elif await _is_in_repository(folder):
        command = (*_GIT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    else:
        command = (*_GIT_GREP, "--files-without-match", "-E", "-e", "x^")

    if command[0] == "git":
        wanted = _only_files(folder, wanted)
    found = await _collect(command, folder, partial(_names, wanted), limit)
    return SearchResult(sorted(found.items), found.complete)


def _only_files(folder: Path, wanted: NameFilter) -> NameFilter:
    """Git's index remembers a deleted file, and has entries for submodules."""
    return lambda name: wanted(name) and Path(folder, name).is_file()


def _names(wanted: NameFilter, output: IO[bytes]) -> Iterator[str]:
    rest, previous = b"", ""
    while piece := os.read(output.fileno(), _PIECE):
        *whole, rest = (rest + piece).split(b"\0")
        for name in map(os.fsdecode, whole):
            if name != previous and wanted(name):  # Git repeats a file that is in conflict.
                yield name
            previous = name


async def find_lines(
    folder: Path, only: str, pattern: str, context: int, limit: int, wanted: NameFilter
) -> SearchResult[MatchedLine]:
    """Search the file `only`, or the whole folder if that is a dot, as `read_file` reads it."""
    others = SearchResult([only], True) if only != "." else await _list_not_utf8(folder, wanted)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        originals, in_time = await asyncio.to_thread(
            copy_as_utf8, folder, others.items, Path(scratch), SECONDS
        )
        copied = set(originals.values())
        found = await _search(
            folder, only, pattern, context, limit, lambda name: name not in copied and wanted(name)
        )
        lines, complete = found.items, found.complete and others.complete and in_time
        if originals:
            found = await _search(Path(scratch), ".", pattern, context, limit, bool)
            lines += [replace(line, name=originals[line.name]) for line in found.items]
            complete &= found.complete
    return SearchResult(sorted(lines)[:limit], complete and len(lines) <= limit)


async def scan_lines(
    folder: Path,
    pattern: str,
    limit: int,
    *,
    wanted: NameFilter = bool,
    suffixes: Sequence[str] = (),
    heard: Callable[[MatchedLine], None] | None = None,
) -> SearchResult[MatchedLine]:
    """Search in one pass, in which only ASCII is sure to match a file that is not UTF-8.

    `heard` is called in a worker thread with each line as it is found.
    """

    def chosen(name: str) -> bool:
        return (not suffixes or name.endswith(tuple(suffixes))) and wanted(name)

    # A type, unlike a glob, does not bring back ignored files.
    types = [*(f"--type-add=chosen:*{each}" for each in suffixes), "--type=chosen"]
    options = ("--line-buffered", *(types if suffixes else ()))
    return await _search(folder, ".", pattern, 0, limit, chosen, options, heard)


def literal(text: str) -> str:
    """A pattern that matches this text. `re.escape` escapes more than `rg` accepts."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


async def _list_not_utf8(folder: Path, wanted: NameFilter) -> SearchResult[str]:
    command: tuple[str, ...]
    if shutil.which("rg"):
        command = (*_RG, "--encoding=none", "-a", "-l", "-e", f"(?-u){NOT_UTF8}")
    else:
        command = (*_GIT_GREP, "-a", "-l", "-P", "-e", NOT_UTF8)

    def names(output: IO[bytes]) -> Iterator[str]:
        listed = _names(_only_files(folder, wanted), output)
        return (name for name in listed if not looks_binary(folder / name))

    return await _collect(command, folder, names, _MAX_TRANSCODED, {"LC_ALL": "C"})


async def _search(
    folder: Path,
    only: str,
    pattern: str,
    context: int,
    limit: int,
    wanted: NameFilter,
    rg_options: Sequence[str] = (),
    heard: Callable[[MatchedLine], None] | None = None,
) -> SearchResult[MatchedLine]:
    program: tuple[str, ...]
    if shutil.which("rg"):
        program, row = (*_RG, *_RG_LINES, *rg_options), _RG_ROW
    else:
        program, row = (*_GIT_GREP, "-I", "-P", "-n", "--column"), _GIT_ROW
        pattern = f"(*ANYCRLF){pattern}"  # So that `$` matches before a carriage return.
        if only != ".":
            program = (*program, "--no-exclude-standard")

    def lines(output: IO[bytes]) -> Iterator[MatchedLine]:
        last_name, is_wanted = "", False
        while piece := output.readline(_PIECE):
            head = row.match(piece)
            column = int(head[3] or 1) - 1 if head else 0
            text = _excerpt(output, piece[head.end() if head else 0 :], column)
            if head:
                if (name := os.fsdecode(head[1]).removeprefix("./")) != last_name:
                    last_name, is_wanted = name, wanted(name) and Path(folder, name).is_file()
                if is_wanted:
                    at = column if _start(column) else len(text[:column].decode(errors="replace"))
                    line = MatchedLine(name, int(head[2]), _shown(text, column), bool(head[3]), at)
                    if heard:
                        heard(line)
                    yield line

    command = (*program, f"-C{context}", "-e", pattern, "--", "." if only == "." else f"./{only}")
    found = await _collect(command, folder, lines, limit)
    return SearchResult(sorted(found.items), found.complete)


async def _is_in_repository(folder: Path) -> bool:
    command = (*_GIT, "rev-parse", "--is-inside-work-tree")
    try:
        return (await _collect(command, folder, iter, 1)).items == [b"true\n"]
    except Refusal:
        return False


def _start(column: int) -> int:
    return column - MAX_WIDTH // 3 if column > MAX_WIDTH * 2 // 3 else 0


def _excerpt(output: IO[bytes], piece: bytes, column: int) -> bytes:
    """Read to the end of the line, keeping only the part around the column."""
    start, kept = _start(column), b""
    while True:
        kept += piece[start : start + MAX_WIDTH * 4 - len(kept)]
        start = max(0, start - len(piece))
        if piece.endswith(b"\n") or not (piece := output.readline(_PIECE)):
            return kept.rstrip(b"\r\n")


def _shown(excerpt: bytes, column: int) -> str:
    text = excerpt.decode(errors="replace")
    return "…" * bool(_start(column)) + text[:MAX_WIDTH] + "…" * (len(text) > MAX_WIDTH)


async def _collect(
    command: tuple[str, ...],
    folder: Path,
    parse: Callable[[IO[bytes]], Iterator[T]],
    limit: int,
    variables: dict[str, str] | None = None,
) -> SearchResult[T]:
    """Run a command in a worker thread, and parse its output until the limit is reached."""
    if any("\0" in argument for argument in command):
        raise Refusal(r"The pattern holds a NUL character. Write it as \x00.")
    inherited = child_environment(variables)
    env = {k: v for k, v in inherited.items() if not re.match("GIT_(?!CONFIG)", k)}
    started: list[subprocess.Popen[bytes]] = []
    stopped = threading.Event()

    def stop() -> None:
        """Kill the whole process group, since `rg` may be a script that starts the real one."""
        stopped.set()
        if started and started[0].returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(started[0].pid, signal.SIGKILL)

    def run() -> SearchResult[T]:
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            ) as process:
                assert process.stdout
                started.append(process)
                deadline = threading.Timer(0 if stopped.is_set() else SECONDS, stop)
                deadline.start()
                try:
                    items = list(islice(parse(process.stdout), limit + 1))
                    if len(items) <= limit:
                        process.wait()
                finally:
                    deadline.cancel()
                    stop()
            errors.seek(0)
            complaint = errors.read(2000).decode(errors="replace").strip()
        if process.returncode > 1 and complaint and not items:
            raise Refusal(f"The search failed: {complaint}")
        return SearchResult(items[:limit], len(items) <= limit and process.returncode >= 0)

    try:
        return await asyncio.to_thread(run)
    finally:
        stop()
