"""List the modules that `serve` runs, or add an example."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tui_agent.channels.modules import manifest
from tui_agent.cli.arguments import Parser
from tui_agent.cli.terminal import say, say_json, warn
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal

_EXAMPLES = Path(manifest.__file__).with_name("examples")


class _Row(Data, frozen=True):
    name: str
    mode: str = ""
    program: str = ""
    replyable: bool = False
    cron: str = ""
    problem: str = ""


def main(argv: Sequence[str]) -> int:
    parser = Parser(prog="tui-agent modules", description=__doc__)
    parser.add_argument("action", nargs="?", choices=("list", "add"), default="list")
    parser.add_argument("example", nargs="?", choices=sorted(e.name for e in _EXAMPLES.iterdir()))
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(argv)
    if (arguments.action == "add") != bool(arguments.example):
        parser.error("Write `list`, or `add` with the name of an example")
    if arguments.example:
        _add(arguments.example)
        warn("It runs from the next start of `tui-agent serve` or /serve.")
    manifests, problems = manifest.discover()
    rows = [*map(_row, manifests), *(_Row(name, problem=why) for name, why in problems.items())]
    if arguments.json:
        say_json(rows)
    else:
        say("\n".join(map(_line, rows)) or f"There are no modules in {manifest.modules_dir()}.")
    return 2 if problems else 0


def _add(example: str) -> None:
    folder = manifest.modules_dir() / example
    try:
        shutil.copytree(_EXAMPLES / example, folder, ignore=shutil.ignore_patterns("__pycache__"))
    except OSError as error:
        raise Refusal(f"Cannot make {folder}: {error.strerror or error}.") from None


def _row(module: manifest.Manifest) -> _Row:
    cron = module.timetable.cron if module.timetable else ""
    mode = "timer" if cron else "daemon"
    return _Row(module.name, mode, str(module.program), module.replyable, cron)


def _line(row: _Row) -> str:
    kind = f"timer, {row.cron} UTC" if row.cron else "daemon" + ", replyable" * row.replyable
    return f"{row.name}: {row.problem or f'{kind}, runs {row.program}'}"
