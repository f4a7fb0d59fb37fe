"""What a checkpoint costs beside large untracked files, and how the store grows.

python -m benchmarks.snapshots
"""

import asyncio
import random
import statistics
import time

from benchmarks.common import scratch_folder
from tests.support.repository import git
from tui_agent.git.repository import Repository
from tui_agent.git.store_packing import compact, needs_compaction

TURNS = 10
NOISE = random.Random(0)


async def checkpoint(repository):
    """Returns the seconds that it took."""
    began = time.perf_counter()
    tree, chain = await repository.snapshot(), await repository.kept("session/checkpoints")
    await repository.keep("session/checkpoints", await repository.commit(tree, "Turn", chain))
    return time.perf_counter() - began


def project(folder):
    git(folder, "init", "--quiet")
    return Repository(folder, folder.with_name("store"))


async def beside_unchanged_files(folder):
    repository, seconds = project(folder), []
    for number in range(200):
        (repository.root / f"data{number}").write_bytes(NOISE.randbytes(2**19))
    for turn in range(TURNS):
        (repository.root / "edited").write_text(str(turn))
        seconds.append(await checkpoint(repository))
    print(f"Beside 100 MiB of untracked files: {statistics.median(seconds[1:]) * 1000:.0f} ms")


async def with_a_growing_file(folder):
    repository, content, sizes = project(folder), NOISE.randbytes(20 * 2**20), []
    for _ in range(TURNS):
        content += NOISE.randbytes(100)
        (repository.root / "data").write_bytes(content)
        await checkpoint(repository)
        if await needs_compaction(store := await repository.store()):
            await compact(store, [])
        sizes.append(sum(file.stat().st_size for file in store.folder.glob("objects/*/*")) >> 20)
    print(f"The store after each change to a 20 MiB file, in MiB: {sizes}")


if __name__ == "__main__":
    for measure in (beside_unchanged_files, with_a_growing_file):
        with scratch_folder() as folder:
            asyncio.run(measure(folder))
