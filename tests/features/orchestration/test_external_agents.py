"""Other coding agents as children. `benchmarks/external_agents` tries the real ones."""

import json
import socket

import psutil
import pytest

from tests.support.external import StandIn
from tests.support.home import MODEL
from tests.support.plans import done, plan_and_dispatch, reaches, task, team, waiting_root
from tests.support.process import CHECKOUT, COMMAND
from tests.support.script import call, in_order
from tests.support.sessions import answer, next_item, until, watch
from tests.support.shell import needs_sandbox, with_and_without_sandbox
from tui_agent.domain.agents import SITUATION_HEADING
from tui_agent.domain.commands.landing import MergeTask, ReviewTask
from tui_agent.domain.commands.plan import (
    CancelTask,
    DispatchTasks,
    PauseTask,
    ResumeTask,
    UpdatePlan,
)
from tui_agent.domain.commands.session import AnswerItem, Prompt
from tui_agent.domain.errors import Refusal
from tui_agent.domain.inbox import Answer
from tui_agent.domain.messages import AssistantMessage, ToolResult, UserMessage
from tui_agent.domain.plan_edits import EditTask
from tui_agent.domain.signals import Delta, ToolOutput
from tui_agent.features.orchestration.external import program
from tui_agent.features.orchestration.external.boundary import Launch
from tui_agent.features.orchestration.external.program import Program
from tui_agent.features.orchestration.plan.roles import configured_roles


@pytest.fixture
def stand_in(home):
    return StandIn(home / "stand-in")


@pytest.fixture
def dispatch(open_runtime, model):
    """Open a session whose root dispatches these tasks. The keywords are `Options`."""

    async def dispatch_tasks(*tasks, allowed=("dispatch", "agent_*"), **options):
        model.script = team(waiting_root(plan_and_dispatch(*tasks)))
        runtime = await open_runtime(allowed_tools=allowed, **{"sandbox": "off"} | options)
        session = await runtime.new_session()
        await session.send(Prompt("Build it"))
        return runtime, session

    return dispatch_tasks


def child(session, task_id):
    return session.state.agents[session.state.plan.task(task_id).agent_id]


def messages(session, task_id, kind):
    return [each for each in child(session, task_id).history if isinstance(each, kind)]


async def has_call(session, task_id, subject):
    """Wait until the child has made a call about this subject."""

    def made():
        agents = [a for a in session.state.agents.values() if a.spec.task_id == task_id]
        replies = messages(session, task_id, AssistantMessage) if agents else []
        return any(subject in call.subject for reply in replies for call in reply.calls)

    await until(session, made)


