"""Running a program on a pseudo-terminal, and timing keys from outside it."""

import itertools
import os
import pty
import random
import select
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager

LETTERS = "бгджзилпфцчшщ"  # Nothing else on the screen holds them.


@contextmanager
def on_terminal(argv: list[str]) -> Iterator[tuple[int, subprocess.Popen]]:
    terminal, line = pty.openpty()
    termios.tcsetwinsize(line, (45, 160))
    program = subprocess.Popen(argv, stdin=line, stdout=line, stderr=line, start_new_session=True)
    try:
        yield terminal, program
    finally:
        program.kill()
        program.wait()
        os.close(terminal)
        os.close(line)


def read_until(terminal: int, text: str, seconds: float) -> bool:
    deadline, seen = time.perf_counter() + seconds, b""
    while text.encode() not in seen:
        left = deadline - time.perf_counter()
        if left <= 0:
            return False
        if select.select([terminal], [], [], left)[0]:
            seen = seen[-200:] + os.read(terminal, 1 << 16)
    return True


def type_letters(terminal: int, keys: int) -> Iterator[float]:
    pauses = random.Random(1)
    for letter in itertools.islice(itertools.cycle(LETTERS), keys):
        started = time.perf_counter()
        os.write(terminal, letter.encode())
        assert read_until(terminal, letter, 30), "a key was never painted"
        yield time.perf_counter() - started
        os.write(terminal, b"\x7f")
        read_until(terminal, "\0", pauses.uniform(0.04, 0.12))
