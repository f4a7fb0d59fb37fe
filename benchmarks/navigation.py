"""How quickly a search and a definition appear in a large repository.

    python -m benchmarks.navigation [--files 50000] [--rounds 31] [--folder FOLDER] [--server]

Everything is timed from outside: the program runs on a 160x45 pseudo-terminal, and the clock stops
when the expected text comes back. With `--folder`, the repository is built there once and is used
again by later runs. It fails if a median misses its target. With `--server`, a language server on
PATH is asked for the definitions too.
"""

import argparse
import os
import random
import re
import sys
import time
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from statistics import mean, median

from benchmarks.common import loopback_model, scratch_folder
from benchmarks.large_project import build, path_of
from benchmarks.user import ENTER, ESCAPE
from tests.support.process import COMMAND
from tests.support.terminal import on_terminal, read_until, type_letters

TARGETS_MS = {"search": 200, "definition": 300, "key": 50}
ALT_G = "\x1b[103;3u"


class Stopwatch:
    def __init__(self, terminal, pid):
        self.terminal, self._stat = terminal, Path(f"/proc/{pid}/stat")
        self.times, self.processor = defaultdict(list), defaultdict(list)

    def press(self, keys, expected=""):
        """Then wait for whatever the keys started to end."""
        os.write(self.terminal, keys.encode())
        assert not expected or read_until(self.terminal, expected, 60), f"{expected} never came"
        read_until(self.terminal, "\0", 0.4)

    def time(self, name, keys, expected):
        before, started = self._processor_seconds(), time.perf_counter()
        os.write(self.terminal, keys.encode())
        assert read_until(self.terminal, expected, 60), f"{expected} never came"
        self.times[name].append(time.perf_counter() - started)
        read_until(self.terminal, "\0", 0.6)
        after = self._processor_seconds()
        self.processor[name].append([b - a for a, b in zip(before, after, strict=True)])

    def _processor_seconds(self):
        """The program's own, and that of the programs which it ran. Only Linux tells."""
        if not self._stat.exists():
            return 0, 0
        ticks = [int(n) for n in self._stat.read_text().rpartition(")")[2].split()[11:15]]
        return [sum(pair) / os.sysconf("SC_CLK_TCK") for pair in (ticks[:2], ticks[2:])]


def one_round(watch, number):
    """The last line of each module calls a method that only a search of every file can find."""
    text = Path(path_of(number)).read_text()
    imported, far = (re.search(rf"{word}(\d+)", text)[1] for word in ("import Store", r"\.total_"))

    watch.press("/grep the limit")
    watch.time("search: /grep for a text in every file", ENTER, "part_")
    watch.press(ESCAPE)
    watch.press(ALT_G, "regular expression")
    rare = f"\x1b[200~def combine_{number}\\b\x1b[201~"
    watch.time("search: a text in one file", rare, f"part_{number}.py")
    watch.press(ESCAPE)

    watch.press(f"/open {path_of(number)}:13:16{ENTER}", "line 13 of")
    watch.time("definition: through an import", "d", f"part_{imported}.py")
    watch.press("q")
    watch.press(f"/open {path_of(number)}:20:18{ENTER}", "line 20 of")
    watch.time("definition: by searching every file", "d", f"part_{far}.py")
    watch.press("q")


def measure(files, rounds):
    with loopback_model(), on_terminal([*COMMAND, "--trust"]) as (terminal, program):
        watch = Stopwatch(terminal, program.pid)
        watch.press("", "scripted")
        read_until(terminal, "\0", 3)
        for number in random.Random(2).sample(range(files), rounds):
            one_round(watch, number)
        watch.press(ALT_G, "regular expression")
        watch.press("absent")  # Each letter after it starts a search of every file.
        watch.times["key: to paint, while searching"] = list(type_letters(terminal, 10 * rounds))
        watch.press(ESCAPE)
        return watch


def report(watch):
    print(f"{'In ms':<42}{'median':>7}{'slowest':>8}{'target':>7}{'own CPU':>9}{'rg CPU':>8}")
    met = True
    for name, times in watch.times.items():
        target, middle = TARGETS_MS[name.partition(":")[0]], 1000 * median(times)
        used = "".join(
            f"{1000 * mean(each):8.0f}" for each in zip(*watch.processor[name], strict=True)
        )
        print(f"{name:<42}{middle:7.0f}{1000 * max(times):8.0f}{target:7} {used}")
        met &= middle <= target
    return met


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--server", action="store_true")
    asked = parser.parse_args()
    with scratch_folder() as scratch:
        if asked.server:
            del os.environ["TUI_AGENT_LANGUAGE_SERVERS"]
        folder = asked.folder or scratch
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            build(folder, asked.files)
        last, beyond = (folder / path_of(asked.files + step) for step in (-1, 0))
        if not last.exists() or beyond.exists():
            sys.exit(f"{folder} is neither empty nor a repository of {asked.files:,} such files.")
        with chdir(folder):
            met = report(measure(asked.files, asked.rounds))
    sys.exit(0 if met else "A median missed its target.")


if __name__ == "__main__":
    main()
