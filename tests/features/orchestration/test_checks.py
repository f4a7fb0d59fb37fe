"""The queue of checks, and merging in batches."""

import asyncio
import os
import sys

import pytest

from tests.support.plans import (
    done,
    plan_and_dispatch,
    reaches,
    task,
    team,
    verify_report,
    waiting_root,
    worktrees,
    write_and_report,
)
from tests.support.repository import commit, git, write
from tests.support.script import Call, Say, call, in_order
from tests.support.sessions import answer, ask, until
from tests.support.ui import running
from tui_agent.config.paths import Project
from tui_agent.domain.commands.landing import MergeTask, ReviewTask
from tui_agent.domain.commands.review import ReadDraft, SaveDraft
from tui_agent.domain.commands.slash import RunSlashCommand
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.landing import LandingBegun
from tui_agent.features.orchestration.checks.queue import CheckQueue, Priority

UNCONFINED = {"permission_mode": "bypass", "sandbox": "off"}  # The checks write a log outside.


@pytest.fixture
def log(tmp_path):
    """Each run of `log.command` adds a line that names the `.txt` files which it saw."""

    class Log:
        file = tmp_path / "runs"
        command = f"echo *.txt >> {file}"

        def take(self):
            lines = self.file.read_text().splitlines() if self.file.exists() else []
            self.file.write_text("")
            return [line.replace(".txt", "").replace(" ", "") for line in lines]

    return Log()


def script_writers(model, verify, root=None, **files):
    opening = plan_and_dispatch(*(task(name, verify=verify(name)) for name in files))
    children = {name: [write_and_report(each)] for name, each in files.items()}
    model.script = team((root or waiting_root)(opening), **children)


def own_files(names):
    return {name: {f"{name}.txt": f"{name}\n"} for name in names}


def statuses(session):
    return {each.id: each.status for each in session.state.tasks}


async def slash(session, line):
    return await session.send(RunSlashCommand(line))


async def test_the_queue_admits_by_priority_and_survives_cancelling():
    queue, order, release = CheckQueue(1), [], asyncio.Event()

    async def check(name, priority):
        async with queue.turn(priority):
            order.append(name)
            await release.wait()

    wanted = {"first": 2, "child": 2, "gone": 0, "root": 1, "user": 0, "later child": 2}
    checks = {n: asyncio.ensure_future(check(n, Priority(p))) for n, p in wanted.items()}
    await asyncio.sleep(0)
    assert order == ["first"]
    checks.pop("gone").cancel()
    release.set()
    await asyncio.gather(*checks.values())
    assert order == ["first", "user", "root", "child", "later child"]


async def test_merge_all_finds_the_culprit_and_each_task_stays_its_own(
    open_session, model, repo, log
):
    verify = f"{log.command}; ! (test -e b.txt && test -e e.txt)"
    files = own_files("abcdefg") | {"h": {"a.txt": "another a\n"}}
    files["c"] |= {"unwanted.md": "no\n"}
    script_writers(model, lambda _: verify, **files)
    session = await open_session(**UNCONFINED)
    await ask(session)
    assert len(log.take()) == 8
    draft = await session.send(ReadDraft("c"))
    await session.send(SaveDraft(draft.with_dropped("unwanted.md", frozenset({0, 1}))))
    changes = []
    session.subscribe(lambda update: changes.append(getattr(update, "event", None)))

    reply = await slash(session, "/merge all")

    assert log.take() == ["abcdefg", "abc", "abcde", "abcd", "abcdfg"]
    assert reply.failed
    assert "Merged 6 tasks" in reply.text
    assert "Not merged: `e`, `h`." in reply.text
    assert "Task e was not merged" in reply.text
    assert "Task h was not merged: it conflicts in a.txt" in reply.text
    assert statuses(session) == dict.fromkeys("abcdfg", "merged") | dict.fromkeys("eh", "conflict")
    assert [list(e.landings) for e in changes if isinstance(e, LandingBegun)] == [list("abcdfg")]
    assert git(repo, "status", "--short").split()[1::2] == [f"{n}.txt" for n in "abcdfg"]

    assert "merge is undone" in (await slash(session, "/unmerge c")).text
    await slash(session, "/commit d")
    assert git(repo, "show", "--format=", "--name-only") == "d.txt"
    assert git(repo, "status", "--short").split()[1::2] == [f"{n}.txt" for n in "abfg"]


async def test_a_task_that_a_flaky_check_blamed_can_be_tried_again(open_session, model, tmp_path):
    flake = tmp_path / "flake"
    script_writers(model, lambda _: f"! rm {flake}", **own_files("ab"))
    session = await open_session(**UNCONFINED)
    await ask(session)
    flake.touch()

    reply = await slash(session, "/merge all")

    assert statuses(session) == {"a": "merged", "b": "conflict"}
    assert "If the check may be flaky, the user can merge the task again" in reply.text
    await answer(session, "try_again", kind="conflict")
    await reaches(session, "b", "merged")


