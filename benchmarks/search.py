"""How long a search of many stored messages takes, and what indexing adds to a commit.

The messages are pieces of Python's standard library, drawn with a fixed seed, and every tenth
gets some Chinese. Run `python -m benchmarks.search [MESSAGES]`. It fails past the target.
"""

import asyncio
import random
import statistics
import sys
import sysconfig
from pathlib import Path

from benchmarks.common import scratch_folder, timed
from tui_agent.domain.events.agent import ToolFinished
from tui_agent.domain.events.session import SessionRenamed, SessionStarted
from tui_agent.domain.messages import ToolResult
from tui_agent.store.archive import Archive
from tui_agent.store.database import Database
from tui_agent.store.log import EventLog

TARGET_MS = 50
SESSION = 500
QUERIES = ["the", "socket timeout", "self.assertEqual(", '"is not None"', "c++", "数据", "zzyzx"]
QUERIES += ["<=>?!", "=>", "the?!", "🚀", "("]


def messages(count):
    library = Path(sysconfig.get_path("stdlib"))
    text = "".join(path.read_text(errors="replace") for path in sorted(library.glob("*.py")))
    chance = random.Random(1)
    for number in range(count):
        start = chance.randrange(len(text))
        chinese = chance.choices("的数据库迁移测试错误修复文件函数", k=0 if number % 10 else 30)
        yield text[start : start + chance.randint(40, 760)] + "".join(chinese)


async def median_ms(work, repeats):
    return 1000 * statistics.median([await timed(work()) for _ in range(repeats)])


async def measure(database, count):
    log, texts = EventLog(database), list(messages(count))
    for start in range(0, count, SESSION):
        results = (ToolFinished("root", ToolResult("c", t)) for t in texts[start : start + SESSION])
        await log.append(f"s{start}", [SessionStarted("/", "none", "default"), *results])
    print(f"{count:,} messages, {database.path.stat().st_size / 1e6:.0f} MB; medians in ms")

    archive, times = Archive(database), {}
    for query in QUERIES:
        times[query] = await median_ms(lambda query=query: archive.search(query), 7)
        print(f"{times[query]:8.1f}  {len(await archive.search(query)):3} hits  {query}")

    indexed, plain = ToolFinished("root", ToolResult("c", texts[1])), SessionRenamed(texts[1])
    for name, event in (("a message", indexed), ("an event that is not indexed", plain)):
        took = await median_ms(lambda event=event: log.append("s0", [event]), 200)
        print(f"{took:8.2f}  committing {name}")
    return max(times.values()) < TARGET_MS


async def main(count):
    with scratch_folder() as folder:
        database = await Database.open(folder / "sessions.db")
        try:
            return await measure(database, count)
        finally:
            await database.close()


if __name__ == "__main__":
    met = asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 100_000))
    sys.exit(0 if met else f"A search took {TARGET_MS} ms or more.")
