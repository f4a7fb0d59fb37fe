import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from tests.support.plans import plan_and_dispatch, reaches, task, team, waiting_root
from tests.support.repository import git
from tests.support.script import Call, Say, call
from tests.support.sessions import answer, ask
from tests.support.shell import needs_sandbox, run
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.errors import ConfigError
from tui_agent.process.sandbox import Confinement, seatbelt


@pytest.fixture
def as_child(open_session, model):
    """What a child is told about each of its commands. Nobody is there to answer a prompt."""

    async def run_all(*commands, **options):
        told = []

        def report(seen):
            told.extend(seen.results)
            return call("report", status="done", summary="Done.")

        calls = Say(calls=[Call("bash", {"command": command}) for command in commands])
        model.script = team(waiting_root(plan_and_dispatch(task("a"))), a=[calls, report])
        session = await open_session(attended=False, allowed_tools=("dispatch",), **options)
        await ask(session)
        await reaches(session, "a", "reported")
        return told

    return run_all


@pytest.fixture
def connect():
    """A command that tries a loopback server of this test's own."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo connected"


@needs_sandbox
async def test_a_command_writes_only_to_its_workspace_temp_and_caches(
    open_session, model, repo, home, tmp_path, configure
):
    (home / "extra").mkdir()
    (repo / ".git" / "hooks").mkdir()
    configure('[sandbox]\nwritable = "~/extra"')
    opened = [repo / "a", tmp_path / "a", home / ".cache" / "a", home / "extra" / "a"]
    closed = [home / "a", home / ".tui-agent" / "a", repo / ".git" / "hooks" / "a"]
    session = await open_session(permission_mode="bypass")

    result = await run(session, model, "touch " + " ".join(map(str, opened + closed)))

    assert [path for path in opened + closed if path.exists()] == opened
    assert "run it again with `escalate`" in result
    assert session.badges["sandbox"] == "sandbox"
    assert "[exit" not in await run(session, model, "git add a && git commit -qm Added")
    assert "Added" in git(repo, "log", "-1")


@needs_sandbox
async def test_a_writable_root_keeps_the_sandboxs_own_dev_and_proc(
    open_session, model, home, configure
):
    configure('[sandbox]\nwritable = ["/"]')
    session = await open_session(permission_mode="bypass")

    assert await run(session, model, "echo >/dev/null && cat /proc/1/comm") == "bwrap\n"
    assert "Read-only" in await run(session, model, f"touch {home}/.tui-agent/a")


@needs_sandbox
async def test_our_key_file_is_hidden_even_if_it_is_written_later(open_session, model, home):
    session = await open_session(permission_mode="bypass")
    await run(session, model, "true")
    (home / ".tui-agent" / "credentials.toml").write_text('"http://localhost" = "dummy-key"')

    result = await run(session, model, 'ls $TUI_AGENT_HOME; cat "$TUI_AGENT_HOME"/cred*')

    assert "credentials.toml" in result
    assert "dummy-key" not in result


@needs_sandbox
async def test_a_sandbox_prepared_ahead_runs_alike_and_is_dropped_when_stale(
    open_session, model, repo
):
    session = await open_session(permission_mode="bypass")
    command = (
        'cat; echo "$0 $# $- $SHLVL ${BASH_EXECUTION_STRING::3}\\n"; ls /dev/fd/\nmissing\n'
        "trap 'echo bye' EXIT; set -e; (exit 3); echo unreached"
    )
    (result,) = {await run(session, model, command) for _ in range(4)}
    assert "line 2: missing: command not found\nbye\n[exit 3]" in result

    git(repo, "config", "replaces.the-file", "yes")

    assert "Read-only" in await run(session, model, "echo >> .git/config")


@needs_sandbox
async def test_a_child_commits_without_a_prompt_but_has_no_network_or_secrets(
    as_child, connect, home, repo
):
    git(repo, "config", "commit.gpgsign", "true")
    (home / ".ssh").mkdir()
    (home / ".ssh" / "dummy").write_text("private")

    committed, offline, secret = await as_child(
        "echo 1 > new && git add new && git commit -qm Mine && echo 2 > new && git stash -q"
        " && git stash pop -q && git log -1 --format=%s",
        connect,
        'cat "$HOME/.ssh/dummy"',
    )

    assert committed == "Mine\n"
    assert "without network" in offline
    assert "No such file" in secret


@needs_sandbox
async def test_the_network_comes_with_the_users_yes(open_session, model, connect):
    model.reply(call("bash", command=connect))
    session = await open_session()
    await session.send(Prompt("Go"))
    await answer(session, "allow")
    await session.idle()

    assert model.requests[-1].results == ["connected\n"]


@needs_sandbox
async def test_a_child_cannot_change_the_checkout_or_our_data_even_in_bypass(as_child, repo):
    attempts = [f"touch {repo}/x", "touch ../sibling", "touch $TUI_AGENT_HOME/x"]
    attempts += ["git branch stray", "git config a.b c", "rm .git", f"mv {repo} {repo}-moved"]

    results = await as_child(*attempts, permission_mode="bypass")

    assert [each for each in results if "[exit" not in each and "Denied" not in each] == []
    assert len(results) == len(attempts)
    assert git(repo, "status", "--porcelain") == ""


@needs_sandbox
async def test_a_childs_tests_run_its_own_code(as_child, repo, home, monkeypatch):
    (repo / "lib").mkdir()
    (repo / "lib" / "which.py").write_text("print('main')")
    monkeypatch.setenv("PYTHONPATH", str(repo / "lib"))
    monkeypatch.setenv("VIRTUAL_ENV", str(home / "venv"))
    monkeypatch.setenv("PATH", f"{home}/venv/bin:{os.environ['PATH']}")

    imported, variables = await as_child(
        f"sed -i.old s/main/child/ lib/which.py; {sys.executable} -Sc 'import which'", "env"
    )

    assert imported == "child\n"
    assert str(home / "venv") not in variables


@needs_sandbox
async def test_plan_mode_runs_any_command_where_it_can_change_nothing(open_session, model, repo):
    session = await open_session(permission_mode="plan", attended=False)
    script = "import tempfile; tempfile.mkstemp(); print('ran'); open('made', 'w')"

    result = await run(session, model, f'{sys.executable} -Sc "{script}"')

    assert result.startswith("ran\n")
    assert "plan mode changes nothing" in await run(session, model, "touch made")
    assert not (repo / "made").exists()


@needs_sandbox
async def test_escalating_asks_with_the_reason_and_leaves_the_sandbox(open_session, model, home):
    model.reply(call("bash", command="touch ~/made", escalate="it installs a tool"))
    session = await open_session(allowed_tools=("Bash",))
    await session.send(Prompt("Go"))

    assert "leave the sandbox: it installs a tool" in (await answer(session, "allow")).title
    await session.idle()
    assert (home / "made").exists()


async def test_without_a_sandbox_the_status_says_so_and_on_is_refused(
    open_session, tmp_path, monkeypatch
):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))

    assert (await open_session()).badges["sandbox"] == "no sandbox"
    with pytest.raises(ConfigError, match="is not installed"):
        await open_session(sandbox="on")


def test_the_macos_profile_puts_deeper_paths_later_and_keeps_names_out():
    confinement = Confinement(writable=(Path('/a/"b/c'), Path("/a")), read_only=(Path('/a/"b'),))

    *parameters, _, profile = seatbelt.options(confinement)

    assert parameters[1::2] == ["P0=/a", 'P1=/a/"b', 'P2=/a/"b/c']
    assert '(deny file-write* (subpath (param "P1"))) (allow' in profile
    assert "(deny network*)" in profile
