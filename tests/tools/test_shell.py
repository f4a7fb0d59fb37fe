import os
import re
from pathlib import Path

import pytest

from tests.support.process import start
from tests.support.script import Call, Say, call
from tests.support.sessions import ask, until, watch
from tests.support.shell import Lifeline, needs_sandbox, run, with_and_without_sandbox
from tui_agent.domain.commands.session import Interrupt, Prompt
from tui_agent.domain.commands.slash import RunSlashCommand
from tui_agent.domain.signals import ToolOutput
from tui_agent.process import capture


@pytest.fixture
def lifeline(repo):
    return Lifeline(repo / "lifeline")


@with_and_without_sandbox
async def test_returns_when_the_shell_exits_and_keeps_the_rest_as_a_job(
    open_session, model, lifeline, sandbox
):
    session = await open_session(permission_mode="bypass", sandbox=sandbox)

    result = await run(session, model, f"{lifeline.hold} sleep 300 & echo ok")

    assert result == "ok\n[What it started is still running, as job 1.]"
    assert session.badges["jobs"] == "1 job"
    model.reply(Say(calls=[Call("job", {"action": each, "id": 1}) for each in ("list", "stop")]))
    await ask(session)
    listed, stopped = model.requests[-1].results[-2:]
    assert "Job 1 (running)" in listed
    assert "Job 1 (stopped)" in stopped
    assert lifeline.released()


@with_and_without_sandbox
async def test_a_timeout_ends_the_whole_group_and_keeps_the_output(
    open_session, model, lifeline, sandbox
):
    session = await open_session(permission_mode="bypass", sandbox=sandbox)
    stubborn = f"{lifeline.hold} trap '' TERM; echo so far; sleep 300 | cat"

    result = await run(session, model, stubborn, timeout=1.5)

    assert result == "so far\n[timed out, stopped after 1.5 s]"
    assert lifeline.released()


@with_and_without_sandbox
async def test_an_interrupt_ends_the_whole_group(open_session, model, lifeline, sandbox):
    model.reply(call("bash", command=f"{lifeline.hold} echo begun; sleep 300 | cat"))
    session = await open_session(permission_mode="bypass", sandbox=sandbox)
    output = watch(session, ToolOutput)
    await session.send(Prompt("Go"))
    await until(session, lambda: output)

    await session.send(Interrupt())

    assert lifeline.released()
    await ask(session)
    assert model.requests[-1].results[0].endswith("output so far:\nbegun")


def test_jobs_end_with_a_headless_run(cli, model, lifeline):
    model.reply(
        call("bash", command=f"{lifeline.hold} touch up; sleep 300", background=True),
        call("bash", command="until [ -e up ]; do sleep 0.01; done"),
    )

    assert cli("-p", "Go", "--permission-mode", "bypass").status == 0
    assert lifeline.released()


@with_and_without_sandbox
def test_no_command_outlives_a_kill(model, lifeline, sandbox):
    # More output than a pipe holds: the rest runs only once the program is past starting it.
    model.reply(call("bash", command=f"seq 50000; {lifeline.hold} sleep 300 | cat"))
    with start("-p", "Go", "--permission-mode", "bypass", "--sandbox", sandbox) as program:
        assert lifeline.held()
        program.kill()

    assert lifeline.released()


@with_and_without_sandbox
async def test_a_prompt_or_an_editor_fails_at_once(open_session, model, sandbox):
    session = await open_session(permission_mode="bypass", sandbox=sandbox)

    for command in ("read -r answer </dev/tty", "git commit --allow-empty"):
        assert "no terminal or editor here" in await run(session, model, command)
    assert await run(session, model, "cat") == "(no output)"


