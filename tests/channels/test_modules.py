"""A module's life, through real processes in their sandboxes."""

import asyncio
import base64
import contextlib
import io
import json
import re
import sys
import uuid

from PIL import Image

from tests.support.clock import SetClock
from tests.support.modules import puppet, write_module
from tests.support.script import Call, Fail, Say, call
from tests.support.sessions import answer
from tui_agent.channels.modules.manifest import modules_dir
from tui_agent.cli.serving import serving
from tui_agent.domain.commands.schedule import AddSchedule
from tui_agent.runtime.scheduling import run_scheduler

ECHO = {"name": "echo", "description": "Echoes."}


def picture(side):
    Image.new("RGB", (side, 8), "red").save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


def encoded(content):
    return base64.b64encode(content).decode()


def images_in(seen):
    found = re.findall(r"data:image/\w+;base64,([^\"]+)", json.dumps(seen.body))
    return [Image.open(io.BytesIO(base64.b64decode(each))) for each in found]


async def held(model, chat, *then):
    """Start a turn that goes on once its reply is released."""
    slow = Say("Slow answer.", hold_after=1)
    model.reply(slow, *then)
    await chat.say("slow")
    assert await asyncio.to_thread(slow.begun.wait, 60)
    return slow


def quoting(seen):
    return re.findall("<text>(.*)</text>", seen.news)[-1]


async def test_an_event_is_answered_and_a_modules_tool_passes_the_gate(hosting, model):
    chat = await puppet("chat", [ECHO])
    chat.results["echo"] = lambda arguments: {"type": "json", "data": arguments}
    model.reply(call("chat__echo", word="a"), call("chat__echo", word="b"), "Hello.")
    async with hosting() as hosted:
        await chat.emit(text="1 < 2 @README.md", who={"tags": ["x", True], "gone": None})
        assert "Waiting for a decision" in (await chat.next("message.send.v1"))["text"]
        await answer(hosted.session, "deny")
        await answer(hosted.session, "allow")
        assert await chat.reply() == "Hello."
        other = await hosted.runtime.new_session()
        assert not {"chat__echo", "turn_end"} & set(other.tool_names)

    shown = re.sub('timestamp=".*"', "T", model.requests[0].texts("user")[-1])
    assert shown.endswith(
        '<event source="chat" T>\n  <text>1 &lt; 2 @README.md</text>\n'
        "  <who>\n    <tags>x</tags>\n    <tags>true</tags>\n  </who>\n</event>"
    )
    assert "# Project" not in model.requests[0].user_text
    assert [message for message in chat.heard if "id" in message] == [
        {"jsonrpc": "2.0", "id": 1, "method": "initialize"},
        {"jsonrpc": "2.0", "id": 2, "method": "tool/echo", "params": {"word": "b"}},
        {"jsonrpc": "2.0", "id": 3, "method": "shutdown"},
    ]
    made = {"tool": "chat__echo", "input": {"word": "b"}, "output": '{"word": "b"}'}
    assert chat.events("tool_call.v1")[1] == {"type": "tool_call.v1"} | made


async def test_a_sub_agents_call_is_not_taken_for_the_roots_with_the_same_id(hosting, model):
    chat = await puppet("chat")
    model.reply(
        Say(calls=[Call("subagent", {"prompt": "Look"}, id="call_0")]),
        Say(calls=[Call("glob", {"pattern": "*.md"}, id="call_0")]),
        "Nothing there.",
        "Done.",
    )
    async with hosting():
        await chat.say("work")
        await chat.reply()

    (told,) = chat.events("tool_call.v1")
    assert "Nothing there." in told["output"]


async def test_calls_are_reported_in_justclaws_names_and_shapes(hosting, model, repo):
    chat = await puppet("chat")
    model.reply(
        call("bash", command="printf hi; exit 3", timeout=50),
        call("bash", command="sleep 60", timeout=0.01),
        call("write_file", path="new.txt", content="a"),
        call("edit_file", path="new.txt", old_text="absent", new_text="b"),
    )
    async with hosting(permission_mode="bypass", sandbox="off"):
        await chat.say("work")
        await chat.reply()
    told, path = chat.events("tool_call.v1"), str(repo / "new.txt")
    assert [(each["tool"], each["input"]) for each in told] == [
        ("shell", {"commands": ["printf hi; exit 3"], "timeout_ms": 50_000}),
        ("shell", {"commands": ["sleep 60"], "timeout_ms": 10}),
        ("create_file", {"path": path, "content": "a"}),
        ("edit_file", {"path": path, "old": "absent", "new": "b"}),
    ]
    failed, late, created, edited = (json.loads(each["output"]) for each in told)
    assert failed["output"][0]["stdout"].startswith("hi")
    assert failed["output"][0]["outcome"] == {"type": "exit", "exitCode": 3}
    assert late["output"][0]["outcome"] == {"type": "timeout"}
    assert (created["status"], edited["status"]) == ("completed", "failed")


