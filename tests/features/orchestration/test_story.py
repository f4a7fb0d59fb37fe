"""From one prompt to merged work, through the runtime and through --print."""

import pytest

from tests.support.plans import (
    merging_root,
    plan_and_dispatch,
    reaches,
    task,
    team,
    waiting_root,
    write_and_report,
)
from tests.support.repository import git, write
from tests.support.script import Say, call, in_order
from tests.support.sessions import PATIENCE, answer, ask, next_item, until
from tui_agent.domain.commands.landing import (
    HoldReport,
    MergeTask,
    Resolution,
    ReviewTask,
    UndoMerge,
)
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.errors import Refusal

LINES = "".join(f"line {number}\n" for number in range(20))


async def approve_and_merge(session, task_id):
    await session.send(ReviewTask(task_id, "approve"))
    return await session.send(MergeTask(task_id))


@pytest.mark.parametrize("protocol", ["anthropic", "openai", "openai-chat"])
def test_print_plans_works_in_parallel_and_merges_into_a_dirty_tree(cli, model, repo, protocol):
    write(repo, {"notes.txt": LINES, "README.md": "# Staged\n"})
    git(repo, "add", "README.md")
    head, index = git(repo, "rev-parse", "HEAD"), (repo / ".git/index").read_bytes()
    opening = plan_and_dispatch(
        task("top"), task("end"), task("last", depends_on=["top"], verify="grep -q first notes.txt")
    )
    model.script = team(
        merging_root(opening),
        top=[write_and_report({"notes.txt": "first\n" + LINES})],
        end=[write_and_report({"notes.txt": LINES + "final\n"})],
        last=[write_and_report({"last.txt": "last\n"})],
    )

    ran = cli("-p", "Build it", "--permission-mode", "bypass", "--model", f"{protocol}/scripted")

    assert (ran.status, ran.out) == (0, "All merged.\n")
    assert (repo / "notes.txt").read_text() == f"first\n{LINES}final\n"
    assert (git(repo, "rev-parse", "HEAD"), (repo / ".git/index").read_bytes()) == (head, index)
    assert len(git(repo, "worktree", "list").splitlines()) == 1
    tasks = cli("plan", "--json").json["steps"][0]["tasks"]
    assert [each["status"] for each in tasks] == ["merged"] * 3
    assert tasks[2]["report"]["check"]["passed"]


def test_print_names_unmerged_tasks_and_a_later_run_finishes_them(cli, model, repo):
    model.script = team(
        merging_root(plan_and_dispatch(task("one"))), one=[write_and_report({"one.txt": "1"})]
    )

    ran = cli("-p", "Build it", "--allowedTools", "dispatch")

    assert ran.status == 3
    assert "one (approved)" in ran.err
    assert "task_merge" in ran.err
    model.reply(call("task_merge", task_id="one"))
    assert cli("-p", "--continue", "Merge it", "--allowedTools", "task_merge").status == 0
    assert (repo / "one.txt").read_text() == "1"


async def test_the_user_rejects_with_feedback_then_merges_and_undoes(open_session, model, repo):
    attempts = [write_and_report({"one.txt": "draft"}), write_and_report({"two.txt": "more"})]
    model.script = team(waiting_root(plan_and_dispatch(task("one"))), one=attempts)
    session = await open_session()
    await session.send(Prompt("Build it"))
    assert "Write one" in (await answer(session, "allow")).detail
    assert (await next_item(session, "report")).task_id == "one"

    with pytest.raises(Refusal, match="needs feedback"):
        await session.send(ReviewTask("one", "reject"))
    with pytest.raises(Refusal, match="is reported, so it cannot become merged"):
        await session.send(MergeTask("one"))
    await session.send(ReviewTask("one", "reject", "Add a second file"))
    await reaches(session, "one", "reported", attempt=2)
    assert any(
        "Add a second file" in seen.news and "report" in seen.tools for seen in model.requests
    )
    assert not (repo / "one.txt").exists()

    await approve_and_merge(session, "one")
    assert [(repo / name).read_text() for name in ("one.txt", "two.txt")] == ["draft", "more"]
    assert not session.state.inbox

    assert (await session.send(UndoMerge("one"))).status == "approved"
    assert git(repo, "status", "--porcelain") == ""


async def test_a_conflict_changes_nothing_until_a_side_is_picked(open_session, model, repo):
    child = write_and_report({"README.md": "# Child\n", "new.txt": "new"})
    model.script = team(waiting_root(plan_and_dispatch(task("one"))), one=[child])
    session = await open_session(permission_mode="bypass")
    await ask(session)
    write(repo, {"README.md": "# Mine\n"})

    assert (await approve_and_merge(session, "one")).conflicts == ("README.md",)
    assert not (repo / "new.txt").exists()

    await session.send(MergeTask("one", (Resolution("README.md", "main"),)))
    assert (repo / "README.md").read_text() == "# Mine\n"
    assert (repo / "new.txt").exists()


