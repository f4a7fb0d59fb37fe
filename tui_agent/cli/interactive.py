"""Starting the full-screen interface."""

import argparse
import logging
import sys

from tui_agent.domain.errors import ConfigError
from tui_agent.runtime.options import Options
from tui_agent.ui.launch import Launch


def run_interactive(options: Options, arguments: argparse.Namespace) -> int:
    resume = "" if arguments.latest else arguments.resume
    return run_interface(Launch(options, prompt=arguments.prompt, resume=resume))


def run_interface(launch: Launch) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ConfigError("There is no terminal here. For a script or a pipe, use --print.")
    from tui_agent.ui.app import AgentApp

    logging.getLogger().addHandler(logging.NullHandler())
    app = AgentApp(launch)
    if app.run() == "demo":
        from tui_agent.cli.main import run

        return run(["demo"])
    if app.failure:
        raise app.failure
    return app.return_code or 0
