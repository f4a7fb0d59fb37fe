"""Plans in projects that have dependencies, and what happens when those are missing."""

import asyncio
import json
import shutil

import pytest

from tests.features.orchestration.test_nothing_lost import workspace_of
from tests.features.orchestration.test_workspaces import land, reported, shell_and_report
from tests.support.environments import node_project, program, python_project, virtualenv
from tests.support.plans import (
    asked_for,
    done,
    held,
    plan_and_dispatch,
    reaches,
    requests_of,
    task,
    team,
    verify_report,
    waiting_root,
    write_and_report,
)
from tests.support.repository import commit, git, write
from tests.support.script import call
from tests.support.sessions import answer, ask, next_item, watch
from tests.support.shell import needs_sandbox
from tui_agent.domain.checks import failure_excerpt, headline
from tui_agent.domain.commands.landing import ReviewTask
from tui_agent.domain.commands.plan import DispatchTasks
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.errors import Refusal
from tui_agent.domain.signals import Notice
from tui_agent.features.orchestration.environments.installers import Installers
from tui_agent.process.loan import Loan


@pytest.fixture
def npm(home, monkeypatch):
    """Puts on PATH a stand-in that runs this script."""
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")
    return lambda script: program(home / "bin", "npm", f"#!/bin/sh\n{script}\n")


@pytest.mark.parametrize("sandbox", ["auto", "off"])
async def test_report_test_and_merge_run_the_childs_code_with_no_question(
    open_session, model, repo, sandbox
):
    python_project(repo)
    virtualenv(repo / ".venv", repo / "src")
    write(repo, {"src/shop/_version.py": ""})
    work = "sed -i s/user/child/ src/shop/__init__.py; : > .gitignore; git add -f .venv src"
    one = task("one", verify=f"{repo}/.venv/bin/who | grep child")
    options = {
        "permission_mode": "default",
        "allowed_tools": ("dispatch", "Bash"),
        "sandbox": sandbox,
    }
    session = await reported(
        open_session, model, one, one=[shell_and_report(work)], options=options
    )
    report = session.state.plan.task("one").report
    write(repo, {"mine": ""})

    assert (await verify_report(session, "one")).output == "helper child\n"
    assert (await land(session, "one")).status == "merged"
    assert [change.path for change in report.changes] == [".gitignore", "src/shop/__init__.py"]
    assert report.check.command == f"{workspace_of(session, 'one')}/.venv/bin/who | grep child"
    assert ".venv, src/shop/_version.py" in requests_of(model, "one")[0].system


@pytest.mark.parametrize("verify", ["grep child fast.so", "echo make test; grep child fast.so"])
async def test_a_changed_compiled_source_is_built_before_each_check(
    open_session, model, repo, verify
):
    python_project(repo)
    commit(repo, {"fast.c": "user", "setup.py": "import shutil; shutil.copy('fast.c', 'fast.so')"})
    packages = next(virtualenv(repo / ".venv", None).glob("lib/*/site-packages"))
    write(repo, {"fast.so": "user", packages / "setuptools.py": ""})
    child = [write_and_report({"fast.c": "child"})]
    session = await reported(open_session, model, task("one", verify=verify), one=child)
    write(repo, {"mine": ""})
    notices = watch(session, Notice)

    assert (await land(session, "one")).status == "merged"
    assert (repo / "fast.so").read_text() == "user"
    assert "Build it again" in notices[-1].text


async def test_a_new_dependency_is_installed_for_the_checks_and_the_user_is_told(
    open_session, model, repo, npm
):
    node_project(repo)
    commit(repo, {"package-lock.json": "{}"})
    npm("mkdir -p node_modules/added; cp package.json package-lock.json; touch npm.log")
    manifest = json.dumps({"dependencies": {"added": "1"}})
    one = task("one", verify="test -d node_modules/added", paths=["package.json"])
    session = await reported(
        open_session, model, one, one=[write_and_report({"package.json": manifest})]
    )
    write(repo, {"mine": ""})
    notices = watch(session, Notice)

    merged = await land(session, "one")

    assert [change.path for change in merged.report.changes] == [
        "package-lock.json",
        "package.json",
    ]
    assert not (repo / "node_modules/added").exists()
    assert "Run `npm install` in your checkout" in notices[-1].text
    assert (await next_item(session, "notice")).detail == notices[-1].text

    two = task("two", verify="test -d node_modules/added")
    later = await reported(open_session, model, two, two=[done()])
    assert later.state.plan.task("two").report.check.passed


