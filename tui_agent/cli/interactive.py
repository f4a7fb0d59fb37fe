"""Starting the full-screen interface."""

import argparse
import sys

from tui_agent.domain.errors import ConfigError
from tui_agent.runtime.options import Options


def run_interactive(options: Options, arguments: argparse.Namespace) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ConfigError("There is no terminal here. For a script or a pipe, use --print.")
    return 0