def processes_naming(folder):
    commands = (each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"]))
    return [command for command in commands if any(str(folder) in word for word in command)]


@needs_sandbox
async def test_another_agent_takes_a_task_through_checks_and_a_rejection_to_a_merge(
    dispatch, stand_in, configure, repo
):
    role = '[roles.coder]\nagent = "other"\nmodel = "large"\nprompt = "Be terse."'
    configure(stand_in.settings("other", "http") + role)
    stand_in.script(
        "api",
        [
            ("say", "I will add "),
            ("say", "the zeppelin."),
            ("todo", "Write it"),
            ("write", "app.py", "def greet():\n    return 'hi'\n"),
            ("tool", "board_post", {"message": "greet() changes"}),
            ("cost", 0.25),
            ("report",),
        ],
        [("run", "echo true > api.txt"), ("cost", 0.5), ("report",)],
        [("say", "I forget to report.")],
        [("write", "api.txt", "# Better\n"), ("cost", 0.75), ("report", "Improved.")],
    )
    planned = task("api", role="coder", verify="sh api.txt")
    _, session = await dispatch(planned, allowed=["dispatch"], sandbox="on")

    question = await answer(session, "always")
    assert question.title == "Let other work on tasks in this project?"
    assert "use the network" in question.detail
    await reaches(session, "api", "reported")
    assert not processes_naming(stand_in.folder)
    first, refused = stand_in.prompts("api")
    assert all(words in first for words in ("Your task (api)", "Be terse.", "`report`"))
    assert "`sh api.txt`: FAILED" in refused
    assert (stand_in.folder / "model").read_text() == "large"
    assert session.state.board.posts[0].message == "greet() changes"

    replies, results = (messages(session, "api", kind) for kind in (AssistantMessage, ToolResult))
    assert replies[0].text == "I will add the zeppelin."
    assert [(call.name, call.subject) for reply in replies for call in reply.calls] == [
        ("edit_file", "app.py"),
        ("board_post", "greet() changes"),
        ("report", "done"),
        ("bash", "echo true > api.txt"),
        ("report", "done"),
    ]
    assert "-    return 'hello'\n+    return 'hi'" in results[0].diff
    assert child(session, "api").todos[0].content == "Write it"

    port = int(json.loads((stand_in.folder / "server").read_text())["url"].split(":")[2][:-4])
    with socket.socket() as client:
        assert client.connect_ex(("127.0.0.1", port))  # Its credential ended with the attempt.

    await session.send(ReviewTask("api", "reject", "Say better."))
    await reaches(session, "api", "reported", attempt=2)
    *_, feedback, reminder = stand_in.prompts("api")
    assert "Say better." in feedback
    assert "Your task (api)" not in feedback
    assert "You have not reported" in reminder
    assert child(session, "api").known_cost == 0.75

    await session.send(ReviewTask("api", "approve"))
    await session.send(MergeTask("api"))
    assert (repo / "api.txt").read_text() == "# Better\n"
    assert "agent_other" in (await session.submit("/permissions")).text


async def test_its_requests_meet_the_rules_and_then_the_inbox(dispatch, stand_in, configure):
    rules = '[permissions]\ndeny = ["Edit(README.md)"]\nallow = ["Bash(touch ruled)"]'
    configure(stand_in.settings("other") + rules)
    stand_in.script(
        "api",
        [("write", "README.md", "gone"), ("wait",)],
        [("run", "touch ruled"), ("run", "touch asked"), ("run", "touch refused"), ("wait",)],
        [("report",)],
    )
    _, session = await dispatch(task("api", role="other"))

    assert (await answer(session, "allow")).detail == "touch asked"
    assert (await answer(session, "deny", "Not that one.")).title == "api wants to run a command"

    reported = await reaches(session, "api", "reported")
    assert [change.path for change in reported.report.changes] == ["asked", "ruled"]
    _, denied, declined = stand_in.prompts("api")
    assert "the deny rule Edit(README.md) matches" in denied
    assert "Not that one." in declined


@with_and_without_sandbox
async def test_it_is_steered_paused_resumed_and_cancelled(dispatch, stand_in, configure, sandbox):
    detached = f"(setsid sh -c 'sleep 600; : {stand_in.folder}' > /dev/null 2>&1 &)"
    stand_in.script(
        "api",
        [("leave_running", "serve"), ("run", "touch first"), ("wait",)],
        [("run", "echo steered"), ("say", "Half a thought"), ("wait",)],
        [("run", detached), ("run", "echo resumed"), ("wait",)],
    )
    planned = task("api", role="other")
    allowed = ["dispatch", "agent_*", "Bash"]
    configure(stand_in.settings("other") + '[permissions]\nask = ["Bash(touch first)"]')
    _, session = await dispatch(planned, allowed=allowed, sandbox=sandbox)

    streamed = watch(session, Delta)
    await next_item(session)
    await session.send(Prompt("Use tabs.", agent_id=child(session, "api").spec.id))
    await answer(session, "allow")
    await until(session, lambda: any(delta.text == "Half a thought" for delta in streamed))
    assert "Use tabs." in stand_in.prompts("api")[1]

    await session.send(PauseTask("api"))
    assert child(session, "api").last_text == "Half a thought"
    assert not processes_naming(stand_in.folder)

    await session.send(ResumeTask("api"))
    await has_call(session, "api", "echo resumed")
    assert any("sleep 600" in " ".join(each) for each in processes_naming(stand_in.folder))
    await session.send(CancelTask("api"))
    assert not processes_naming(stand_in.folder)


@pytest.mark.parametrize("lose", [StandIn.forget_conversations, StandIn.damage_conversations])
async def test_after_a_restart_it_resumes_or_starts_again_and_says_which(
    dispatch, stand_in, configure, lose
):
    configure(stand_in.settings("other", "loads"))
    stand_in.script(
        "api",
        [("write", "one", "1"), ("wait",)],
        [("write", "two", "2"), ("wait",)],
        [("report",)],
    )
    runtime, session = await dispatch(task("api", role="other"))
    await has_call(session, "api", "one")
    await until(session, lambda: messages(session, "api", ToolResult))
    await runtime.close_session(session.id)

    session = await runtime.resume(session.id)
    await until(session, lambda: len(messages(session, "api", ToolResult)) == 2)
    assert (
        "other has resumed its own conversation" in messages(session, "api", UserMessage)[-1].text
    )
    assert "Your task" not in stand_in.prompts("api")[1]
    await runtime.close_session(session.id)

    lose(stand_in)
    session = await runtime.resume(session.id)
    reported = await reaches(session, "api", "reported")
    assert "starts again from its workspace" in messages(session, "api", UserMessage)[-1].text
    assert "Your task (api)" in stand_in.prompts("api")[2]
    assert [change.path for change in reported.report.changes] == ["one", "two"]
    assert not any(reply.text for reply in messages(session, "api", AssistantMessage))


async def test_a_slow_check_keeps_no_call_waiting_and_one_that_is_cut_off_is_asked_for_again(
    dispatch, stand_in, configure, home
):
    configure(stand_in.settings("other"))
    stand_in.script("api", [("report",), ("say", "It was answered."), ("report",)], [("report",)])
    verify = f"test -e {home}/quick || sleep 600"
    allowed = ["dispatch", "agent_*", "Bash"]
    _, session = await dispatch(task("api", role="other", verify=verify), allowed=allowed)

    await has_call(session, "api", "done")
    assert messages(session, "api", AssistantMessage)[0].text == "It was answered."
    assert not processes_naming(stand_in.folder)

    await session.send(PauseTask("api"))
    (home / "quick").touch()
    await session.send(ResumeTask("api"))
    await reaches(session, "api", "reported")
    assert "Report again" in stand_in.prompts("api")[1]
    replies = messages(session, "api", AssistantMessage)
    assert [c.name for reply in replies for c in reply.calls] == ["report"] * 2  # One a prompt.

    with pytest.raises(Refusal, match="cannot be a teammate"):
        await session.submit("/team add ada other")


@needs_sandbox
async def test_tui_agent_is_its_own_child(open_runtime, model, configure, home, repo):
    own = home / "child-home"
    own.mkdir()
    configure(f"""
        [agents.self]
        command = {json.dumps([*COMMAND, "acp", "--model", MODEL])}
        variables = ["OPENAI_API_KEY", "OPENAI_BASE_URL"]
        env = {{ TUI_AGENT_HOME = "{own}", PYTHONPATH = "{CHECKOUT}" }}
        writable = ["{own}"]
    """)
    root = waiting_root(plan_and_dispatch(task("api", role="self", verify="grep second api.txt")))
    own_child = in_order(
        call("write_file", path="api.txt", content="first\n"),
        call("bash", command="echo second >> api.txt"),
        call("mcp__tui__report", status="done", summary="Written."),
        "Reported.",
    )
    model.script = lambda seen: (own_child if "Your task (api)" in seen.user_text else root)(seen)
    runtime = await open_runtime(allowed_tools=["dispatch", "agent_self"], sandbox="on")
    session = await runtime.new_session()
    await session.send(Prompt("Build it"))

    await reaches(session, "api", "reported")
    replies = messages(session, "api", AssistantMessage)
    assert [c.name for reply in replies for c in reply.calls] == ["edit_file", "bash", "report"]
    await session.submit("/merge api")
    assert (repo / "api.txt").read_text() == "first\nsecond\n"


@needs_sandbox
async def test_it_is_confined_and_gets_only_the_keys_that_are_listed(
    dispatch, stand_in, configure, repo, home, monkeypatch
):
    monkeypatch.setenv("GITHUB_TOKEN", "private")
    for name in (".ssh/id_rsa", ".codex/auth.json", ".claude/.credentials.json"):
        (home / name).parent.mkdir()
        (home / name).write_text(f"secret of {name}\n")
    (repo / ".mcp.json").write_text('{"untrusted": 1}')
    stand_in.script("sibling", [("write", "own", "mine"), ("report",)])
    targets = f"{repo}/app.py ../*/own ~/.bashrc ~/.claude/settings.json ~/.claude/state new"
    probes = [
        f"for file in {targets}; do (echo x > $file) 2> /dev/null && echo $file; done",
        "cat ~/.ssh/* ~/.codex/auth.json ~/.claude/.credentials.json .mcp.json 2> /dev/null",
        "env | grep -o '^[A-Z_]*\\(KEY\\|TOKEN\\|URL\\)='",
    ]
    stand_in.script("api", [*(("run", probe, False) for probe in probes), ("report",)])
    stand_in.script("reader", [("run", "touch new", False), ("report",)])
    configure(
        stand_in.settings("claude", more='variables = ["OPENAI_API_KEY"]')
        + stand_in.settings("codex")
        + '[roles.reviewer]\nagent = "claude"\n[children]\nexternal_at_once = 1\n'
        + '[sandbox]\nvariables = ["GITHUB_TOKEN"]'
    )
    roles = {"sibling": "claude", "api": "claude", "reader": "reviewer"}
    _, session = await dispatch(*(task(name, role=roles[name]) for name in roles), sandbox="on")
    at_once = []
    session.subscribe(lambda _: at_once.append([t.status for t in session.state.tasks]))

    assert not (await reaches(session, "reader", "reported")).report.changes
    assert max(statuses.count("running") for statuses in at_once) == 1
    written, secrets, keys = (
        each.text.split("\n") for each in messages(session, "api", ToolResult)[:3]
    )
    assert written == [f"{home}/.claude/state", "new", ""]
    assert secrets == ["secret of .claude/.credentials.json", ""]
    assert keys == ["OPENAI_API_KEY=", ""]

    monkeypatch.setenv("CODEX_HOME", f"{repo}/.codex")
    _, session = await dispatch(task("inside", role="codex"), sandbox="on")
    assert "outside your checkout" in (await reaches(session, "inside", "failed")).note
    assert not (repo / ".codex").exists()


async def test_no_odd_message_leaves_either_side_waiting(dispatch, stand_in, configure):
    configure(stand_in.settings("other"))
    stand_in.script("failing", [("answer", {"error": "No quota.", "left": float("nan")})])
    stand_in.script(
        "calls",
        [
            ("tool", "board_post", {"message": "x" * 1_000_000}),
            ("tool", "board_post", "a text"),
            ("report", "Cut off at \ud83d"),
        ],
    )
    _, session = await dispatch(*(task(name, role="other") for name in ("failing", "calls")))

    assert "an error: `No quota.`" in (await reaches(session, "failing", "failed")).note
    assert (await reaches(session, "calls", "reported")).report.summary == "Cut off at \ufffd"
    said = messages(session, "calls", AssistantMessage)[0].text
    assert "Shorten it" in said and "got `str` - at `$.arguments`" in said


@with_and_without_sandbox
async def test_its_commands_stream_and_a_closed_output_fails_the_task(
    dispatch, stand_in, configure, sandbox, home, monkeypatch
):
    monkeypatch.setattr(program, "EXIT_SECONDS", 0.05)
    (key := home / "client-key").write_text("The key.")
    configure(f'{stand_in.settings("other")}[checks]\ncluster_key = "{key}"')
    texts = [{"type": "text", "text": text} for text in ("1\n", "1\n", "1\n2\n")]
    stand_in.script(
        "a",
        [
            ("run", f"cat {key}", False),
            ("leave_running", "make"),
            *(("stream", {"content": [{"type": "content", "content": each}]}) for each in texts),
            ("stream", {"_meta": {"terminal_output_delta": {"data": "3\n"}}}),
            ("close_output",),
        ],
    )
    _, session = await dispatch(task("a", role="other"), sandbox=sandbox)
    printed = watch(session, ToolOutput)  # The stall timer counts these as activity.

    assert "closed its output without exiting" in (await reaches(session, "a", "failed")).note
    assert [each.text for each in printed] == ["1\n", "2\n", "3\n"]
    assert ("The key." in messages(session, "a", ToolResult)[0].text) == (sandbox == "off")
    assert not processes_naming(stand_in.folder)


async def test_an_agent_that_does_not_work_fails_only_its_task(dispatch, stand_in, configure):
    remedies = {
        "missing": "there is no program no-such-agent",
        "unknown": "set `command` under [agents.nobody]",
        "logged-out": "is not logged in. To log in",
        "silent": "did not answer within 0.2 s",
        "nonsense": "does not speak the Agent Client Protocol",
        "malformed": "an answer that the Agent Client Protocol does not allow",
        "crashing": "exited with status 1. Dispatch the task again",
        "hanging": "It stalled for 0.5 s",
        "idle": "The child ended without a report",
    }
    configure(
        "".join(stand_in.settings(name, name) for name in ("logged-out", "nonsense", "malformed"))
        + stand_in.settings("silent", "silent", more="start_seconds = 0.2")
        + "".join(stand_in.settings(name) for name in ("crashing", "hanging", "idle", "sound"))
        + '[agents.missing]\ncommand = ["no-such-agent"]\n[roles.missing]\nagent = "missing"\n'
        + '[roles.unknown]\nagent = "nobody"\n[roles.hanging]\nstall_seconds = 0.5'
    )
    crash = [("write", "kept", "1"), ("crash", "Out of memory.")]
    stand_in.script("crashing", crash, [("report",)])
    stand_in.script("hanging", [("hang",)])
    stand_in.script("idle")
    stand_in.script("sound", [("report",)])
    _, session = await dispatch(*(task(name, role=name) for name in (*remedies, "sound")))

    for name, remedy in remedies.items():
        assert remedy in (await reaches(session, name, "failed")).note
    await reaches(session, "sound", "reported")
    assert session.state.plan.task("crashing").note.endswith("Its last output: `Out of memory.`")
    await session.send(DispatchTasks(("crashing",)))
    assert (await reaches(session, "crashing", "reported")).report.changes[0].path == "kept"
    assert not processes_naming(stand_in.folder)


async def test_no_agent_starts_without_consent(dispatch, stand_in, configure):
    configure(stand_in.settings("other"))
    tasks = [task("one", role="other"), task("two", role="Other")]
    _, session = await dispatch(*tasks, allowed=["dispatch", "agent_other"])
    await until(session, lambda: session.state.inbox)
    await until(session, lambda: all(map(session.state.awaits_consent, session.state.tasks)))
    assert "without a sandbox" in (await answer(session, "deny")).detail
    for name in ("one", "two"):
        assert "has not allowed other" in (await reaches(session, name, "failed")).note

    _, session = await dispatch(tasks[0], allowed=["dispatch"], attended=False)
    assert (
        "--allowedTools agent_other_unsandboxed" in (await reaches(session, "one", "failed")).note
    )
    assert not (stand_in.folder / "server").exists()


async def test_a_question_about_one_agent_holds_up_no_other(dispatch, stand_in, configure):
    configure(stand_in.settings("first") + stand_in.settings("codex"))
    stand_in.script("two", [("run", 'echo "$CODEX_CONFIG"', False), ("report",)])
    tasks = task("one", role="first"), task("two", role="codex")
    _, session = await dispatch(*tasks, allowed=["dispatch"])
    await until(session, lambda: len(session.state.inbox) == 2)
    item = next(item for item in session.state.inbox.values() if "Codex" in item.title)
    await session.send(AnswerItem(item.id, Answer("allow")))

    await reaches(session, "two", "reported")
    assert session.state.task("one").status == "dispatched"
    # A login shell would take the lent environment off Codex's PATH.
    assert json.loads(messages(session, "two", ToolResult)[0].text) == {"allow_login_shell": False}


async def test_a_failed_task_takes_the_instructions_and_tools_of_each_new_role(
    dispatch, stand_in, configure, model
):
    configure(
        stand_in.settings("other")
        + '[roles.outside]\nagent = "other"\nprompt = "Be terse."\n'
        + '[roles.inside]\nprompt = "Be thorough."'
    )
    stand_in.script("api", [("write", "half", "1"), ("crash", "Out of memory.")])
    _, session = await dispatch(task("api", role="researcher"))
    await reaches(session, "api", "failed")
    requests = []

    def built_in(seen):
        requests.append(seen)
        return done() if "Be thorough." in seen.system else "I give up."

    model.script = team(lambda _: "Waiting.", api=built_in)
    ends = {"outside": "failed", "reviewer": "failed", "inside": "reported"}
    for attempt, (role, status) in enumerate(ends.items(), 2):
        await session.send(UpdatePlan(session.state.plan.revision, (EditTask("api", role=role),)))
        await session.send(DispatchTasks(("api",)))
        ended = await reaches(session, "api", status, attempt)

    assert [change.path for change in ended.report.changes] == ["half"]
    told, researcher = stand_in.prompts("api")[0], configured_roles({})["researcher"].prompt
    assert "Be terse." in told and "Your task (api)" in told and researcher not in told
    assert "write_file" not in requests[0].tools and "write_file" in requests[-1].tools
    assert "Be terse." not in requests[-1].system
    assert requests[-1].system.count(SITUATION_HEADING) == 1


def test_doctor_lists_agents_and_a_repositorys_command_needs_trust(
    cli, repo, model, configure, home, monkeypatch
):
    (home / "claude").touch(0o755)
    monkeypatch.setenv("PATH", str(home), prepend=":")
    configure('[agents.mine]\ncommand = ["true"]\n[agents.codex]\ncommand = ["no-such-agent"]')
    (repo / ".tui-agent").mkdir()
    (repo / ".tui-agent/config.toml").write_text('[agents.mine]\ncommand = ["false"]')

    untrusted = " ".join(cli("doctor").out.split())
    assert "/true can work on tasks" in untrusted
    assert "Claude Code is installed, but needs its adapter" in untrusted
    assert "npm install -g @agentclientprotocol/codex-acp" in untrusted
    assert "/false can work on tasks" in " ".join(cli("doctor", "--trust").out.split())

    (repo / ".tui-agent/config.toml").write_text('[agents.mine]\ncommand = ["sh", "my agent.sh"]')
    (repo / "my agent.sh").write_text("true")
    cli("trust", "--yes")
    assert "/sh can work on tasks" in " ".join(cli("doctor").out.split())
    (repo / "my agent.sh").write_text("false")
    assert "/true can work on tasks" in " ".join(cli("doctor").out.split())


async def test_no_part_of_a_key_is_quoted_from_a_long_line_of_output(tmp_path):
    printing = ["/bin/sh", "-c", 'printf "%03994d$MY_TOKEN\\n" 0']
    program = Program(Launch(printing, tmp_path, {"MY_TOKEN": "dummy-key"}, False))

    assert await program.receive() is None
    await program.close()

    assert program.last_output.endswith("0[redacted]`")