def test_the_user_is_not_told_to_set_the_variables_of_a_workspace(repo, home):
    write(repo, {"package.json": "{}", "pnpm-lock.yaml": ""})
    program(home / "bin", "pnpm", "")

    command = Installers(repo, Loan(), str(home / "bin")).command_for_user(["package.json"])

    assert command == "pnpm install --no-frozen-lockfile"


@pytest.mark.parametrize("configured", [True, False])
async def test_a_set_up_that_fails_for_every_task_runs_once_and_wakes_the_root_once(
    open_session, model, repo, configure, npm, configured
):
    configure("[children]\nat_once = 1\n" + "[workspaces]\nsetup = 'npm ci'" * configured)
    npm('echo "no luck in $PWD"; exit 1')
    write(repo, {"package.json": '{"dependencies": {"a": "1"}}'})

    session = await reported(open_session, model, task("one"), task("two"), task("three"))

    assert [each.status for each in session.state.tasks] == ["failed"] * 3
    assert len({each.note for each in session.state.tasks}) == 1
    [news] = [each.news for each in requests_of(model, None) if "could not start" in each.news]
    assert news.count("no luck") == 1
    assert news.count("for the same cause as one") == 2


@needs_sandbox
async def test_a_check_that_the_sandbox_stops_is_no_reason_to_reject(open_session, model):
    one = task("one", verify="touch ../beside")
    session = await reported(open_session, model, one, one=[shell_and_report("touch a")])

    with pytest.raises(Refusal, match="The sandbox stopped it") as refusal:
        await land(session, "one")

    assert len(requests_of(model, "one")) == 1
    assert "Reject" not in str(refusal.value)


@pytest.mark.parametrize(
    ("verify", "settings", "cause"),
    [
        ("true && no-such-runner -q", "", "needs `no-such-runner`, which is not installed"),
        (".venv/bin/pytest", "", "needs `.venv/bin/pytest`"),
        ("echo 'open", "", "no valid command"),
        ("true", "[workspaces]\nsetup = 'echo disk; false'", "`echo disk; false` failed"),
    ],
)
async def test_no_child_starts_where_its_check_cannot(
    open_session, model, configure, verify, settings, cause
):
    configure(settings)

    session = await reported(open_session, model, task("one", verify=verify), one=[done()])

    assert requests_of(model, "one") == []
    assert cause in (await next_item(session, "failure")).detail
    assert cause in requests_of(model, None)[-1].news


async def test_a_failed_start_costs_no_attempt(open_session, model, repo, configure, npm):
    configure("[children]\nmax_attempts = 1")
    verify = "./written-by-the-child"
    npm("exit 1")
    write(repo, {"package.json": '{"dependencies": {"a": "1"}}'})
    opening = plan_and_dispatch(task("one", verify=verify))

    def root(seen):
        again = "without this one" in seen.news
        return call("dispatch", task_ids=["one"]) if again else waiting_root(opening)(seen)

    child = [shell_and_report("echo true > written-by-the-child; chmod +x written*")]
    model.script = team(root, one=child)
    session = await open_session(permission_mode="bypass")
    await ask(session)

    assert session.state.plan.task("one").report.check.passed


async def test_the_root_proposes_a_set_up_and_the_user_puts_it_off_and_then_edits_it(
    open_session, model
):
    opening = plan_and_dispatch(task("one", verify=".venv/bin/runner"))
    opening.calls[1].arguments["setup"] = "make deps"
    model.script = team(waiting_root(opening), one=[done()])
    session = await open_session(allowed_tools=("dispatch", "Bash"))
    await session.send(Prompt("Build it"))
    assert (await answer(session, "not_now")).detail == "make deps"
    assert "has not approved `make deps`" in (await reaches(session, "one", "failed")).note

    await session.send(DispatchTasks(("one",)))
    asked = await answer(session, "edit", "mkdir -p .venv/bin; ln -s /bin/true .venv/bin/runner")

    assert asked.choices[1].initial_text == "make deps"
    assert (await reaches(session, "one", "reported")).report.check.passed