async def test_answers_go_to_the_remembered_target_unless_they_are_routed(hosting, model):
    chat, mail = await puppet("chat"), await puppet("mail")
    sensor = await puppet("sensor", replyable=False)
    async with hosting():
        await mail.say("hello")
        await mail.reply()
    async with hosting():
        routes = [
            Call("route_message", {"module": to, "text": "Psst."}) for to in ("sensor", "mail")
        ]
        model.reply(
            "Too warm.",
            Say("Thinking aloud.", [Call("turn_end", {})]),
            Say(calls=routes),
            call("route_message", module="chat", text="Look."),
            "And this.",
        )
        await chat.sessions("active")
        for _ in range(3):
            await sensor.emit(degrees=30)
        assert [await chat.reply(), await chat.reply()] == ["Look.", "And this."]
    assert [each["text"] for each in mail.events("message.send.v1")] == ["Done.", "Too warm."]
    assert "takes messages" in model.requests[-1].results[-3]
    assert "goes to mail already" in model.requests[-1].results[-2]
    assert not sensor.events("message.send.v1")


async def test_interrupt_skip_and_kill_work_on_the_queue(hosting, model):
    chat = await puppet("chat")

    async def dropped():
        return (await chat.next("event.dropped.v1"))["params"]["text"]

    async with hosting():
        assert await chat.sessions("skip") == "no-op"
        slow = await held(model, chat, Fail(400, "No."), quoting)
        await chat.say("killed")
        assert [await chat.sessions("kill"), await dropped()] == ["ok", "killed"]
        await chat.say("last")
        await chat.sessions("interrupt", text="replaced")
        await chat.sessions("interrupt", text="urgent")
        assert await chat.sessions("skip") == "ok"
        slow.release.set()
        assert [await dropped() for _ in range(3)] == ["replaced", "slow", "urgent"]
        assert await chat.reply() == "last"


async def test_a_restart_reports_the_running_event_once_and_runs_the_waiting(hosting, model):
    chat = await puppet("chat")
    async with hosting():
        slow = await held(model, chat, quoting, quoting)
        await chat.say("waiting")
        first = await chat.sessions("active")
    slow.release.set()
    async with hosting():
        notice = await chat.next("event.dropped.v1")
        assert (notice["source"], notice["params"]["text"]) == ("chat", "slow")
        assert await chat.reply() == "waiting"
        assert await chat.sessions("active") == first
    async with hosting():
        await chat.say("later")
        assert await chat.reply() == "later"
    assert len(chat.events("event.dropped.v1")) == 1


async def test_modules_manage_their_own_sessions_which_begin_with_init(hosting, model, home):
    chat = await puppet("chat")
    (character := home / ".tui-agent" / "character").mkdir()
    (character / "INIT.md").write_text("Wake up.\n")
    model.script = quoting
    async with hosting() as hosted:
        await chat.say("first")
        assert [await chat.reply(), await chat.reply()] == ["first", "Wake up."]
        old, new = (await chat.sessions("active"))["id"], (await chat.sessions("new"))["id"]
        assert uuid.UUID(new).version == 7
        assert await chat.sessions("switch", id=new.upper()) == "ok"
        assert await chat.reply() == "Wake up."
        users = await hosted.runtime.new_session()
        assert await chat.sessions("list") == {"ids": [old, new]}
        assert (await chat.sessions("get", id=old[:-12] + users.id))["code"] == -32000
        assert (await chat.sessions("nonsense"))["code"] == -32000
        history = (await chat.sessions("get", id=old))["history"]
        assert [item["role"] for item in history] == ["user", "assistant"] * 2
        assert [await chat.sessions("delete", id=new) for _ in range(2)] == ["ok", "ok"]
        assert await chat.sessions("active") == {"id": old}
        await chat.say("again")
        assert await chat.reply() == "again"
    assert "first" in model.requests[-1].user_text


