"""How long the Review pane takes to open a 10,000-line diff, and to answer a key in it.

Another report is read first, so the libraries are loaded and the diff itself is not.
Run from the checkout: python -m benchmarks.review_diff
"""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.model_server import ModelServer
from tests.support.reports import script_reports
from tests.support.repository import commit, git
from tests.support.ui import running

FUNCTIONS = 5000
KEYS = ["l", "space", "j", "j", "space", "pagedown", "s"] * 10


def source(operator):
    return "".join(f"def f{n}(x):\n    return x {operator} {n}\n\n\n" for n in range(FUNCTIONS))


async def timed(work):
    started = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - started)


async def measure():
    async with running(model="openai-chat/scripted", permission_mode="bypass") as ui:

        async def open_diff():
            await ui.press("n")
            await ui.sees("return x - 0")

        await ui.submit("Build it")
        await ui.idle()
        await ui.press("f4")
        await ui.idle()
        opening = await timed(open_diff())
        await ui.idle()
        keys = [await timed(ui.press(key)) for key in KEYS]
    print(f"open: {opening:.0f} ms, for {2 * FUNCTIONS:,} changed lines in {FUNCTIONS:,} hunks")
    print(f"key to paint: median {statistics.median(keys):.0f} ms, worst {max(keys):.0f} ms")


def main():
    with tempfile.TemporaryDirectory() as home, ModelServer() as model:
        scratch = {"PATH": os.environ["PATH"], "HOME": home, "TUI_AGENT_HOME": f"{home}/data"}
        os.environ.clear()
        os.environ.update(scratch | model.environment)
        Path(home, ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
        git(home, "init", "--quiet", "project")
        os.chdir(Path(home, "project"))
        commit(Path.cwd(), {"big.py": source("+")})
        script_reports(model, first={"small.py": "x = 1\n"}, big={"big.py": source("-")})
        asyncio.run(measure())


if __name__ == "__main__":
    main()