async def test_a_missing_program_uses_no_retry_and_is_no_reason_to_reject(
    open_session, model, repo
):
    commit(repo, {"test.sh": "no-such-runner\n"})
    one = task("one", verify="sh test.sh")
    session = await reported(open_session, model, one, one=[write_and_report({"a": ""})])

    with pytest.raises(Refusal, match="needs `no-such-runner`") as refusal:
        await land(session, "one")

    assert len(requests_of(model, "one")) == 1
    assert "Reject" not in str(refusal.value)
    assert "send_back" not in [c.id for c in (await next_item(session, "conflict")).choices]


@pytest.mark.parametrize(("verify", "said"), [("false", True), ("test ! -f a", False)])
async def test_a_check_that_fails_on_the_baseline_is_said_to(open_session, model, verify, said):
    child = [write_and_report({"a": ""}), done(status="partial")]

    await reported(open_session, model, task("one", verify=verify), one=child)

    assert ("also fails without this task" in requests_of(model, "one")[1].news) == said


async def test_an_earlier_check_that_the_user_broke_is_not_held_against_a_task(
    open_session, model, repo
):
    children = {name: [write_and_report({name: ""})] for name in ("one", "two")}
    tasks = task("one", verify="test -f one"), task("two")
    session = await reported(open_session, model, *tasks, **children)
    assert any("Not tested" in item.detail for item in session.state.inbox.values())
    await land(session, "one")
    (repo / "one").unlink()

    with pytest.raises(Refusal, match="The working files fail it already"):
        await land(session, "two")

    write(repo, {"one": ""})
    await answer(session, "try_again", kind="conflict")
    assert session.state.plan.task("two").status == "merged"


def test_the_failing_test_survives_a_long_output():
    output = "ok\n" * 500 + "--- FAIL: TestParse (0.00s)\n" + "ok\n" * 500 + "[exit 1]"

    assert headline(failure_excerpt(output, 200), passed=False) == "--- FAIL: TestParse (0.00s)"


async def test_a_new_base_keeps_the_childs_ignored_files_and_is_announced(
    open_session, model, repo
):
    node_project(repo)
    attempts = [
        shell_and_report("echo own > node_modules/own; echo Child > README.md"),
        shell_and_report("cat node_modules/own node_modules/plugin/* > README.md"),
    ]
    session = await reported(open_session, model, task("one"), one=attempts)
    write(repo, {"README.md": "Mine\n", "other": ""})
    await land(session, "one")

    await session.send(ReviewTask("one", "reject", "Keep both"))
    await reaches(session, "one", "reported", attempt=2)
    await land(session, "one")

    assert (repo / "README.md").read_text() == "own\nplugin\n"
    assert "base has moved" in requests_of(model, "one")[1].news


async def test_a_worktree_that_is_deleted_under_its_child_is_made_again(start, model, repo):
    first = held(call("write_file", path="a", content=""))
    session = await start(task("one"), one=[first, write_and_report({"a": ""})])
    await asked_for(first)
    shutil.rmtree(workspace_of(session, "one"))
    first.release.set()

    report = (await reaches(session, "one", "reported")).report

    assert [change.path for change in report.changes] == ["a"]
    assert "has been made again" in requests_of(model, "one")[1].news


async def test_a_filter_finds_its_key_in_the_git_folder(open_session, model, repo):
    write(repo, {".git/vault/key": ""})
    for way in ("clean", "smudge"):
        command = 'test -f "$(git rev-parse --git-dir)/vault/key" && tr a-z n-za-m'
        git(repo, "config", f"filter.vault.{way}", command)
    git(repo, "config", "filter.vault.required", "true")
    commit(repo, {".gitattributes": "conf filter=vault\n", "conf": "plain\n"})
    child = [shell_and_report("echo more >> conf && git diff conf | grep '^+' | wc -l > lines")]

    await land(await reported(open_session, model, task("one"), one=child), "one")

    assert [(repo / name).read_text().split() for name in ("conf", "lines")] == [
        ["plain", "more"],
        ["2"],
    ]


async def test_doctor_says_what_would_be_lent(repo, model, cli):
    node_project(repo)
    write(repo, {".git/info/exclude": "notes.txt", "notes.txt": ""})

    said = (await asyncio.to_thread(cli, "doctor")).out

    assert "node_modules (0 MiB, copied)" in said
    assert "Not lent, unless .worktreeinclude names them: notes.txt." in said