async def test_the_merges_of_one_reply_are_one_batch(open_session, model, repo, log):
    def root(opening):
        calls = []
        for name in "abc":
            calls.append(Call("task_review", {"task_id": name, "decision": "approve"}))
            calls.append(Call("task_merge", {"task_id": name}))
        merge = in_order(Say(calls=calls), "Merged.")
        return lambda seen: (
            merge(seen) if "Merge them" in seen.user_text else waiting_root(opening)(seen)
        )

    def verify(name):
        return f"{log.command}; test -e {'c' if name == 'c' else 'README.md'}*"

    script_writers(model, verify, root, **own_files("abc"))
    session = await open_session(**UNCONFINED)
    await ask(session)
    log.take()

    await ask(session, "Merge them")

    assert statuses(session) == dict.fromkeys("abc", "merged")
    assert log.take() == ["abc", "abc"]  # Once for each distinct command.


async def test_a_merge_that_is_given_up_or_marked_leaves_the_batch(
    open_session, model, repo, log, tmp_path
):
    os.mkfifo(gate := tmp_path / "gate")
    verify = f"{log.command}; ! (test -e a.txt && test -e c.txt) || cat {gate}"
    script_writers(model, lambda _: verify, **own_files("abc"))
    session = await open_session(**UNCONFINED)
    await ask(session)
    for name in "abc":
        await session.send(ReviewTask(name, "approve"))
    log.take()

    a, b, c = (asyncio.ensure_future(session.send(MergeTask(name))) for name in "abc")
    with await asyncio.to_thread(gate.open, "w"):
        c.cancel()
        await asyncio.wait([c])
        draft = await session.send(ReadDraft("b"))
        await session.send(SaveDraft(draft.with_dropped("b.txt", frozenset({0, 1}))))
    await a
    with pytest.raises(Refusal, match="marked in Review after its approval"):
        await b

    assert log.take() == ["abc"]  # The report's own check has passed on what is left.
    assert git(repo, "status", "--short") == "?? a.txt"


async def test_a_batch_lands_only_on_the_files_that_it_was_checked_with(
    open_session, model, repo, log, tmp_path
):
    (editor := tmp_path / "editor").symlink_to(repo / "edit")
    edit = f"! test -e edit || echo more >> {editor}"  # As the user might during a check.
    verify = f"{log.command}; test $(cat edit | wc -l) = 4 || ({edit})"
    script_writers(model, lambda _: verify, **own_files("ab"))
    session = await open_session(**UNCONFINED)
    await ask(session)
    log.take()
    (repo / "edit").touch()

    reply = await slash(session, "/merge all")

    assert "Your files changed during every check, most recently edit." in reply.text
    assert (log.take(), statuses(session)) == (["ab"] * 3, dict.fromkeys("ab", "conflict"))
    await slash(session, "/merge all")
    assert (log.take(), statuses(session)) == (["ab"] * 2, dict.fromkeys("ab", "merged"))


async def test_files_that_fail_already_stop_the_batch_and_an_interrupt_ends_it(
    open_session, model, repo, log, tmp_path
):
    os.mkfifo(gate := tmp_path / "gate")
    verify = f"{log.command}; ! test -e slow || cat {gate}; ! test -e broken"
    script_writers(model, lambda _: verify, **own_files("abcd"))
    session = await open_session(**UNCONFINED)
    await ask(session)
    log.take()

    (repo / "slow").touch()
    merging = asyncio.ensure_future(slash(session, "/merge all"))
    with await asyncio.to_thread(gate.open, "w"):
        await slash(session, "/stop")
        assert "The merge was interrupted" in (await merging).text
    assert (log.take(), statuses(session)) == (["abcd"], dict.fromkeys("abcd", "approved"))
    assert not session.state.checks

    (repo / "slow").rename(repo / "broken")
    reply = await slash(session, "/merge all")
    assert reply.text.count("were not merged") == 1
    assert log.take() == ["abcd", "ab", "a", "*"]
    assert statuses(session) == dict.fromkeys("abcd", "conflict")


async def test_a_known_failure_is_not_run_again_and_a_later_pass_is_flaky(
    open_session, model, repo, log, tmp_path
):
    verify = f"{log.command}; test -e {tmp_path}/mended"
    child = [write_and_report({"a.txt": "a\n"}), done(), call("bash", command="true"), done()]
    model.script = team(waiting_root(plan_and_dispatch(task("a", verify=verify))), a=child)
    session = await open_session(**UNCONFINED)
    await ask(session)
    await reaches(session, "a", "failed")
    # The second report cost no run. The third did, as a command may have mended the environment.
    assert log.take() == ["a", "*", "a"]

    assert not (await verify_report(session, "a")).passed
    (tmp_path / "mended").touch()
    check = await verify_report(session, "a")

    assert (check.passed, check.flaky, log.take()) == (True, True, ["a", "*", "a"])


