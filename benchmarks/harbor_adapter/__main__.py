"""Run a local task through Harbor and the adapter, with the scripted model and no network.

This checks the adapter, and measures nothing. It needs `harbor`, `bwrap`, `uv` and `micromamba`.
"""

import json
import os
import platform
import subprocess
from pathlib import Path

from benchmarks.common import loopback_model, scratch_folder
from benchmarks.harbor_adapter.bundle import runtime_archive, wheel
from benchmarks.peers.isolation import isolate
from tests.support.home import MODEL
from tests.support.script import call

PACKAGE = "benchmarks.harbor_adapter"


def main():
    wheel(), runtime_archive(platform.machine())  # Built while there still is a network.
    isolate(["harbor", "bwrap"])
    with scratch_folder() as folder, loopback_model() as model:
        model.reply(
            call("write_file", path="greeting.txt", content="hello\n"),
            call("bash", command="git init -q && git add . && git ls-files > tracked.txt"),
            call("bash", command="nohup sleep 600 > /dev/null 2>&1 & echo $! > detached.pid"),
            call("bash", command="echo $$ > job.pid; exec sleep 600", background=True),
            call("bash", command="until [ -s job.pid ]; do sleep 0.1; done"),
        )
        command = [
            *("harbor", "run", "--path", Path(__file__).parent / "task", "--model", MODEL),
            *("--agent", f"{PACKAGE}.agent:TuiAgent", "--env", f"{PACKAGE}.bubblewrap:Bubblewrap"),
            *("--agent-kwarg", "max_turns=5"),  # The run ends with status 3, which must be graded.
        ]
        offline = {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        subprocess.run(command, env=os.environ | offline, check=True)
        [file] = folder.glob("jobs/*/*/result.json")
        trial = json.loads(file.read_text())
        assert not trial["exception_info"], trial["exception_info"]
        verdict = (file.parent / "verifier/test-stdout.txt").read_text()
        assert trial["verifier_result"]["rewards"] == {"reward": 1}, verdict
        assert "error_max_turns" in (file.parent / "agent/tui-agent.jsonl").read_text()
        assert trial["agent_result"]["n_input_tokens"] > 0
        print(f"The task passed with tui-agent {trial['agent_info']['version']}.")


main()
