"""A session with a worktree of its own, whose work reaches the checkout only through Review."""

import asyncio
from pathlib import Path

import pytest

from tests.support.plans import open_diff, plan_and_dispatch, task, team, write_and_report
from tests.support.repository import commit, git, write
from tests.support.script import Call, Say, call, in_order
from tests.support.sessions import answer, ask
from tui_agent.domain.commands.shell import OwnTerminal
from tui_agent.domain.errors import ConfigError, Refusal
from tui_agent.domain.review import Comment
from tui_agent.runtime import stored_sessions
from tui_agent.runtime.review_state import ReviewState
from tui_agent.runtime.runtime import Runtime
from tui_agent.session.options import Options


def writes(files):
    return Say(
        calls=[
            Call("bash", {"command": f"printf '{text}' > {name}"}) for name, text in files.items()
        ]
    )


async def works(session, model, files, words="Write them"):
    model.script = in_order(writes(files))
    await ask(session, words)


async def run(session, line):
    reply = await session.submit(line, terminal=OwnTerminal())
    await session.idle()
    return reply.text


def statuses(session):
    return {report.id: report.status for report in session.own_reports}


async def test_work_is_reviewed_merged_continued_unmerged_and_committed(open_session, model, repo):
    write(repo, {"mine.txt": "uncommitted\n"})
    session = await open_session(worktree=True, permission_mode="bypass")
    folder, review = session.folder, ReviewState(session)
    assert (folder / "mine.txt").read_text() == "uncommitted\n"

    await works(session, model, {"a.txt": "a\\n", "junk.txt": "junk\\n"}, "Add a")
    assert "a worktree of its own" in model.requests[0].user_text
    assert not (repo / "a.txt").exists()
    assert "+junk" in await run(session, "/diff")
    for line in ("/commit", "/commit all"):
        with pytest.raises(Refusal, match="only what you have merged"):
            await run(session, line)

    # Marks outlast another turn. The merge takes the dropped file out of the workspace too.
    report = await open_diff(review, "session.1")
    await report.set_dropped("junk.txt", report.patch.files[1].changes)
    await works(session, model, {"b.txt": "b\\n"})
    write(repo, {"mine.txt": "edited\n"})
    await run(session, "/merge session.1")
    for place in (repo, folder):
        assert sorted(path.name for path in place.glob("*.txt")) == ["a.txt", "b.txt", "mine.txt"]
    assert (folder / "mine.txt").read_text() == "edited\n"

    # Later work is a report of its own, which follows /undo and the user's commands.
    await works(session, model, {"c.txt": "c\\n"})
    assert "The user merged your work" in model.requests[-1].user_text
    await run(session, "/undo files")
    assert statuses(session) == {"session.1": "merged", "session.2": "dismissed"}
    await run(session, "/redo yes")
    assert statuses(session)["session.2"] == "reported"
    await run(session, "/undo files")
    await run(session, "!echo d > d.txt")
    assert [file.path for file in await session.diff("session.2")] == ["d.txt"]

    await run(session, "/unmerge session.1")
    assert not (repo / "a.txt").exists()
    assert [file.path for file in await session.diff("session.1")] == ["a.txt", "b.txt", "d.txt"]
    await session.merge("session.1")
    await run(session, "/commit")
    assert git(repo, "show", "--format=%s", "--name-only").split() == [
        "Add",
        "a",
        "a.txt",
        "b.txt",
        "d.txt",
    ]
    assert git(repo, "status", "--short").strip() == "?? mine.txt"
    assert not session.inbox


async def test_two_sessions_conflict_and_the_later_one_resolves_it(open_runtime, model, repo):
    runtime = await open_runtime(permission_mode="bypass")
    one, two = [await runtime.new_session(worktree=True) for _ in range(2)]
    await works(one, model, {"README.md": "one\\n"})
    await works(two, model, {"README.md": "two\\n"})
    await one.merge("session.1")
    assert (await two.merge("session.1")).status == "conflict"

    report = await open_diff(ReviewState(two), "session.1")
    await report.set_comment(Comment("README.md", 1, "Keep both."))
    model.script = in_order("I left it.")
    await report.decide("reject")
    await two.idle()
    assert "Keep both." in model.requests[-1].news
    assert "Resolve the conflicts in README.md" in model.requests[-1].news
    assert "<<<<<<<" in (two.folder / "README.md").read_text()
    assert "README.md:1" in two.state.own_work["session.1"].report.problems[0]

    await works(two, model, {"README.md": "one\\ntwo\\n"})
    await two.merge("session.1")
    assert (repo / "README.md").read_text() == "one\ntwo\n"


