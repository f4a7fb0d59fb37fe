"""Scripted turns that each add facts to memory: it must stay within its bounds.

    python benchmarks/memory_bounds.py [--turns 1000]

The real runtime and databases run in a scratch folder, with a new session every 25 turns.
"""

import argparse
import asyncio
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.remembering import Hoarder, hoard
from tui_agent.config.sections.memory import MemorySettings
from tui_agent.memory.bank import CAPACITY
from tui_agent.runtime.options import Options
from tui_agent.runtime.runtime import Runtime


async def measure(folder, turns):
    hoarder, most = Hoarder(facts_a_turn=3), Counter()
    options = Options(cwd=folder, model="hoarder/x", providers={"hoarder": hoarder}, attended=True)
    async with Runtime(options) as runtime:
        async for counts in hoard(runtime, hoarder, turns, 25):
            most |= counts
    budget = MemorySettings().recall_tokens
    for kind, capacity in CAPACITY.items():
        print(f"{kind}: at most {most[kind]} entries of {capacity}")
    print(f"largest recall: {hoarder.largest_recall} tokens of {budget}")
    print(f"largest request of the extracting model: {hoarder.largest_extraction} tokens")
    return most <= Counter(CAPACITY) and 0 < hoarder.largest_recall <= budget


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    turns = parser.parse_args().turns
    with tempfile.TemporaryDirectory() as scratch:
        home, project, path = Path(scratch, "home"), Path(scratch, "project"), os.environ["PATH"]
        home.mkdir()
        project.mkdir()
        (home / "config.toml").write_text('[memory]\nextract = "always"\n')
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(home), TUI_AGENT_HOME=str(home))
        return 0 if asyncio.run(measure(project, turns)) else 1


if __name__ == "__main__":
    sys.exit(main())
