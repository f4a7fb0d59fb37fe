"""A one-shot `--print --attach`, from start to exit, against a real `serve`.

Run `python -m benchmarks.attach [ROUNDS]`. It fails unless the median is within the target, which
is Codex's cold one-shot. The model answers at once, and the sandbox and the log are on.
"""

import compileall
import os
import statistics
import subprocess
import sys
import time

from benchmarks.common import scratch_project
from tests.support.process import CHECKOUT, COMMAND, start

TARGET_MS = 170


def wall_times(command, output, rounds):
    for _ in range(rounds):
        began = time.perf_counter()
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        yield (time.perf_counter() - began) * 1000
        assert (ran.returncode, ran.stdout, ran.stderr) == (0, output, "")


def main(rounds):
    compileall.compile_dir(CHECKOUT / "tui_agent", quiet=1)  # As an installer does.
    with scratch_project({"app.py": "print('Hello')\n"}) as model:
        del os.environ["TUI_AGENT_HOME"]  # Most users have none, and pay for finding the folders.
        with start("serve", "--port", "0", stderr=None) as server:
            try:
                assert server.stdout.readline().startswith("Serving")
                times = list(wall_times([*COMMAND, "-p", "--attach", "Hi"], "Done.\n", rounds))
            finally:
                server.terminate()
        assert len(model.requests) >= rounds
        floor = statistics.median(wall_times([sys.executable, "-c", ""], "", rounds))
    median = statistics.median(times)
    print(f"--print --attach: median {median:.0f} ms (target {TARGET_MS} ms)")
    print(f"the server's first run: {times[0]:.0f} ms; Python doing nothing: {floor:.0f} ms")
    return median > TARGET_MS


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 30))