async def test_markers_left_after_a_new_base_go_back_to_the_child(open_session, model, repo):
    child = [
        write_and_report({"README.md": "# Child\n"}),
        call("report", status="done", summary="Nothing to do."),
        write_and_report({"README.md": "Both of them\n=======\n"}),
    ]
    model.script = team(waiting_root(plan_and_dispatch(task("one"))), one=child)
    session = await open_session(permission_mode="bypass")
    await ask(session)
    write(repo, {"README.md": "# Mine\n"})
    await approve_and_merge(session, "one")

    await session.send(ReviewTask("one", "reject", "Resolve it"))
    reported = await reaches(session, "one", "reported", attempt=2)

    told = [result for seen in model.requests for result in seen.results]
    assert any("Conflict markers are left in README.md:1" in result for result in told)
    assert (reported.report.summary, reported.report.problems) == ("Written.", ())


async def test_the_root_makes_no_request_while_it_waits(open_session, model):
    slow = write_and_report({"one.txt": "1"})
    slow.hold_after = 0
    model.script = team(waiting_root(plan_and_dispatch(task("one"))), one=[slow])
    session = await open_session(permission_mode="bypass")
    await session.send(Prompt("Build it"))
    await reaches(session, "one", "running")
    await until(session, lambda: session.state.root.outcome == "done")
    slow.release.set()
    await session.idle()

    news = [seen.news for seen in model.requests if "dispatch" in seen.tools]
    assert len(news) == 2
    assert "Task one has reported" in news[1]


async def test_merging_by_hand_answers_the_roots_request(open_session, model, repo):
    model.script = team(
        merging_root(plan_and_dispatch(task("one"))), one=[write_and_report({"one.txt": "1"})]
    )
    session = await open_session(allowed_tools=("dispatch",))
    await session.send(Prompt("Build it"))
    assert "+1" in (await next_item(session)).detail

    await session.send(MergeTask("one"))
    await session.idle()

    assert session.state.root.last_text == "All merged."


async def test_the_root_cannot_decide_a_report_that_the_user_has_open(open_session, model):
    model.script = team(
        merging_root(plan_and_dispatch(task("one"))), one=[write_and_report({"one.txt": "1"})]
    )
    session = await open_session(permission_mode="bypass")
    await session.send(HoldReport("one"))

    await ask(session)

    assert session.state.plan.task("one").status == "reported"
    assert "The user has the report of one open" in model.requests[-1].news


async def test_a_child_that_never_reports_fails_into_the_inbox(open_session, model):
    model.script = team(waiting_root(plan_and_dispatch(task("one"))), one=["I give up.", "Really."])
    session = await open_session(permission_mode="bypass")

    await ask(session)

    assert "without a report" in (await next_item(session, "failure")).detail
    await answer(session, "dismiss", kind="failure")
    assert session.state.plan.task("one").status == "dismissed"


async def test_yes_to_the_first_dispatch_leaves_plan_mode(open_session, model):
    model.script = team(
        waiting_root(plan_and_dispatch(task("one"))), one=[write_and_report({"one.txt": "1"})]
    )
    session = await open_session(permission_mode="plan")
    await session.send(Prompt("Build it"))

    await answer(session, "allow")

    assert (await reaches(session, "one", "reported")).report.changes
    assert session.state.mode == "default"


async def test_a_mention_wakes_the_sibling_and_briefs_hold_only_its_title(open_session, model):
    busy = Say("Thinking it over.", hold_after=0)

    def post(_):
        busy.begun.wait(PATIENCE)  # An earlier post would arrive together with the brief.
        return call("board_post", kind="risk", message="@two rows are tuples")

    def after_posting(_):
        busy.release.set()
        return call("report", status="done", summary="Told them.")

    model.script = team(
        waiting_root(plan_and_dispatch(task("one"), task("two"))),
        one=[post, after_posting],
        two=in_order(busy, call("report", status="done", summary="Heard.")),
    )
    await ask(await open_session(permission_mode="bypass"))

    last = [seen for seen in model.requests if "Your task (two)" in seen.user_text][-1]
    assert "risk from one to two: @two rows are tuples" in last.news
    assert "Write one" in last.user_text
    assert "goal of one" not in last.user_text


async def test_children_carry_on_after_a_restart(open_runtime, model):
    stuck = Say("Hmm.", hold_after=1)
    model.script = team(
        waiting_root(plan_and_dispatch(task("one"))),
        one=lambda seen: write_and_report({"one.txt": "1"}) if "restarted" in seen.news else stuck,
    )
    first = await open_runtime(permission_mode="bypass")
    session = await first.new_session()
    await session.send(Prompt("Build it"))
    await reaches(session, "one", "running")
    await first.close_session(session.id)

    resumed = await (await open_runtime()).resume()

    assert (await reaches(resumed, "one", "reported")).attempt == 1
