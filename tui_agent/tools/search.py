"""Finding files by name and by content. Ignored files are left out."""

from pathlib import Path

from pathspec import GitIgnoreSpec

from tui_agent.domain.access import ReadPath
from tui_agent.domain.base import Data
from tui_agent.domain.text import counted
from tui_agent.tools.contract import Action, Context, Output, Tool
from tui_agent.workspace.git import git

MAX_RESULTS = 200
MAX_WIDTH = 300
_EVERY_FILE = ("grep", "--no-index", "--exclude-standard", "-z")


class GlobArguments(Data, frozen=True):
    pattern: str


class GrepArguments(Data, frozen=True):
    pattern: str
    path: str = "."
    glob: str = "*"


class Glob(Tool[GlobArguments]):
    name, arguments, parallel = "glob", GlobArguments, True

    async def prepare(self, arguments: GlobArguments, context: Context) -> Action:
        folder = context.scope.cwd

        async def run() -> Output:
            listed = await git(folder, *_EVERY_FILE, "-L", "-E", "-e", "$^x", accept=(0, 1))
            names = GitIgnoreSpec.from_lines([arguments.pattern]).match_files(listed.fields)
            return _listing([str(n) for n in names if context.may_read(folder / n)], "file")

        return Action(run, (ReadPath(folder),), f"list {arguments.pattern}")


class Grep(Tool[GrepArguments]):
    name, arguments, parallel = "grep", GrepArguments, True

    async def prepare(self, arguments: GrepArguments, context: Context) -> Action:
        target = context.path(arguments.path)
        folder, only = (target, ".") if target.is_dir() else (target.parent, target.name)
        wanted = GitIgnoreSpec.from_lines([arguments.glob])

        async def run() -> Output:
            options = ("-n", "-I", "-P", "-e", arguments.pattern, "--", only)
            found = await git(folder, *_EVERY_FILE, *options, accept=(0, 1))
            rows = [line.split("\0", 2) for line in found.text.split("\n") if line.count("\0") > 1]
            matches = [
                f"{context.shown(folder / name)}:{number}:{text[:MAX_WIDTH]}"
                for name, number, text in rows
                if wanted.match_file(name) and context.may_read(Path(folder, name))
            ]
            return _listing(matches, "line")

        return Action(run, (ReadPath(target),), f"search {context.shown(target)}")


def _listing(results: list[str], noun: str) -> Output:
    more = ["[more are left out; narrow the search]"] if len(results) > MAX_RESULTS else []
    text = "\n".join(results[:MAX_RESULTS] + more) or "Nothing matches."
    return Output(text, counted(len(results), noun))