async def test_a_schedule_still_answers_after_a_switch_of_sessions(hosting, model):
    chat = await puppet("chat")
    model.reply("Hello.", "At nine.")
    async with hosting() as hosted, run_scheduler(hosted.runtime, lambda *_: None):
        await chat.say("hello")
        await chat.reply()
        await hosted.session.idle()
        await hosted.session.send(AddSchedule("0 9 * * *", "Remind me", "UTC"))
        await chat.sessions("switch", id=(await chat.sessions("new"))["id"])
        hosted.clock.set("2030-01-01T09:00Z")
        assert await chat.reply() == "At nine."


async def test_media_reach_the_model_or_are_saved_for_it(hosting, model, repo):
    chat = await puppet("chat", [{"name": "snap"}])
    chat.results["snap"] = lambda _: {"type": "image", "image": {"data": encoded(picture(20))}}
    (repo / "shot.png").write_bytes(picture(30))
    calls = [Call("chat__snap", {}), Call("attach_image", {"path": "shot.png"})]
    calls += [Call(tool, {"path": "README.md"}) for tool in ("attach_image", "attach_file")]
    model.reply(Say(calls=calls))
    deep = json.loads('{"a":[' * 17 + "1" + "]}" * 17)
    async with hosting(allowed_tools=("chat__*",)):
        await chat.emit("image.send.v1", data=encoded(picture(4096)), mediaType="image/png")
        await chat.emit("image.send.v1", data=encoded(picture(99)[:50]), mediaType="image/png")
        await chat.emit("file.send.v1", data=encoded(b"a list"), filename="../../list.txt")
        await chat.emit("audio.send.v1", data=encoded(b"RIFF\0\0\0\1"), mediaType="audio/wav")
        await chat.emit("file.send.v1", data="not base64!", filename="bad")
        await chat.emit(**{"bad key": 1})
        await chat.emit(**deep)
        for _ in range(4):
            await chat.reply()
    seen = model.requests[-1]
    assert [image.width for image in images_in(seen)] == [2000, 20, 30]
    assert "no image" in seen.results[2] and "# Project" in seen.results[3]
    assert "<content>a list</content>" in seen.user_text and "<data>" not in seen.user_text
    with open(re.findall("<path>(.*)</path>", seen.news)[0], "rb") as sound:  # noqa: PTH123
        assert sound.read() == b"RIFF\0\0\0\1"
    assert [notice["params"] for notice in chat.events("event.dropped.v1")] == [
        {"type": "file.send.v1", "filename": "bad"},
        {"type": "event.v1", "bad key": 1},
        {"type": "event.v1"} | deep,
    ]


async def test_with_permission_the_agent_writes_a_module_and_starts_it(hosting, model):
    chat, folder = await puppet("chat"), modules_dir() / "dice"
    source = (
        "#!/bin/sh\nread line\n"
        """echo '{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"roll"}]}}'\nread line\n"""
    )
    soul = modules_dir().parent / "character" / "SOUL.md"
    manifest = {"name": "dice", "exec": "run", "mode": "daemon"}
    model.reply(
        call("write_file", path=str(folder / "module.json"), content=json.dumps(manifest)),
        call("restart_modules"),
        call("write_file", path=str(folder / "run"), content="#!/bin/sh\nexit 3\n"),
        call("restart_modules", continuation="Too early."),
        call("write_file", path=str(folder / "run"), content=source),
        call("write_file", path=str(soul), content="Be lucky."),
        call("restart_modules", continuation="Try it."),
        quoting,
    )
    async with hosting() as hosted:
        await chat.say("Make dice")
        await chat.sessions("active")
        for _ in range(7):
            await answer(hosted.session, "allow")
        assert await chat.reply() == "Try it."
    assert "Nothing was restarted" in model.requests[-1].results[1]
    assert "dice: failed: it exited with status 3" in model.requests[-1].results[3]
    assert "dice__roll" in model.requests[-1].tools
    assert chat.starts == 3 and soul.read_text() == "Be lucky."