async def test_a_reports_pass_does_not_outweigh_a_later_failure(
    open_session, model, repo, tmp_path
):
    script_writers(model, lambda _: f"test ! -e {tmp_path}/broken", **own_files("a"))
    session = await open_session(**UNCONFINED)
    await ask(session)
    (tmp_path / "broken").touch()
    assert not (await verify_report(session, "a")).passed

    await slash(session, "/merge all")

    assert not (repo / "a.txt").exists()
    assert "a fails its checks once merged" in [item.title for item in session.state.inbox.values()]


async def test_a_check_never_runs_the_bytecode_of_the_tree_before(open_session, model, repo):
    commit(repo, {".gitignore": "__pycache__/\n"})
    verify = f"touch -t 202001010000 code_.py; {sys.executable} -S -c 'import code_'"
    script_writers(
        model, lambda _: verify, a={"code_.py": "assert 1\n"}, b={"code_.py": "assert 0\n"}
    )
    session = await open_session(**UNCONFINED)
    await ask(session)

    checks = [await verify_report(session, t.id) for t in session.state.tasks]

    assert [each.passed for each in checks] == [True, False]


async def test_the_worktrees_that_a_killed_check_left_go_with_the_session(open_runtime, repo):
    runtime = await open_runtime()
    session = await runtime.new_session()
    write(Project.at(repo).worktrees / session.id, {"merge.trial1/half-made.txt": ""})

    await runtime.close_session(session.id)

    assert worktrees(repo) == []


def test_a_script_is_told_which_task_was_not_merged_whatever_the_root_says(cli, model):
    opening = plan_and_dispatch(task("a"), task("b"), task("c", depends_on=["a"]))
    children = {name: [write_and_report({"same.txt": name})] for name in "abc"}

    def root(seen):
        merged = "The user merged" in seen.news
        return call("dispatch", task_ids=["c"]) if merged else waiting_root(opening)(seen)

    model.script = team(root, **children)
    cli("-p", "Build it", "--allowedTools", "dispatch")
    asked = len(model.requests)

    merged = cli("-p", "--continue", "--allowedTools", "dispatch", "--", "/merge all")

    assert len(model.requests) > asked
    assert "Task b was not merged: it conflicts in same.txt" in merged.out


async def test_the_plan_shows_the_queue_and_the_users_test_goes_first(
    model, repo, configure, log, tmp_path
):
    configure("[checks]\nat_once = 1\n")
    os.mkfifo(gate := tmp_path / "gate")
    slow = f"{log.command}; echo collecting tests; cat {gate}"
    tasks = [task(name, verify=log.command if name == "a" else slow) for name in "abc"]
    opening = plan_and_dispatch(*tasks)
    opening.calls[1].arguments["task_ids"] = ["a"]
    children = {name: [write_and_report(files)] for name, files in own_files("abc").items()}
    model.script = team(waiting_root(opening), **children)

    async with running(**UNCONFINED) as ui:
        await ui.submit("Build it")
        await ui.idle()
        await ui.submit("/dispatch b c")
        await ui.sees("checking", "    collecting tests", "check queued")
        assert "collecting tests\n" in (await slash(ui.session, "/plan")).text
        await ui.press("f4")
        await ui.sees("a.txt")
        await ui.press("t")
        await ui.sees("check queued…")
        await until(ui.session, lambda: len(ui.session.state.checks) == 3)
        await asyncio.to_thread(gate.write_text, "")
        await ui.sees("selection ✓")
        await asyncio.to_thread(gate.write_text, "")
        await ui.idle()

        assert log.take() in (list("abac"), list("acab"))
        assert not ui.session.state.checks
        await ui.press("L")
        await ui.sees("Merge 3 waiting reports")
        await ui.press("enter")
        await asyncio.to_thread(gate.write_text, "")
        await ui.sees("Merged 3 tasks")


async def test_each_merge_of_one_reply_comes_under_the_cursor_among_the_reports(model, repo):
    def root(opening):
        calls = [Call("task_review", {"task_id": name, "decision": "approve"}) for name in "ab"]
        calls += [Call("task_merge", {"task_id": name}) for name in "ab"]
        merge = in_order(Say(calls=calls), "Both are in.")
        return lambda seen: (
            merge(seen) if "Merge them" in seen.user_text else waiting_root(opening)(seen)
        )

    script_writers(model, lambda _: "", root, **own_files("ab"))
    async with running(allowed_tools=("dispatch",)) as ui:
        await ui.submit("Build it")
        await ui.idle()
        await ui.submit("Merge them")
        await ui.sees("wants to merge a")
        await ui.press("f5")
        for name in "ab":
            await ui.sees(f"wants to merge {name}", f"{name}.txt", "allow once")
            await ui.press("y")
        await reaches(ui.session, "b", "merged")
