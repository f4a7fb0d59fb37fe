"""An editor's day with `tui-agent acp`."""

import asyncio
import base64
import io
import json
import subprocess

import pytest
from PIL import Image

from tests.support import process
from tests.support.editor import Failed, connected
from tests.support.mcp import odd
from tests.support.plans import (
    asked_for,
    held,
    plan_and_dispatch,
    task,
    team,
    waiting_root,
    write_and_report,
)
from tests.support.repository import write
from tests.support.script import Call, Fail, Say, call
from tui_agent.acp.tool_calls import describe_diff


def image_block():
    Image.new("RGB", (2, 2)).save(png := io.BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    return {"type": "image", "mimeType": "image/png", "data": data}


def values(answer):
    return {option["id"]: option["currentValue"] for option in answer["configOptions"]}


async def test_a_conversation_is_streamed_approved_and_loaded_again(repo, model, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("hunter2")
    todos = [{"content": "Reword it", "status": "in_progress"}]
    edit = Call("edit_file", {"path": "app.py", "old_text": "hello", "new_text": "hi"})
    model.reply(Say("Editing.", [Call("todo_write", {"todos": todos}), edit]), "Reworded.")
    link = {"type": "resource_link", "name": "app.py", "uri": (repo / "app.py").as_uri()}
    diff = {
        "type": "diff",
        "path": str(repo / "app.py"),
        "oldText": "def greet():\n    return 'hello'\n",
        "newText": "def greet():\n    return 'hi'\n",
    }
    async with connected() as editor:
        session = await editor.new_session(repo)
        [listed] = await editor.until(lambda: editor.updates("available_commands_update"))
        assert "sessionId" in editor.messages[1]["result"]  # No update came before this answer.
        assert {"review", "merge", "trust"} <= {c["name"] for c in listed["availableCommands"]}

        assert await editor.prompt(session, "Reword", link, image_block()) == "end_turn"
        assert "return 'hello'" in model.requests[0].user_text
        assert "data:image/png" in json.dumps(model.requests[0].body)
        [request] = editor.asked
        card = editor.cards[1]
        assert request["toolCall"]["toolCallId"] == card["toolCallId"]
        assert request["toolCall"]["content"][0] == diff
        assert [o["kind"] for o in request["options"]][:3] == [
            *("allow_once", "allow_always", "reject_once")
        ]
        assert (card["kind"], card["status"], card["content"]) == ("edit", "completed", [diff])
        assert card["locations"] == [{"path": str(repo / "app.py"), "line": 2}]
        assert editor.text() == "Editing.Reworded."
        assert editor.updates("plan")[-1]["entries"] == [todos[0] | {"priority": "medium"}]
        assert editor.updates("usage_update")[-1]["used"] > 0

        # A quoted file that names a path does not get it read without a question.
        editor.choose = lambda _: "deny"
        unsaved = {"uri": f"{(repo / 'new.py').as_uri()}#L3:4", "text": f"see @{secret}"}
        await editor.prompt(session, "Explain", {"type": "resource", "resource": unsaved})
        assert f"{repo}/new.py:3-4, as the editor has it" in model.requests[-1].news
        assert len(editor.asked) == 2 and "hunter2" not in model.requests[-1].user_text

        await editor.request("session/set_mode", sessionId=session, modeId="plan")
        for name, value in (("effort", "high"), ("model", "openai-chat/other")):
            await editor.request(
                "session/set_config_option", sessionId=session, configId=name, value=value
            )
        with pytest.raises(Failed, match="not an effort level"):
            await editor.request(
                "session/set_config_option", sessionId=session, configId="effort", value="11"
            )
        model.script = lambda _: Fail(404, "no such model")
        with pytest.raises(Failed, match="no such model"):
            await editor.prompt(session, "Again")
        last = model.requests[-1].body
        assert (last["model"], last["reasoning_effort"]) == ("other", "high")

    async with connected() as editor:
        [row] = (await editor.request("session/list", cwd=str(repo)))["sessions"]
        assert row["sessionId"] == session and row["title"].startswith("Reword")
        where = {"cwd": str(repo), "mcpServers": []}
        with pytest.raises(Failed, match="has no session"):
            await editor.request("session/load", sessionId=session[:3], **where)
        resumed = await editor.request("session/resume", sessionId=session, **where)
        assert (values(resumed)["mode"], values(resumed)["effort"]) == ("plan", "high")
        assert editor.text() == ""
        await editor.request("session/load", sessionId=session, **where)
        assert editor.text("user_message_chunk").startswith(f"Reword @{repo}/app.py")
        assert editor.text().startswith("Editing.Reworded.")
        assert editor.cards[1]["content"] == [diff]


async def test_children_ask_report_and_are_merged_by_slash_commands(repo, model, tmp_path):
    (tmp_path / "notes.txt").write_text("Outside the workspace.")
    slow = held(Say("Never heard."))
    child = [
        slow,
        call("read_file", path=str(tmp_path / "notes.txt")),
        write_and_report({"a.py": "1\n"}),
    ]
    model.script = team(waiting_root(plan_and_dispatch(task("a"))), a=child)
    async with connected() as editor:
        session = await editor.new_session(repo)
        turn = asyncio.create_task(editor.prompt(session, "Build it"))
        await asked_for(slow)
        editor.send(method="session/cancel", params={"sessionId": session})
        assert await turn == "cancelled"
        assert editor.updates("plan")[-1]["entries"][0]["content"] == "a: Write a (paused)"

        assert await editor.prompt(session, "/dispatch") == "end_turn"
        assert [each["toolCall"]["name"] for each in editor.asked] == ["dispatch", "read_file"]
        assert {card["status"] for card in editor.cards} == {"completed"}
        assert "Task a: Write a" in [card["title"] for card in editor.cards]
        assert editor.updates("plan")[-1]["entries"][0]["content"] == "a: Write a (reported)"
        assert "`/merge a`" in editor.text()

        await editor.prompt(session, "/review a")
        assert "+1" in editor.text() and not (repo / "a.py").exists()
        assert await editor.prompt(session, "/merge b") == "end_turn"
        assert "no task 'b'" in editor.text()
        await editor.prompt(session, "/merge all")
        assert "Merged 1 task" in editor.text() and "/reject" not in editor.text()
        assert (repo / "a.py").read_text() == "1\n"
        assert editor.updates("plan")[-1]["entries"][0]["status"] == "completed"

        editor.messages.clear()
        await editor.request("session/load", sessionId=session, cwd=str(repo), mcpServers=[])
        assert "Waiting.\n\nWaiting." in editor.text()


async def test_questions_take_words_and_a_turn_can_be_cancelled(repo, model):
    questions = [
        {"question": "Which colours?", "options": ["red", "green", "blue"], "multiple": True},
        {"question": "What name?"},
    ]
    slow = held(Say("Never heard."))
    model.reply(
        call("ask_user_question", questions=questions),
        "Noted.",
        call("write_file", path="no.txt", content="x"),
        slow,
    )
    async with connected() as editor:
        session = await editor.new_session(repo)
        editor.choose = lambda _: "other"
        assert await editor.prompt(session, "Ask me") == "end_turn"
        assert "3. blue" in editor.text()
        await editor.prompt(session, "1,3")
        assert "What name?" in editor.text()
        await editor.prompt(session, "/inbox")
        assert "Question: What name?" in editor.text()
        await editor.prompt(session, "s")
        assert editor.text() == "Noted."
        assert model.requests[-1].results == [
            "Which colours?\nAnswer: red; blue\n\nWhat name?\nAnswer: s"
        ]

        editor.choose = lambda _: None
        for waiting in (lambda: editor.until(lambda: editor.asked[1:]), lambda: asked_for(slow)):
            turn = asyncio.create_task(editor.prompt(session, "Go on"))
            await waiting()
            editor.send(method="session/cancel", params={"sessionId": session})
            assert await turn == "cancelled"
        assert not (repo / "no.txt").exists()
        assert await editor.prompt(session, "Still there?") == "end_turn"
        assert editor.text() == "Done."


async def test_each_session_has_its_own_folder_servers_and_trust(repo, model, tmp_path):
    other = tmp_path / "other folder"
    write(other, {".claude/settings.json": '{"permissions": {"allow": ["Write"]}}'})
    entry = odd(tools=[{"name": "ping", "inputSchema": {"type": "object"}}])
    variables = [{"name": name, "value": value} for name, value in entry["env"].items()]
    async with connected() as editor:
        broken = {"name": "broken", "command": "${UNSET}", "args": [], "env": []}
        first = await editor.new_session(repo, [entry | {"name": "ide", "env": variables}, broken])
        await editor.until(lambda: "UNSET is not set" in editor.text())
        second = await editor.new_session(other)
        model.reply(call("mcp__ide__ping"))
        await editor.prompt(first, "Ping")
        assert editor.cards[0]["status"] == "completed"

        editor.asked.clear()
        model.reply(call("write_file", path="here.txt", content="x\n"))
        await editor.prompt(second, "Write")
        assert [each["toolCall"]["title"] for each in editor.asked] == ["Trust other folder?"]
        assert (other / "here.txt").exists() and "mcp__ide__ping" not in model.requests[-1].tools
        assert "oldText" not in editor.cards[1]["content"][0]
        assert len((await editor.request("session/list"))["sessions"]) == 2

        for block, problem in (
            (image_block() | {"data": "%"}, "not valid base64"),
            ({"type": "audio", "mimeType": "audio/wav", "data": ""}, "no audio"),
            (" ", "The prompt is empty"),
        ):
            with pytest.raises(Failed, match=problem):
                await editor.prompt(first, block)
        with pytest.raises(Failed, match="not with a command"):
            await editor.prompt(first, "/btw What is this?", image_block())
        with pytest.raises(Failed, match="not the absolute path of a folder"):
            await editor.new_session("project")
        await editor.request("session/close", sessionId=first)
        with pytest.raises(Failed, match="is not open"):
            await editor.prompt(first, "Hello")


async def test_a_line_that_cannot_be_read_gets_an_error_and_the_next_is_answered(repo):
    async with connected() as editor:
        editor.messages.clear()
        for line in (b"[" * 50_000, b"1" * 5000, b"x" * 70_000, b"{\xff", b"", b"[1]"):
            editor.write(line)
        await editor.request("initialize", protocolVersion=1)

    *refused, _ = editor.messages
    assert {each["error"]["code"] for each in refused[:-1]} == {-32700} and len(refused) >= 5
    assert refused[-1]["error"]["code"] == -32600


def test_the_command_keeps_stdout_for_the_protocol_and_says_when_there_is_no_key(repo):
    plugin = {
        "noisy.py": "def setup(plugin):\n    print('noise')\n",
        "noisy-1.dist-info/entry_points.txt": "[tui_agent.plugins]\nnoisy = noisy:setup\n",
    }
    write(repo, plugin)  # `python -m` finds it in the current folder.
    request = {"id": 1, "method": "session/new", "params": {"cwd": str(repo), "mcpServers": []}}
    with process.start("acp", "--trust", stdin=subprocess.PIPE) as agent:
        print(json.dumps({"jsonrpc": "2.0"} | request), file=agent.stdin, flush=True)
        error = json.loads(agent.stdout.readline())["error"]
        assert agent.communicate() == ("", "noise\n")
    assert agent.returncode == 0
    assert error["code"] == -32000 and "ANTHROPIC_API_KEY" in error["message"]


@pytest.mark.parametrize(
    ("diff", "sides"),
    [
        ("--- a\n+++ a\n@@ -1,2 +1 @@\n--- b\n x\n\\ No newline", [("-- b\nx\n", "x\n")]),
        (
            "--- a\n+++ a\n@@ -1 +0,0 @@\n-x\n"
            "--- b c\n+++ b c\n@@ -0,0 +1 @@\n+y\n@@ -8 +9 @@\n-\n+z",
            [("x\n", ""), (None, "y\n"), ("\n", "z\n")],
        ),
        ("--- a\n+++ a\n@@ -1,900 +1,900 @@\n-x\n[… 9 characters left out …]\n+y", None),
        ("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-x\n+y", None),
    ],
)
def test_a_diff_becomes_old_and_new_texts_or_is_shown_whole(diff, sides):
    content = describe_diff(diff, "/work")["content"]
    if sides:
        assert [(each.old_text, each.new_text) for each in content] == sides
    else:
        assert content[0].content.text == f"```diff\n{diff}\n```"
