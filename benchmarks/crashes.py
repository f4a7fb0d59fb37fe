"""Kill a run with three children at seeded moments, resume each, and check that nothing is lost.

python -m benchmarks.crashes [--runs 200] [--seed 1] [--jobs 2]
"""

import argparse
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support.crashes import CrashRun


def play(lines: int | None, delay: float = 0.0) -> tuple[CrashRun, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        run = CrashRun(Path(folder).resolve())
        return run, run.play(lambda seen: len(seen) == lines, delay)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in (("--runs", 200), ("--seed", 1), ("--jobs", 2)):
        parser.add_argument(flag, type=int, default=default)
    arguments = parser.parse_args()
    whole, problems = play(None)
    if problems:
        sys.exit(f"The run fails without any crash: {problems}")
    choose = random.Random(arguments.seed)
    lines = [choose.randrange(1, len(whole.lines)) for _ in range(arguments.runs)]
    delays = [choose.uniform(0, 0.02) for _ in lines]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(play, lines, delays))
    for line, delay, (run, problems) in zip(lines, delays, results, strict=True):
        for problem in problems:
            print(f"{delay:.3f} s after line {line} ({run.lines[-1][:200].strip()}): {problem}")
    failed = sum(bool(problems) for _, problems in results)
    killed, landing = (sum(getattr(r, n) for r, _ in results) for n in ("killed", "died_landing"))
    print(f"{len(results)} runs, {killed} killed, {landing} inside a merge, {failed} went wrong")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
