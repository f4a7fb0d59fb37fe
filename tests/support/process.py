"""Starting the real program, for the few tests that need signals or a fresh interpreter."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "tui_agent"]


def start(*argv, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    env = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    return subprocess.Popen([*COMMAND, *argv], env=env, text=True, **pipes | options)
