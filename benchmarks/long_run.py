"""A long scripted run in a small context window: no request may be refused, and memory stays flat.

    python -m benchmarks.long_run [--turns 2000] [--window 32000] [--protocol openai-chat]

The real program runs with `--print` against the tests' strict loopback server, which here also
refuses any request that exceeds the window. It counts 3.5 bytes a token, unlike our estimate.
"""

import argparse
import random
import subprocess
import sys
import time
from statistics import median

import psutil

from benchmarks.common import loopback_model, scratch_folder
from tests.support.process import COMMAND
from tests.support.repository import write
from tests.support.script import Call, Fail, Say

RULE = "Never touch setup.py."
BYTES_PER_TOKEN = 3.5
FILE_LINES = (5, 40, 200, 3000)
ALLOWED_GROWTH_MB = 5


class Script:
    """Reads, writes and commands of mixed sizes, some far larger than the window."""

    def __init__(self, server, turns, window):
        self.server, self.turns, self.window = server, turns, window
        self.random = random.Random(1)
        self.process = None
        self.turn = self.summaries = self.refused = self.forgot = self.largest = 0
        self.memory = []

    def __call__(self, seen):
        self.server.requests.clear()
        tokens = int(seen.size / BYTES_PER_TOKEN)
        self.largest = max(self.largest, tokens)
        if tokens > self.window:
            self.refused += 1
            return Fail(400, f"This model's maximum context length is {self.window} tokens.")
        if not seen.tools:
            self.summaries += 1
            return Say("The work so far. " * 100, input_tokens=tokens)
        self.turn += 1
        self.forgot += RULE not in seen.user_text
        self.memory.append(self.process.memory_info().rss / 1e6)
        if self.turn > self.turns:
            return Say("Finished.", input_tokens=tokens)
        calls = [self.call() for _ in range(self.random.choice((1, 1, 1, 3)))]
        words = f"Step {self.turn}. " + "I look further. " * self.random.randrange(30)
        return Say(words, calls, input_tokens=tokens)

    def call(self):
        kind = self.random.random()
        if kind < 0.1:
            return Call("bash", {"command": f"seq {self.turn} {self.turn + 500}"})
        if kind < 0.2:
            content = lines(self.random.randrange(200))
            return Call(
                "write_file", {"path": f"out/{self.random.random()}.txt", "content": content}
            )
        (size,) = self.random.choices(FILE_LINES, weights=(10, 10, 5, 1))
        return Call("read_file", {"path": f"{size}.txt", "offset": 1 + self.turn % 5})


def lines(count):
    return "".join(f"value_{number} = compute({number}, 'some text')\n" for number in range(count))


def run(arguments):
    model = f"{arguments.protocol}/scripted"
    settings = f'[models."{model}"]\ncontext_window = {arguments.window}\n'
    with scratch_folder(settings) as project, loopback_model() as server:
        write(project, {f"{size}.txt": lines(size) for size in FILE_LINES})
        script = server.script = Script(server, arguments.turns, arguments.window)
        flags = ["--print", f"Work on. {RULE}", "--model", model, "--permission-mode", "bypass"]
        script.process = psutil.Popen(
            [*COMMAND, *flags], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        finished = script.process.communicate()[0].strip() == b"Finished."
        script.refused += len(server.refused)
    return script, finished


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=2000)
    parser.add_argument("--window", type=int, default=32_000)
    parser.add_argument("--protocol", default="openai-chat")
    arguments, started = parser.parse_args(), time.monotonic()
    script, finished = run(arguments)
    if not finished:
        sys.exit(f"The run ended after {script.turn:,} turns.")
    quarter = len(script.memory) // 4
    quarters = [median(script.memory[n * quarter : (n + 1) * quarter]) for n in range(4)]
    print(f"turns                     {script.turn - 1:,} in {time.monotonic() - started:.0f} s")
    print(f"summaries                 {script.summaries:,}")
    print(f"largest request           {script.largest:,} of {arguments.window:,} tokens")
    print(f"refused requests          {script.refused}")
    print(f"requests without the rule {script.forgot}")
    print(f"memory by quarter, MB     {', '.join(f'{each:.1f}' for each in quarters)}")
    grew = quarters[-1] - quarters[1] > ALLOWED_GROWTH_MB
    sys.exit(1 if script.refused or script.forgot or grew else 0)


if __name__ == "__main__":
    main()
