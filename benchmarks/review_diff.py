"""How long the Review pane takes to open a 10,000-line diff, and to answer a key in it.

    python -m benchmarks.review_diff

Another report is read first, so the libraries are loaded and the diff itself is not.
"""

import asyncio
import statistics

from benchmarks.common import scratch_project, timed
from tests.support.reports import script_reports
from tests.support.ui import running

FUNCTIONS = 5000
KEYS = ["l", "space", "j", "j", "space", "pagedown", "s"] * 10


def source(operator):
    return "".join(f"def f{n}(x):\n    return x {operator} {n}\n\n\n" for n in range(FUNCTIONS))


async def measure():
    async with running(every_frame=True, permission_mode="bypass") as ui:

        async def open_diff():
            await ui.press("n")
            await ui.sees("return x - 0")

        await ui.submit("Build it")
        await ui.idle()
        await ui.press("f4")
        await ui.idle()
        opening = 1000 * await timed(open_diff())
        await ui.idle()
        keys = [1000 * await timed(ui.press(key)) for key in KEYS]
    print(f"open: {opening:.0f} ms, for {2 * FUNCTIONS:,} changed lines in {FUNCTIONS:,} hunks")
    print(f"key to paint: median {statistics.median(keys):.0f} ms, worst {max(keys):.0f} ms")


def main():
    with scratch_project({"big.py": source("+")}) as model:
        script_reports(model, first={"small.py": "x = 1\n"}, big={"big.py": source("-")})
        asyncio.run(measure())


if __name__ == "__main__":
    main()
