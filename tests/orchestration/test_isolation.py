"""What the user is told when a child's work may not be as isolated as it looks."""

import os
import shlex

import pytest

from tests.support.plans import done, reaches, requests_of, task, write_and_report
from tests.support.repository import write
from tests.support.script import call
from tests.support.sessions import answer, until, watch
from tui_agent.domain.commands.landing import MergeTask, ReviewTask
from tui_agent.domain.signals import Notice, ToolOutput
from tui_agent.workspace.imports import leads_to_checkout


async def test_a_stray_write_without_a_sandbox_is_reported_and_a_merge_is_not(start, repo, home):
    os.mkfifo(gate := home / "gate")
    (home / "elsewhere").symlink_to(repo)
    stray = f"echo waiting; cat {shlex.quote(str(gate))}; echo x >> ~/elsewhere/app.py"
    session = await start(
        task("one"),
        task("two"),
        one=[call("bash", command=stray), done()],
        two=[write_and_report({"merged.py": ""})],
    )
    output, notices = watch(session, ToolOutput), watch(session, Notice)
    await until(session, lambda: output)
    await reaches(session, "two", "reported")
    await session.send(ReviewTask("two", "approve"))
    await session.send(MergeTask("two"))
    gate.write_text("go")

    item = await answer(session, "seen", kind="notice")

    assert (item.detail, item.agent_id) == (stray, session.state.plan.task("one").agent_id)
    assert item.reason.endswith("look at: app.py.")
    assert [notice.text for notice in notices] == [f"{item.title}. {item.reason}"]


@pytest.fixture
def packages(home, monkeypatch):
    """The site-packages of the first Python on the PATH."""
    write(home / "python", {"bin/python3": "", "lib/python3.11/site-packages/other.pth": "/opt\n"})
    (home / "python/bin/python3").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/python/bin:{os.environ['PATH']}")
    return home / "python/lib/python3.11/site-packages"


async def test_an_editable_install_of_the_checkout_is_named_to_user_and_child(
    start, model, repo, packages
):
    (packages / "app.pth").write_text(f"{repo}/src\n")
    session = await start(task("one"), one=[done()])
    notices = watch(session, Notice)
    await session.idle()

    (warning,) = notices
    assert "app.pth" in warning.text
    assert "app.pth" in requests_of(model, "one")[0].user_text


def test_only_what_leads_into_the_checkout_counts(packages, tmp_path):
    checkout, worktree = tmp_path / "app", tmp_path / "worktree"
    finder = packages / "__editable___app_finder.py"
    finder.write_text(f"MAPPING = {{'app': '{checkout}/app'}}")
    (packages / "neighbour.pth").write_text(f"{checkout}-two\n")
    for folder in (checkout / "ui", worktree / "ui", scope := worktree / "node_modules/@app"):
        folder.mkdir(parents=True)
    (scope / "own").symlink_to("../../ui")
    (scope / "theirs").symlink_to(checkout / "ui")

    assert leads_to_checkout(worktree, checkout) == [finder, scope / "theirs"]
