"""Work that a snapshot does not see, and files that are nobody's work."""

import asyncio
from pathlib import Path

import pytest

from tests.features.orchestration.test_workspaces import land, reported, shell_and_report, sparse
from tests.support.plans import (
    plan_and_dispatch,
    reaches,
    task,
    team,
    verify_report,
    waiting_root,
    write_and_report,
)
from tests.support.repository import commit, git, write
from tests.support.sessions import answer, ask, watch
from tui_agent.domain.commands.landing import (
    MergeTask,
    Resolution,
    ReviewTask,
    UndoMerge,
)
from tui_agent.domain.commands.review import ForecastConflicts
from tui_agent.domain.errors import Refusal
from tui_agent.domain.signals import Notice


def workspace_of(session, task_id):
    return Path(session.state.agents[session.state.plan.task(task_id).agent_id].spec.workspace)


async def test_work_outside_a_sparse_cone_is_verified_committed_and_undone(
    open_session, model, repo, configure
):
    configure("[landing]\ncommit = true")
    sparse(repo)
    child = [shell_and_report("mkdir elsewhere; echo new | tee elsewhere/file elsewhere/added")]
    one = task("one", verify="grep new elsewhere/file")
    session = await reported(open_session, model, one, one=child)
    write(repo, {"mine": ""})

    await land(session, "one")
    assert (repo / "elsewhere/file").read_text() == "new\n"
    assert git(repo, "status", "--porcelain") == "?? mine"

    await session.send(UndoMerge("one"))
    assert (repo / "elsewhere/file").read_text() == "out of the cone"


async def test_merging_anyway_in_a_partial_clone_keeps_the_resolution_and_downloads_nothing(
    open_session, model, repo, configure
):
    configure("[landing]\ncommit = true")
    commit(repo, {"elsewhere/file": "never downloaded"})
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(repo.parent, "clone", "--filter=blob:none", "--sparse", repo.as_uri(), "partial")
    clone, child = repo.parent / "partial", [write_and_report({"README.md": "Child"})]
    one = task("one", verify="test ! -f mine")
    session = await reported(open_session, model, one, one=child, options={"cwd": clone})
    write(clone, {"README.md": "Mine", "mine": "", ".git/hooks/pre-commit": "#!/bin/sh\nexit 1"})
    (clone / ".git/hooks/pre-commit").chmod(0o755)
    notices = watch(session, Notice)
    await land(session, "one")
    with pytest.raises(Refusal, match="fails on the merged result"):
        await session.send(MergeTask("one", (Resolution("README.md", "edit", b"Both"),)))

    await answer(session, "merge", kind="conflict")

    assert (clone / "README.md").read_text() == "Both"
    assert "merged, but not committed" in notices[-1].text
    assert "?" in git(clone, "rev-list", "--objects", "--missing=print", "HEAD")


async def test_undo_spares_an_ignored_file_that_was_there_before(open_session, model, repo):
    commit(repo, {".gitignore": ".env\n", ".worktreeinclude": ".env\n", ".env": "mine"})
    child = [shell_and_report("echo '*.log' > .gitignore; echo > a.log; git add -f a.log")]
    session = await reported(
        open_session, model, task("one"), one=child, options={"sandbox": "off"}
    )
    await land(session, "one")
    assert (repo / "a.log").exists()

    await session.send(UndoMerge("one"))

    assert (repo / ".env").read_text() == "mine"
    assert not (repo / "a.log").exists()


async def test_what_set_up_leaves_is_not_merged_and_serves_every_trial(
    open_session, model, repo, configure
):
    configure(
        '[workspaces]\nsetup = "mkdir deps; touch deps/lib; echo >> app.py"\n'
        "[landing]\ncommit = true"
    )
    one = task("one", verify="test -f deps/lib", paths=["link"])
    session = await reported(open_session, model, one, one=[shell_and_report("ln -s nowhere link")])
    write(repo, {"mine": ""})
    assert (await verify_report(session, "one")).passed

    await land(session, "one")

    assert git(repo, "status", "--porcelain") == "?? mine"
    assert git(repo, "show", "--name-only", "--format=") == "link"


