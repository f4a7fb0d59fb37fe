"""Review what this repository wants to run or allow, and trust it or not."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from tui_agent.cli.arguments import Parser
from tui_agent.cli.terminal import say, say_json
from tui_agent.config.paths import Project, starting_folder
from tui_agent.config.trust import TRUST_WARNING, Trust
from tui_agent.features.trust_requests import all_trust_requests


def main(argv: Sequence[str]) -> int:
    parser = Parser(prog="tui-agent trust", description=__doc__)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--yes", action="store_true", help="trust what is shown, without asking")
    add("--revoke", action="store_true", help="trust nothing here any more")
    add("--json", action="store_true")
    arguments = parser.parse_args(argv)
    project = Project.at(starting_folder())
    trust, trust_requests = Trust(project), all_trust_requests(project)
    if arguments.json:
        say_json(
            [{"file": w.file, "wish": w.text, "trusted": trust.allows(w)} for w in trust_requests]
        )
    elif arguments.revoke:
        trust.revoke(trust_requests)
        say(f"Nothing in {project.root} is trusted.")
    elif not trust_requests:
        say("This folder asks for nothing that needs trust.")
    else:
        say(f"{project.root} wants to:\n\n{trust.describe(trust_requests)}\n\n{TRUST_WARNING}\n")
        if not trust.allows(*trust_requests) and (arguments.yes or _confirm()):
            trust.answer(trust_requests, trusted=True)
        trusted = trust.allows(*trust_requests)
        say("All of it is trusted." if trusted else "It is not trusted. --yes trusts it.")
    return 0


def _confirm() -> bool:
    with suppress(EOFError):
        return sys.stdin.isatty() and input("Trust all of it? [y/N] ").lower() in ("y", "yes")
    return False
