"""What the runtime checks when a child reports."""

import pytest

from tests.support.plans import (
    asked_for,
    done,
    held,
    plan_and_dispatch,
    reaches,
    requests_of,
    task,
    team,
    waiting_root,
    write_and_report,
)
from tests.support.repository import write
from tests.support.script import Call, Say, call, in_order
from tests.support.sessions import answer, ask, next_item
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.commands.landing import ReviewTask
from tui_agent.domain.commands.plan import PostToBoard
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.tasks import FileChange, Task
from tui_agent.features.orchestration.review.report_checks import path_problems


async def test_a_failing_verify_goes_back_to_the_child_and_not_to_the_root(start, model):
    attempts = [write_and_report({"a.txt": "bad"}), write_and_report({"a.txt": "good"})]
    session = await start(task("one", verify="cat a.txt; grep -q good a.txt"), one=attempts)

    reported = await reaches(session, "one", "reported")
    await session.idle()

    assert (reported.attempt, reported.report.check.passed) == (1, True)
    assert "FAILED.\n```\nbad" in requests_of(model, "one")[1].news
    assert "FAILED" not in requests_of(model, None)[-1].user_text


async def test_after_the_retries_it_fails_into_the_inbox_with_its_work(start, model, configure):
    configure("[children]\nreport_retries = 1")
    session = await start(
        task("one", verify="echo broken; false"), one=lambda _: write_and_report({"a.txt": "a"})
    )

    item = await next_item(session, "failure")
    await session.idle()

    assert len(requests_of(model, "one")) == 2
    assert "broken" in item.detail
    assert "a.txt" in item.detail
    await answer(session, "review", kind="failure")
    reported = session.state.plan.task("one")
    assert (reported.status, reported.report.check.passed) == ("reported", False)


async def test_an_honest_partial_report_is_taken_with_what_the_runtime_found(start):
    session = await start(
        task("one", verify="false"), one=[done(status="partial", artifacts=["x"])]
    )

    item = await next_item(session, "report")

    assert "FAILED" in item.detail
    assert "The artifact x does not exist" in item.detail


async def test_a_verify_that_is_not_permitted_does_not_cost_the_child_its_tries(
    open_session, model
):
    opening = plan_and_dispatch(task("one", verify="make test"))
    model.script = team(waiting_root(opening), one=[done()])
    session = await open_session(permission_mode="bypass", disallowed_tools=("Bash(make *)",))

    await ask(session)

    assert "could not run `make test`" in (await next_item(session, "report")).detail
    assert len(requests_of(model, "one")) == 1


async def test_artifacts_and_paths_are_checked(start, model, repo):
    write(repo, {".gitignore": "*.log\n"})
    first = write_and_report({"src/a.py": "a", "stray.py": "s", "run.log": "l"})
    first.calls[-1].arguments["artifacts"] = ["src/a.py", "gone.md", "run.log", "../../x"]
    mended = Say(calls=[Call("delete_file", {"path": "stray.py"}), *done().calls])
    session = await start(task("one", paths=["src"]), one=[first, mended])

    reported = await reaches(session, "one", "reported")

    refusal = requests_of(model, "one")[1].results[-1]
    for complaint in (
        "gone.md does not exist",
        "run.log is ignored",
        "x lies outside",
        ": stray.py",
    ):
        assert complaint in refusal
    assert "src/a.py" not in refusal
    assert reported.report.problems == ()


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("src/", "src/deep/a.py", "srcs/a.py"),
        ("./a.py", "a.py", "lib/a.py"),
        ("*.py", "lib/a.py", "a.txt"),
        ("src/**/*.py", "src/a.py", "lib/a.py"),
        ("/project/src/a.py", "src/a.py", "src/b.py"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/page.tsx"),
        ("app/[user-id]/page.tsx", "app/[user-id]/page.tsx", "app/page.tsx"),
        ("app/[id]/*.ts", "app/[id]/route.ts", "app/route.ts"),
        ("src/*.{ts,tsx}", "src/a.tsx", "src/a.js"),
        ("a.py", "sub/a.py", "other/a.py"),
    ],
)
def test_paths_are_read_as_people_write_them(pattern, inside, outside):
    root = AgentSpec("root", "root", "root", "/project", "/project/sub")
    limited = Task("one", "Title", "Goal", "Done", paths=(pattern,))

    assert not path_problems(limited, root, [FileChange(inside, 1, 0)])
    assert outside in path_problems(limited, root, [FileChange(outside, 1, 0)])[0]


async def test_unread_posts_and_the_users_words_come_before_a_report(start, model):
    first, second = held(done()), held(done())
    session = await start(task("one"), one=[first, call("board_read"), second, done("Tabs.")])
    child = (await reaches(session, "one", "running")).agent_id
    await asked_for(first)
    await session.send(PostToBoard("@one mind the tabs"))
    first.release.set()
    await asked_for(second)
    await session.send(Prompt("And no spaces", child))
    second.release.set()

    reported = await reaches(session, "one", "reported")

    news = [seen.news for seen in requests_of(model, "one")]
    assert "1 unread post" in news[1]
    assert "And no spaces" in news[3]
    assert (reported.report.summary, reported.refused_reports) == ("Tabs.", 0)


async def test_the_root_is_held_to_the_limit_on_attempts_and_the_user_is_not(
    start, model, configure
):
    configure("[children]\nmax_attempts = 2")
    reject = {"task_id": "one", "decision": "reject", "feedback": "Again"}

    def strict(opening):
        def script(seen):
            if "has reported" in seen.news:
                return call("task_review", **reject)
            return waiting_root(opening)(seen)

        return script

    session = await start(task("one"), root=strict, one=lambda _: done())
    await session.idle()

    assert "has had 2 attempts, which is the limit" in requests_of(model, None)[-1].news
    assert (await session.send(ReviewTask("one", "reject", "Once more"))).attempt == 3


async def test_the_roots_verdict_cannot_fall_on_a_report_that_it_has_not_seen(start, model):
    late = held(call("task_review", task_id="one", decision="approve"))

    def slow(opening):
        verdicts = in_order(late)
        return lambda seen: (verdicts if "reported" in seen.news else waiting_root(opening))(seen)

    session = await start(task("one"), root=slow, one=lambda _: done())
    await asked_for(late)
    await session.send(ReviewTask("one", "reject", "Redo it"))
    await reaches(session, "one", "reported", attempt=2)
    late.release.set()
    await session.idle()

    assert session.state.plan.task("one").status == "reported"