async def test_a_trial_is_set_up_anew_before_a_failure_counts(open_session, model, repo, configure):
    configure('[workspaces]\nsetup = "cp wanted installed"')
    one = task("one", verify="test ! -f mine || test -f installed")
    write(repo, {"wanted": ""})
    session = await reported(open_session, model, one, one=[write_and_report({"a": ""})])
    (repo / "wanted").rename(repo / "mine")
    with pytest.raises(Refusal, match="set-up command `cp wanted installed` failed"):
        await land(session, "one")

    write(repo, {"wanted": ""})

    assert (await land(session, "one")).status == "merged"


async def test_an_edit_in_a_submodule_is_named_and_outlives_a_new_base_and_the_merge(
    open_session, model, repo
):
    for name in ("library", "unwanted"):
        git(repo, "init", "--quiet", name)
        commit(repo / name, {"lib": "old"})
    commit(repo, {".gitmodules": '[submodule "library"]\npath = library\nurl = ./library\n'})
    attempts = [
        shell_and_report("echo new > library/lib; rm -rf unwanted; echo Child > README.md"),
        shell_and_report("echo Both > README.md"),
    ]
    session = await reported(
        open_session, model, task("one"), one=attempts, options={"sandbox": "off"}
    )
    assert [item.title for item in session.state.inbox.values()] == ["one reported, 1 problem"]
    write(repo, {"README.md": "Mine\n"})
    await land(session, "one")
    await session.send(ReviewTask("one", "reject", "Keep both"))
    await reaches(session, "one", "reported", attempt=2)

    merged = await land(session, "one")

    assert "would leave out library, unwanted" in merged.earlier_reports[0].problems[0]
    assert "would leave out library" in merged.report.problems[0]
    assert (workspace_of(session, "one") / "library/lib").read_text() == "new\n"


async def test_a_verify_that_is_not_permitted_is_not_blamed_on_the_child(open_session, model, repo):
    options = {"disallowed_tools": ("Bash(sh *)",)}
    child = [write_and_report({"a": ""})]
    session = await reported(
        open_session, model, task("one", verify="sh a"), one=child, options=options
    )

    with pytest.raises(Refusal, match=r"(?s)was not permitted to run.*can allow the command"):
        await land(session, "one")

    assert not (repo / "a").exists()


async def test_a_shared_workspace_loses_what_was_dropped(open_session, model, repo, configure):
    configure("[workspaces]\nshared = true")
    child = [write_and_report({"kept": "1", "dropped": "2"})]
    session = await reported(open_session, model, task("one"), one=child)
    git(repo, "add", "kept")
    write(repo, {"kept": "edited since"})
    assert await session.send(ForecastConflicts()) == {}

    await session.send(ReviewTask("one", "approve", tree=git(repo, "write-tree")))
    await session.send(MergeTask("one"))

    assert ((repo / "kept").exists(), (repo / "dropped").exists()) == (True, False)
    with pytest.raises(Refusal, match="Nothing was undone"):
        await session.send(UndoMerge("one"))


async def test_gc_keeps_a_worktree_that_git_cannot_read_and_goes_on(open_runtime, model, repo, cli):
    children = {name: [write_and_report({name: ""})] for name in ("one", "two")}
    model.script = team(waiting_root(plan_and_dispatch(*map(task, children))), **children)
    runtime = await open_runtime(permission_mode="bypass")
    session = await runtime.new_session()
    await ask(session)
    await runtime.close_session(session.id)
    next(runtime.context.project.data_dir.glob("git-folders/*/one*/index")).write_text("damaged")

    ran = await asyncio.to_thread(cli, "gc")

    assert [line.split()[0] for line in ran.out.splitlines()] == ["Kept", "Removed"]
    assert (workspace_of(session, "one") / "one").exists()