async def test_a_flood_keeps_its_ends_a_capped_file_and_few_redraws(
    open_session, model, monkeypatch
):
    monkeypatch.setattr(capture, "SPILL_BYTES", 1_000_000)
    session = await open_session(permission_mode="bypass")
    shown = watch(session, ToolOutput)

    result = await run(session, model, "echo first; yes | head -c 20000000; echo last")

    assert result.startswith("first\ny\n")
    assert "y\nlast\n[The first 1,000,000 bytes are in " in result
    assert len(result) < 25_000
    assert Path(re.search(r"are in (.*)]", result)[1]).stat().st_size == 1_000_000
    assert sum(len(each.text) for each in shown) < 2_000_000


async def test_a_long_line_is_cut_and_its_file_needs_no_prompt(open_session, model):
    session = await open_session(allowed_tools=("Bash(printf *)",), attended=False)

    result = await run(session, model, "printf '%0120000d' 7")

    assert len(result) < 5000
    spill = re.search(r"is in (.*)]", result)[1]
    assert await run(session, model, f"wc -c < {spill}") == "120000\n"


async def test_output_loses_colours_progress_and_bad_bytes(open_session, model):
    command = r"printf '1%%\r99%%\r\n\033[31mred\033[0m \377'"

    assert await run(await open_session(), model, command) == "99%\nred \ufffd"


async def test_a_job_wakes_the_agent_when_it_ends(open_session, model, repo):
    session = await open_session(permission_mode="bypass")
    waiting = "until [ -e go ]; do sleep 0.01; done; echo built; exit 3"
    assert await run(session, model, waiting, background=True) == "Started as job 1."
    model.reply("Seen.")

    (repo / "go").touch()

    await until(session, lambda: session.state.root.last_text == "Seen.")
    assert "Job 1 (exit 3)" in model.requests[-1].news
    assert "built" in model.requests[-1].news


@needs_sandbox
@pytest.mark.parametrize("background", [True, False])
async def test_a_job_is_told_what_the_sandbox_refused(open_session, model, repo, background):
    session = await open_session(permission_mode="bypass", sandbox="on")
    command = "(until [ -e go ]; do sleep 0.01; done; echo >> .git/config)"
    await run(session, model, command if background else f"{command} &", background=background)
    model.reply(
        Say(calls=[Call("bash", {"command": "touch go"}), Call("job", {"action": "wait"})]), "Seen."
    )

    await ask(session)

    assert "run it again with `escalate`" in model.requests[-1].news


@needs_sandbox
async def test_a_job_that_is_refused_before_its_call_returns_is_told_too(open_session, model):
    session = await open_session(permission_mode="bypass", sandbox="on")

    result = await run(session, model, "(echo >> .git/config; sleep 300) &")

    assert "run it again with `escalate`" in result


async def test_the_user_can_stop_a_job(open_session, model, lifeline):
    session = await open_session(permission_mode="bypass")
    await run(session, model, f"{lifeline.hold} sleep 300", background=True)
    assert lifeline.held()

    (option,) = (await session.send(RunSlashCommand("/jobs"))).options
    await session.send(RunSlashCommand(option.line))

    assert lifeline.released()


async def test_keys_never_reach_a_command_and_tokens_only_an_approved_one(
    open_session, model, monkeypatch
):
    monkeypatch.setenv("DEPLOY_TOKEN", "dummy")
    assert os.environ["OPENAI_API_KEY"]
    command = 'echo "[$OPENAI_API_KEY] [$DEPLOY_TOKEN]"'

    assert await run(await open_session(), model, command) == "[] []\n"
    assert await run(await open_session(permission_mode="bypass"), model, command) == "[] [dummy]\n"


@pytest.mark.parametrize(
    ("command", "more", "complaint"),
    [(" ", {}, "empty"), ("x" * 100_001, {}, "100,000 bytes"), ("ls", {"timeout": 0}, "above 0")],
    ids=["empty", "huge", "no time"],
)
async def test_a_bad_call_says_what_is_wrong(open_session, model, command, more, complaint):
    assert complaint in await run(await open_session(), model, command, **more)
