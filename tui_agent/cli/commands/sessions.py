"""List, search, show, export and delete sessions."""

import argparse
from collections.abc import Sequence
from datetime import datetime

from tui_agent.cli.arguments import Parser, positive_int
from tui_agent.cli.stored_sessions import find_with_saved_work, repository_of, with_log
from tui_agent.cli.terminal import say, say_json, warn
from tui_agent.config.paths import Project, starting_folder
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.export import session_json, session_markdown
from tui_agent.domain.text import counted
from tui_agent.features.saved_work.deletion import delete_session
from tui_agent.store.archive import MOST_HITS, Archive
from tui_agent.store.exports import export_session
from tui_agent.store.log import EventLog


def main(argv: Sequence[str]) -> int:
    arguments = _parse(argv)
    if getattr(arguments, "id", None) == "":
        raise ConfigError("The id is empty. `tui-agent sessions list` shows the ids.")

    async def run(log: EventLog) -> None:
        async with Archive(log.database) as archive:
            await arguments.run(log, archive, arguments)
        for problem in archive.problems:
            warn(problem)

    with_log(run)
    return 0


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser(prog="tui-agent sessions", description=__doc__)
    parser.add_argument("--json", action="store_true")
    subparsers = parser.add_subparsers(required=True, metavar="ACTION")
    actions = {}
    for name, run, summary in (
        ("list", _list, "list sessions, the latest first"),
        ("search", _search, "find messages, those of children too, the latest first"),
        ("show", _export, "print a session's conversation"),
        ("export", _export, "print or save a session as Markdown or JSON"),
        ("delete", _delete, "delete a session for good, with its checkpoints and worktrees"),
        ("rebuild", _rebuild, "rebuild the lists and indexes from the log"),
    ):
        actions[name] = subparsers.add_parser(name, help=summary, allow_abbrev=False)
        actions[name].add_argument("--json", action="store_true", default=argparse.SUPPRESS)
        actions[name].set_defaults(run=run, output=None)
    for name in ("list", "search"):
        actions[name].add_argument("--all", action="store_true", help="in every project")
    for name in ("show", "export", "delete"):
        actions[name].add_argument("id", help="a session's id, or the start of it")
    actions["delete"].add_argument(
        "--discard-work", action="store_true", help="delete its unmerged work too"
    )
    actions["search"].add_argument("query", nargs="+", help="put -- before one that starts with -")
    actions["search"].add_argument("--limit", type=positive_int, default=MOST_HITS, metavar="N")
    actions["export"].add_argument("-o", "--output", metavar="FILE", help="JSON if it is FILE.json")
    return parser.parse_args(argv)


async def _list(_: EventLog, archive: Archive, arguments: argparse.Namespace) -> None:
    sessions = await archive.sessions(everywhere=arguments.all)
    lines = [
        f"{row.session_id}  {_local_time(row.updated_at)}  "
        f"{row.title}{_folder_note(row.cwd, arguments)}"
        for row in sessions
    ]
    _print_result(arguments, sessions, "\n".join(lines) or "There is no session yet.")


async def _search(_: EventLog, archive: Archive, arguments: argparse.Namespace) -> None:
    limit = min(arguments.limit, 2**31)
    hits = await archive.search(" ".join(arguments.query), everywhere=arguments.all, limit=limit)
    lines = [
        f"{hit.session_id}  {_local_time(hit.at)}  {hit.title}{_folder_note(hit.cwd, arguments)}\n"
        f"    {hit.agent_id}, {hit.role}: {hit.snippet}"
        for hit in hits
    ]
    _print_result(arguments, hits, "\n".join(lines) or "No message matches.")


async def _export(_: EventLog, archive: Archive, arguments: argparse.Namespace) -> None:
    session_id, records = await archive.read(arguments.id)
    if arguments.output not in (None, "", "-"):
        path = export_session(session_id, records, arguments.output, starting_folder())
        _print_result(arguments, {"session_id": session_id, "path": str(path)}, f"Saved as {path}.")
    elif arguments.json:
        say_json(session_json(session_id, records))
    else:
        say(session_markdown(session_id, records))


async def _delete(log: EventLog, _: Archive, arguments: argparse.Namespace) -> None:
    project = Project.at(starting_folder())
    repository = repository_of(project)
    session_id = await find_with_saved_work(log, repository, arguments.id)
    discard = arguments.discard_work
    for note in await delete_session(project, log, repository, session_id, discard_work=discard):
        warn(note)
    _print_result(arguments, {"session_id": session_id}, f"Deleted {session_id}.")


async def _rebuild(log: EventLog, _: Archive, arguments: argparse.Namespace) -> None:
    events = await log.rebuild()
    _print_result(arguments, {"events": events}, f"Replayed {counted(events, 'event')}.")


def _print_result(arguments: argparse.Namespace, value: object, text: str) -> None:
    if arguments.json:
        say_json(value)
    else:
        say(text)


def _local_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


def _folder_note(cwd: str, arguments: argparse.Namespace) -> str:
    return f"  ({cwd})" if arguments.all else ""
