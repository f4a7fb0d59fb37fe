"""The actions of `tui-agent handoff`, except the hook, which has to start faster."""

import argparse
import time
from collections.abc import Sequence

from tui_agent.cli.arguments import Parser
from tui_agent.cli.terminal import say, say_json, warn
from tui_agent.config.paths import starting_folder
from tui_agent.domain.errors import Refusal
from tui_agent.features.handoff.actors import HOSTS, Actor
from tui_agent.features.handoff.changes import read_working_tree, record_change
from tui_agent.features.handoff.ledger import ledger_path
from tui_agent.features.handoff.repositories import RepositoryIdentity
from tui_agent.features.handoff.text import clean_for_ledger

_EVENTS = (
    "session-start, session-prepare, prompt-context, post, post-failure, pre-compact, session-end"
)


def run(argv: Sequence[str], description: str) -> int:
    parser = Parser(prog="tui-agent handoff", description=description, allow_abbrev=False)
    ledger_help = "the ledger (default: the user's own)"
    parser.add_argument("--db", metavar="FILE", help=ledger_help)
    subparsers = parser.add_subparsers(required=True, metavar="ACTION", dest="action")
    add = {}
    for name, action, summary in (
        ("mcp", _serve, "serve the four handoff tools on standard input and output"),
        ("setup", _configure, "add our hooks and MCP server to a host's settings"),
        ("repair", _configure, "put our entries back exactly as setup writes them"),
        ("remove", _configure, "take our entries out of a host's settings"),
        ("event", None, "record a host's hook call, read as JSON from standard input"),
        ("observe", _observe, "record a change of the working tree"),
    ):
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=action)
        add[name] = subparser.add_argument
        add[name]("--db", metavar="FILE", default=argparse.SUPPRESS, help=ledger_help)
    for name in ("setup", "repair", "remove"):
        add[name]("host", nargs="?", default="copilot", choices=[*HOSTS, "all"], type=_host)
        add[name]("--dry-run", action="store_true", help="only name the files that would change")
    for name in ("setup", "repair", "remove", "observe"):
        add[name]("--json", action="store_true")
    for name in ("mcp", "event", "observe"):
        add[name]("--client", default="", metavar="ID", help="the agent that this acts for")
    add["event"]("name", metavar="NAME", help=_EVENTS)
    add["event"]("--output", choices=["json", "plain", "silent"], default="json")
    add["observe"]("--watch", action="store_true", help="keep looking until interrupted")
    add["observe"]("--interval", type=_interval, default=5, metavar="SECONDS", help="default: 5")
    arguments = parser.parse_args(argv)
    return int(arguments.run(arguments))


def _serve(arguments: argparse.Namespace) -> int:
    from tui_agent.features.handoff.server import build_server

    try:
        build_server(ledger_path(arguments.db), arguments.client).run()
    except ExceptionGroup as errors:
        if errors.split(BrokenPipeError)[1] is None:  # The client went away.
            raise BrokenPipeError from None
        raise
    return 0


def _configure(arguments: argparse.Namespace) -> int:
    from tui_agent.features.handoff.hosts.setup import apply

    hosts = HOSTS if arguments.host == "all" else [arguments.host]
    database, dry_run = ledger_path(arguments.db), arguments.dry_run
    results = [apply(arguments.action, host, database, dry_run=dry_run) for host in hosts]
    for result in results:
        if result.error:
            warn(f"{result.host}: {result.error}")
        elif not arguments.json:
            status = "would be " * (dry_run and bool(result.files)) + result.status
            say("\n  ".join([f"{result.host}: {status}", *result.files]))
    if arguments.json:
        say_json(results)
    return int(any(result.error for result in results))


def _observe(arguments: argparse.Namespace) -> int:
    database, place = ledger_path(arguments.db), RepositoryIdentity.at(str(starting_folder()))
    actor = Actor.inferred(arguments.client or "observer")
    # Outside a repository, say so now and not at each look.
    read_working_tree(place.checkout, database)
    while True:
        try:
            summary = clean_for_ledger(record_change(database, place, actor), 500)
        except Refusal as problem:
            if not arguments.watch:
                raise
            warn(str(problem))
        else:
            if arguments.json and (summary or not arguments.watch):
                say_json({"workspace_id": place.id, "changed": bool(summary), "summary": summary})
            elif summary or not arguments.watch:
                say(summary or "Nothing new to record.")
        if not arguments.watch:
            return 0
        time.sleep(arguments.interval)


def _host(text: str) -> str:
    return text.lower().removesuffix("-code").removesuffix("-cli")


def _interval(text: str) -> float:
    if not 0.1 <= float(text) <= 60:
        raise argparse.ArgumentTypeError(f"{text!r} is not between 0.1 and 60 seconds")
    return float(text)