async def test_a_daemon_is_restarted_once_and_its_open_call_fails(hosting, model, configure):
    configure("[modules]\ntool_seconds = 0.1")
    chat, tools = await puppet("chat"), await puppet("tools", [ECHO])
    model.reply(call("tools__echo"))
    async with hosting(permission_mode="bypass") as hosted:
        await chat.say("hang")
        await chat.reply()
        await tools.write(b"nonsense\n")
        assert "with: nonsense" in await hosted.says("being restarted")
        await tools.until(lambda: tools.starts == 2)
        await tools.emit("unknown.v1")
        await hosted.says("stays off")
        await chat.say("still there?")
        await chat.reply()
    assert "did not answer tool/echo within 0.1 s" in model.requests[1].results[0]
    assert "tools__echo" not in model.requests[-1].tools


async def test_a_bad_module_harms_only_itself(hosting, model, configure):
    configure("[modules]\nrestarts = 0\nreadable = ['homeless:~no-such-user']")
    write_module("homeless", "")
    hello = """input(); print('{"jsonrpc":"2.0","id":1,"result":%s}', flush=True)\n"""
    write_module("crashes", "raise SystemExit('no token')")
    write_module("floods", hello % "{}" + """while 1: print('{"jsonrpc":"2.0","id":9}')""")
    write_module("lies", hello % '{"tools":[{"name":"a","parameters":{"required":1}}]}')
    deep = '{"default":%s}' % ("[" * 900 + "]" * 900)
    write_module("nests", hello % f'{{"tools":[{{"name":"a","parameters":{deep}}}]}}')
    write_module("misnamed", "", exec="../chat/main")
    write_module(
        "deaf",
        hello % "{}"
        + """print('{"jsonrpc":"2.0","method":"event","params":{"type":"event.v1"}}', flush=True)"""
        + "\nimport signal; signal.pause()",
    )
    chat = await puppet("chat")
    model.reply("word " * 30_000)  # More than a pipe holds.
    async with hosting() as hosted:
        assert "status 1 after saying: no token" in await hosted.says("crashes failed")
        assert "floods its output" in await hosted.says("floods failed")
        assert "parameters of its tool a" in await hosted.says("lies failed")
        assert "nests at most 100 deep" in await hosted.says("nests failed")
        assert "must name a file in the folder" in await hosted.says("misnamed")
        assert "~no-such-user" in await hosted.says("homeless failed")
        await hosted.says("deaf is running")
        await chat.say("hello")
        assert await chat.reply() == "Done."


async def test_one_that_never_answers_is_given_up(hosting, configure):
    configure("[modules]\nstart_seconds = 0.1")
    write_module("mute", "input(); input()")
    async with hosting() as hosted:
        assert "initialize within 0.1 s. It stays off" in await hosted.says("mute failed")


async def test_a_module_can_have_only_so_many_events_waiting(hosting, model, monkeypatch):
    monkeypatch.setattr("tui_agent.channels.modules.host.MOST_WAITING", 1)
    monkeypatch.setattr("tui_agent.channels.modules.connection.MAX_LINE_BYTES", 100_000)
    chat = await puppet("chat")
    async with hosting():
        slow = await held(model, chat, quoting)
        for text in ("x" * 300_000, "kept", "one too many"):
            await chat.say(text)
        assert (await chat.next("event.dropped.v1"))["params"]["text"] == "one too many"
        slow.release.set()
        assert [await chat.reply(), await chat.reply()] == ["Slow answer.", "kept"]


PROBE = """
import json, os, pathlib
def works(action):
    try:
        action()
    except OSError:
        return False
    return True
home = pathlib.Path(os.environ["JUSTCLAW_HOME"])
report = {
    "writes": works((home / "modules/probe/state").touch),
    "changes_shared": works((home.parent / "shared/new").touch),
    "reads": [str(path) for path in %r if works(pathlib.Path(path).read_text)],
    "variables": sorted(name for name in os.environ if "TOKEN" in name or "KEY" in name),
}
print(json.dumps({"jsonrpc": "2.0", "method": "event",
                  "params": {"type": "event.v1", "text": json.dumps(report)}}))
input(); print('{"jsonrpc":"2.0","id":1,"result":{}}', end="")
"""


