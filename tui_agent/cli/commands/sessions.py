"""List and show this project's sessions."""

import argparse
from collections.abc import Sequence
from datetime import datetime

from tui_agent.cli.arguments import Parser
from tui_agent.cli.stored import with_log
from tui_agent.cli.terminal import say, say_json
from tui_agent.domain.export import session_json, session_markdown
from tui_agent.domain.text import counted
from tui_agent.store.log import EventLog
from tui_agent.store.sessions import find_session, list_sessions


def main(argv: Sequence[str]) -> int:
    parser = Parser(prog="tui-agent sessions", description=__doc__)
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for name, run, summary, operand in (
        ("list", _list, "list sessions, the latest first", None),
        ("show", _show, "print a session's conversation", "id"),
        ("rebuild", _rebuild, "rebuild the lists and indexes from the log", None),
    ):
        action = actions.add_parser(name, help=summary)
        action.add_argument("--json", action="store_true")
        action.set_defaults(run=run)
        if operand:
            action.add_argument(operand)
    arguments = parser.parse_args(argv)
    with_log(lambda log: arguments.run(log, arguments))
    return 0


async def _list(log: EventLog, arguments: argparse.Namespace) -> None:
    sessions = await list_sessions(log.database)
    if arguments.json:
        say_json(sessions)
        return
    for row in sessions:
        when = datetime.fromtimestamp(row.updated_at)
        say(f"{row.session_id}  {when:%Y-%m-%d %H:%M}  {row.title}")
    if not sessions:
        say("This project has no session yet.")


async def _show(log: EventLog, arguments: argparse.Namespace) -> None:
    session_id = await find_session(log.database, arguments.id)
    records = await log.read(session_id)
    if arguments.json:
        say_json(session_json(session_id, records))
    else:
        say(session_markdown(session_id, records))


async def _rebuild(log: EventLog, arguments: argparse.Namespace) -> None:
    events = await log.rebuild()
    if arguments.json:
        say_json({"events": events})
    else:
        say(f"Replayed {counted(events, 'event')}.")