async def test_two_sessions_merge_and_commit_at_the_same_time(open_session, repo):
    sessions = {name: await open_session(worktree=True) for name in "ab"}
    for name, session in sessions.items():
        await run(session, f"!echo {name} > {name}.txt")
    for line in ("/merge all", "/commit"):
        await asyncio.gather(*(run(session, line) for session in sessions.values()))
    committed = {git(repo, "show", "--format=", "--name-only", at) for at in ("HEAD", "HEAD~")}
    assert (committed, git(repo, "status", "--short")) == ({"a.txt", "b.txt"}, "")


async def test_the_mode_still_asks_and_the_checkout_is_closed(open_session, model, repo):
    commit(repo, {"secret/key.txt": "hidden\n"})
    rules = (f"Read(/{repo}/secret/**)",)
    session = await open_session(worktree=True, allowed_tools=("Bash",), disallowed_tools=rules)
    write(session.folder, {"only_here.txt": "in the worktree\n"})
    model.script = in_order(
        call("write_file", path="new.txt", content="new\n"),
        call("write_file", path=str(repo / "new.txt"), content="new\n"),
        call("bash", command=f"echo new > {repo}/new.txt"),
        call("read_file", path="secret/key.txt"),
    )
    await asyncio.gather(ask(session, "Read @only_here.txt"), answer(session, "allow"))
    seen = model.requests[-1]
    assert "in the worktree" in seen.user_text
    assert "only in its own worktree" in seen.results[1]
    assert "hidden" not in seen.results[3]
    assert (session.folder / "new.txt").exists()
    assert not git(repo, "status", "--short")


async def test_children_start_from_and_merge_into_the_worktree(open_session, model, repo):
    session = await open_session(worktree=True, permission_mode="bypass")
    await run(
        session,
        "!echo a > a.txt && git add a.txt && git commit -qm A && echo s > s.txt && git add s.txt",
    )
    check = "test -f a.txt -a -f s.txt -a -f b.txt && git log --oneline"
    model.script = team(
        in_order(plan_and_dispatch(task("session", verify=check))),
        session=[write_and_report({"b.txt": "b\n"})],
    )
    await ask(session)
    await run(session, "!echo c > c.txt && git add c.txt")
    await run(session, "/merge session")
    assert (session.folder / "b.txt").exists()
    assert not git(repo, "status", "--short")
    await run(session, "/merge session.1")
    assert sorted(path.name for path in repo.glob("*.txt")) == ["a.txt", "b.txt", "c.txt", "s.txt"]


def test_unmerged_work_outlasts_gc_a_fork_and_deletion(cli, model, repo):
    model.script = in_order(writes({"a.txt": "a\\n"}))
    ran = cli("-p", "--worktree", "--permission-mode=bypass", "--output-format=json", "Add a")
    first, folder = ran.json["session_id"], Path(ran.json["worktree"]["path"])
    assert (ran.status, ran.json["worktree"]["report"]) == (0, "session.1")
    assert f"--resume {first} '/merge session.1'" in ran.err

    write(folder, {"cut_off.txt": "as a crash in the middle of a turn leaves it\n"})
    cli("gc")
    assert not folder.exists()

    async def fork():
        async with Runtime(Options()) as runtime:
            session = await stored_sessions.fork(runtime, first)
            await session.idle()
            assert session.folder != folder
            return session.id

    second = asyncio.run(fork())
    assert "cut_off.txt" in cli("-p", "-r", first, "/diff session.1").out
    deleted = cli("sessions", "delete", first)
    assert "The unmerged work of the session is kept" in deleted.out + deleted.err
    assert "cut_off.txt" in cli("export", "--session", first, "root").out
    assert cli("-p", "-r", second, "/merge session.1").status == 0
    assert sorted(path.name for path in repo.glob("*.txt")) == ["a.txt", "cut_off.txt"]


async def test_set_up_may_ask_before_the_first_turn(open_session, model, repo):
    commit(repo, {"package.json": '{"dependencies": {"left-pad": "1"}}', "package-lock.json": "{}"})
    session = await open_session(worktree=True)
    model.script = in_order(call("read_file", path="installed.txt"))
    await asyncio.gather(ask(session), answer(session, "edit", "echo yes > installed.txt"))
    assert "yes" in model.requests[-1].results[0]
    assert not session.own_reports


async def test_a_folder_that_is_no_repository_is_refused(model, tmp_path):
    (folder := tmp_path / "plain").mkdir()
    async with Runtime(Options(cwd=folder, worktree=True)) as runtime:
        with pytest.raises(ConfigError, match="only in a git repository"):
            await runtime.new_session()