async def test_a_timer_runs_in_a_sandbox_of_its_own(hosting, model, configure, home, monkeypatch):
    configure(
        "[modules]\nvariables = ['probe:ITS_TOKEN', 'chat:OTHER_TOKEN', 'OPENAI_API_KEY']\n"
        "readable = ['~/shared']"
    )
    for name in ("ITS_TOKEN", "OTHER_TOKEN", "ANY_TOKEN", "THEIR_TOKEN"):
        monkeypatch.setenv(name, "dummy")
    (home / "theirs").touch()
    monkeypatch.setenv("JUSTCLAW_SANDBOX_ENV", "THEIR_TOKEN,ANTHROPIC_API_KEY")
    monkeypatch.setenv("JUSTCLAW_SANDBOX_RO_PATHS", f"{home / 'theirs'}:/:.:/absent")
    (home / "shared").mkdir()
    (home / "shared" / "notes").touch()
    chat = await puppet("chat")
    files = [home / "shared/notes", home / ".gitconfig", home.parent / "project/README.md"]
    files += [modules_dir() / "chat/main", home / ".tui-agent/config.toml", home / "theirs"]
    folder = write_module("probe", PROBE % list(map(str, files)), mode="timer", cron="30 9 * * *")
    model.script = quoting
    async with hosting() as hosted:
        await chat.say("hello")
        await chat.reply()
        await hosted.clock.napping()
        hosted.clock.set("2030-01-01T09:30Z")
        assert json.loads(await chat.reply()) == {
            "writes": True,
            "changes_shared": False,
            "reads": [str(files[0]), str(files[-1])],
            "variables": ["ITS_TOKEN", "THEIR_TOKEN"],
        }
    assert (folder / "state").exists()
    assert not [line for line in hosted.said if "failed" in line]


async def test_a_timer_that_hangs_is_ended_when_its_next_run_is_due(hosting):
    timer = await puppet("timer", mode="timer", cron="* * * * *")
    async with hosting() as hosted:
        for run in (1, 2):
            await hosted.clock.napping()
            hosted.clock.set(f"2030-01-01T08:0{run}Z")
            await timer.until(lambda run=run: (timer.starts, timer.exits) == (run, run - 1))
    assert [message["method"] for message in timer.heard] == ["initialize"] * 2


async def test_one_process_owns_the_modules_and_the_next_takes_over(
    hosting, open_runtime, tmp_path
):
    chat, second, said = await puppet("chat"), await open_runtime(cwd=tmp_path), []
    clock = second.shared.clock = SetClock()
    async with contextlib.AsyncExitStack() as later:
        async with hosting():
            await chat.sessions("active")
            await later.enter_async_context(serving(second, said.append, 0))
            await clock.napping()
            clock.set("2030-01-01T08:01Z")
            await clock.napping()
        assert "runs your modules" in said[0] and chat.starts == 1
        clock.set("2030-01-01T08:02Z")
        await chat.until(lambda: chat.starts == 2)
        await chat.say("hello")
        assert await chat.reply() == "Done."
    assert chat.heard[-1]["method"] == "shutdown"


async def test_the_examples_chat_over_a_socket_and_sum_up_the_day(
    hosting, model, cli, home, monkeypatch
):
    real, shim = home / ".pyenv/versions/python3", home / ".pyenv/shims/python3"
    for script, runs in ((real, sys.executable), (shim, real)):
        script.parent.mkdir(parents=True)
        script.write_text(f'#!/bin/sh\nexec "{runs}" "$@"\n')
        script.chmod(0o755)
    monkeypatch.setenv("PATH", str(shim.parent), prepend=":")
    cli("modules", "add", "socket-chat")
    listed = cli("modules", "add", "daily-summary", "--json").json
    assert [(row["name"], row["mode"]) for row in listed] == [
        ("daily-summary", "timer"),
        ("socket-chat", "daemon"),
    ]
    assert cli("modules", "add", "socket-chat").status == 1
    model.reply(call("socket-chat__listeners"), lambda seen: f"You are {seen.results[0]}.", quoting)
    async with hosting(allowed_tools=("socket-chat__listeners",)) as hosted:
        await hosted.says("socket-chat is running")
        with contextlib.chdir(modules_dir() / "socket-chat"):
            reader, writer = await asyncio.open_unix_connection("chat.sock")
        with contextlib.closing(writer):
            writer.write(b"How many are we?\n")
            assert await reader.readline() == b"[socket-chat__listeners]\n"
            assert await reader.readline() == b"You are 1.\n"
            writer.write(b"/new\n")
            assert await reader.readline() == b"[a new session]\n"
            hosted.clock.set("2030-01-01T17:00Z")
            assert (await reader.readline()).startswith(b"Summarise the last 24 hours")
