"""Checks on a Dask cluster: the verdicts, through failures, and the gain from a second worker.

python -m benchmarks.cluster

A scheduler and two workers of one thread each run with TLS, in a network namespace that has only
loopback. Six tasks report, and two of them break the check. The benchmark fails unless the verdicts
equal those of local runs, also when a worker or the scheduler is killed during a check, and unless
checks that only wait finish at least 1.7 times as fast on two workers as on one.
"""

import asyncio
import sys
from pathlib import Path

import psutil

from benchmarks.common import scratch_project, timed
from benchmarks.peers.isolation import isolate
from benchmarks.user import require
from tests.support.cluster import DaskCluster
from tests.support.plans import (
    plan_and_dispatch,
    task,
    team,
    verify_report,
    waiting_root,
    write_and_report,
)
from tests.support.repository import write
from tests.support.sessions import ask, until, watch
from tui_agent.domain.signals import Notice
from tui_agent.runtime.runtime import Runtime
from tui_agent.session.options import Options

VALUES = {"a": "good", "b": "good", "c": "bad", "d": "good", "e": "bad", "f": "good"}
GOOD = [name for name, value in VALUES.items() if value == "good"]
WAIT_SECONDS = 8
LEAST_GAIN = 1.7
CHECK = "echo started; sleep $(cat seconds); ! grep -x bad *.txt\n"


async def open_with_reports(runtime, model):
    tasks = [task(name, verify="sh check.sh") for name in VALUES]
    children = {name: [write_and_report({f"{name}.txt": VALUES[name]})] for name in VALUES}
    model.script = team(waiting_root(plan_and_dispatch(*tasks)), **children)
    Path("seconds").write_text("0")
    session = await runtime.new_session()
    await ask(session)
    return session


async def check_all(session, seconds, names=VALUES):
    """Press `t` on these reports at once."""
    Path("seconds").write_text(str(seconds))
    tasks = [each for each in session.state.tasks if each.id in names]
    return await asyncio.gather(*(verify_report(session, t.id) for t in tasks))


async def time_waiting(session):
    """It leaves the bad tasks out, since a failure also has its baseline checked."""
    return await timed(check_all(session, WAIT_SECONDS, GOOD))


async def check_all_and_kill(session, cluster, victim, worker):
    """Kill the victim while `worker` runs a command, which must end with it."""
    checking = asyncio.ensure_future(check_all(session, 3))
    shown = session.state.checks.values()
    await until(session, lambda: any(each.machine == worker and each.output for each in shown))
    below = psutil.Process(cluster.processes[worker].pid).children(recursive=True)
    commands = [each for each in below if "check.sh" in " ".join(each.cmdline())]
    require(commands, f"The command was not found on {worker}.")
    cluster.kill(victim)
    await asyncio.sleep(1.5)
    left = [each for each in commands if each.is_running() and each.status() != "zombie"]
    require(not left, f"The command outlived the {victim}.", left)
    return await checking


def verdicts(checks):
    return [(check.passed, check.ran, check.output) for check in checks]


def compare(name, checks, expected, machines):
    used = {check.machine for check in checks}
    passes = sum(check.passed for check in checks)
    places = ", ".join(sorted(each or "this machine" for each in used))
    print(f"{name:<22}{passes} pass and {len(checks) - passes} fail, on {places}", flush=True)
    require(verdicts(checks) == verdicts(expected), "The verdicts differ from local ones.", checks)
    require(used == machines, f"The checks should have run on {machines}.")


async def measure(model, cluster):
    def configure(table):
        write(Path.home(), {".tui-agent/config.toml": f"[children]\nreport_retries = 0\n{table}"})

    options = Options(permission_mode="bypass")
    configure("")
    async with Runtime(options) as runtime:
        local = await check_all(await open_with_reports(runtime, model), 0)
    wanted = [value == "good" for value in VALUES.values()]
    require([check.passed for check in local] == wanted, "The local verdicts are wrong.", local)

    cluster.start_scheduler()
    cluster.start_worker("one")
    configure(cluster.settings)
    async with Runtime(options) as runtime:
        session = await open_with_reports(runtime, model)
        notices = watch(session, Notice)
        compare("One worker", await check_all(session, 0), local, {"one"})
        on_one = await time_waiting(session)

        await asyncio.to_thread(cluster.start_worker, "two")
        await check_all(session, 2, GOOD)  # Its failures count once the command has passed there.
        compare("Two workers", await check_all(session, 1), local, {"one", "two"})
        on_two = await time_waiting(session)

        checks = await check_all_and_kill(session, cluster, "two", "two")
        compare("A worker killed", checks, local, {"one"})
        require(not notices, "There was a notice, though the cluster worked.", notices)

        checks = await check_all_and_kill(session, cluster, "scheduler", "one")
        compare("The scheduler killed", checks, local, {""})
        require(len(notices) == 1, "The loss should give one notice.", notices)
        print(f"The notice: {notices[0].text}")

    gain = on_one / on_two
    print(
        f"{len(GOOD)} checks that wait {WAIT_SECONDS} s take {on_one:.1f} s on one worker and "
        f"{on_two:.1f} s on two, which is {gain:.2f} times as fast."
    )
    return gain < LEAST_GAIN


def main():
    isolate(["git", "bwrap"])
    files = {"check.sh": CHECK, "seconds": "0", "base.txt": "good"}
    with scratch_project(files) as model, DaskCluster(Path.home().with_name("cluster")) as cluster:
        return asyncio.run(measure(model, cluster))


if __name__ == "__main__":
    sys.exit(main())
