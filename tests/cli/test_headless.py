import json
import os
import re
import shlex
import signal
import socket
import sys

import pytest

from tests.support.process import start
from tests.support.protocols import SIGNATURE
from tests.support.script import Call, Fail, Say, call
from tui_agent.cli import stdin

JSON = ("--output-format", "json")

pytestmark = pytest.mark.usefixtures("repo", "model")


def test_text_is_the_answer_alone_without_control_codes(cli, model):
    model.reply(call("read_file", path="app.py"), "It \x1b[31mgreets.")

    ran = cli("-p", "What does it do?")

    assert (ran.status, ran.out) == (0, "It greets.\n")


def test_json_is_one_result_with_the_runs_measures(cli, model):
    model.reply(call("glob", pattern="*"), Say("Two.", cached_tokens=100))

    result = json.loads(cli("-p", "Count", *JSON).out)

    assert (result["type"], result["subtype"], result["is_error"]) == ("result", "success", False)
    assert (result["result"], result["num_turns"], result["total_cost_usd"]) == ("Two.", 2, None)
    assert result["usage"]["cache_read_input_tokens"] == 100
    assert result["modelUsage"]["openai-chat/scripted"]["outputTokens"] == 20


def test_stream_json_has_a_line_for_each_message(cli, model):
    model.reply(call("read_file", path="app.py"))

    out = cli("-p", "Read", "--output-format", "stream-json", "--verbose").out

    init, asked, answered, _, result = lines = [json.loads(line) for line in out.splitlines()]
    assert [line["type"] for line in lines] == [
        "system",
        "assistant",
        "user",
        "assistant",
        "result",
    ]
    assert "read_file" in init["tools"]
    assert asked["message"]["content"][0]["id"] == answered["message"]["content"][0]["tool_use_id"]
    assert init["session_id"] == result["session_id"]


def test_piped_input_joins_the_prompt_or_is_the_prompt(cli, model):
    cli("-p", "Explain", stdin="\ufeff  a log\r\n")
    cli("-p", stdin="Only this")

    assert model.requests[0].user_text.endswith("Explain\n\n  a log")
    assert model.requests[1].user_text.endswith("Only this")


def test_a_silent_pipe_is_given_up_on(monkeypatch, capsys):
    reading, writing = os.pipe()
    monkeypatch.setattr(stdin, "FIRST_BYTE_SECONDS", 0.01)
    with os.fdopen(reading) as silent, os.fdopen(writing, "w"):
        monkeypatch.setattr(sys, "stdin", silent)

        assert stdin.with_piped_input("Go", stdin.PipedInput(), optional=True) == "Go"

    assert "Nothing came on standard input" in capsys.readouterr().err


def test_continue_and_resume_bring_the_conversation_back(cli, model):
    first = cli("-p", "One", *JSON).json["session_id"]
    cli("-p", "Other")

    assert cli("-p", "Two", "--resume", first[:6], *JSON).json["session_id"] == first
    cli("-p", "Three", "--continue")

    assert model.requests[-1].texts("user")[-3:] == ["One", "Two", "Three"]


def test_max_turns_stops_with_status_3_and_continue_finishes(cli, model):
    model.reply(call("glob", pattern="*"), "Finished.")

    ran = cli("-p", "Go", "--max-turns", "1", *JSON)

    assert (ran.status, ran.json["subtype"]) == (3, "error_max_turns")
    assert "--max-turns" in ran.err
    assert cli("-p", "--continue").out == "Finished.\n"


def test_a_call_that_would_ask_is_denied_and_listed(cli, model, repo):
    model.reply(call("write_file", path="new.txt", content="x"), "I could not.")

    ran = cli("-p", "Write", *JSON)

    assert (ran.status, ran.json["result"]) == (3, "I could not.")
    assert [denial["tool_name"] for denial in ran.json["permission_denials"]] == ["write_file"]
    assert "write_file new.txt. Pass --allowedTools 'Edit(/new.txt)'" in ran.err
    assert not (repo / "new.txt").exists()


def test_the_flag_that_stderr_offers_really_helps(cli, model, configure):
    configure('[permissions]\nask = ["Bash(pwd)"]')
    calls = [
        Call("write_file", {"path": ".git/note", "content": "x"}),
        Call("bash", {"command": "touch 'a, b' && git tag v1"}),
        Call("bash", {"command": "pwd"}),
    ]
    model.reply(Say(calls=calls))
    offered, personal = cli("-p", "Go", *JSON).json["errors"]
    flag = shlex.split(offered.partition("Pass ")[2].partition(", or another")[0])
    model.reply(Say(calls=calls))

    again = cli("-p", "Go", *flag, *JSON).json
    assert again["errors"] == [re.sub(r"(?<=--resume )\w+", again["session_id"], personal)]
    assert "bash pwd. No --allowedTools rule" in personal


def test_a_passing_error_followed_by_success_is_status_0(cli, model):
    model.reply(Fail(500, "hiccup", {"retry-after": "0"}), "Fine.")

    ran = cli("-p", "Go")

    assert (ran.status, ran.out) == (0, "Fine.\n")


def test_model_alone_offers_those_used_and_those_configured(cli, configure):
    configure('fallback_model = "openai/spare"')
    cli("-p", "Hi", "--model", "anthropic/earlier")

    offered = [line.split()[1] for line in cli("-p", "/model").out.splitlines() if line[:1] == "/"]

    assert offered == ["anthropic/earlier", "openai/spare"]


def test_a_slash_command_runs_and_a_path_is_a_prompt(cli, model):
    assert "openai-chat/scripted" in cli("-p", "/model").out
    assert not model.requests
    assert cli("-p", "/etc/hosts is what?").out == "Done.\n"


def test_a_wrong_key_fails_at_once_and_the_prompt_is_kept(cli, model, monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("OPENAI_API_KEY", "wrong-key")
        ran = cli("-p", "Precious words", *JSON)

    assert (ran.status, ran.json["is_error"]) == (1, True)
    assert "Check OPENAI_API_KEY" in ran.err
    assert "wrong-key" not in ran.out + ran.err
    assert cli("-p", "--continue").status == 0
    assert "Precious words" in model.requests[0].user_text


def test_a_providers_words_do_not_choose_the_subtype(cli, model):
    model.reply(Fail(400, "We know no --json-schema"))

    assert cli("-p", "Go", *JSON).json["subtype"] == "error_during_execution"


def test_an_unreachable_server_is_named(cli, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", address.replace("//", "//me:password@"))
        ran = cli("-p", "Go")

    assert (ran.status, ran.out) == (1, "")
    assert f"Cannot reach {address}" in ran.err


@pytest.mark.parametrize(
    ("argv", "remedy"),
    [
        (["-p", "Go", "--colour"], "--help"),
        (["-p", "Go", "--max-turns", "0"], "above 0"),
        (["-p", "Go", "--permission-mode", "wild"], "accept-edits"),
        (["-p", "Go", "--model", "qwen3"], "PROVIDER/ID"),
        (["-p", "Go", "--model", "nowhere/x"], "[providers.nowhere]"),
        (["-p", "Go", "--resume", "nope"], "sessions list"),
        (["-p", "--continue"], "no session yet"),
        (["-p"], "needs a prompt"),
        (["Go"], "use --print"),
    ],
)
def test_wrong_usage_is_status_2_with_one_message_and_a_result(cli, argv, remedy):
    ran = cli(*argv, "--output-format=stream-json")

    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert remedy in ran.err
    assert (ran.json["type"], ran.json["is_error"]) == ("result", True)


def test_a_missing_key_is_named(cli, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")

    ran = cli("-p", "Go")

    assert ran.status == 2
    assert "OPENAI_API_KEY" in ran.err


def test_a_key_that_cannot_be_sent_is_named_and_not_shown(cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "“pasted-key”")

    ran = cli("-p", "Go")

    assert (ran.status, "OPENAI_API_KEY" in ran.err, "pasted-key" in ran.err) == (2, True, False)


def test_a_broken_config_file_is_named_with_its_line(cli, configure):
    configure('model = "a/b"\n[permissions\n')

    ran = cli("-p", "Go")

    assert ran.status == 2
    assert "config.toml" in ran.err
    assert "line 2" in ran.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_with_a_result_and_the_work_can_be_finished(cli, model, number):
    def signal_and_stall(_):
        process.send_signal(number)
        return Say("Never read.", hold_after=0)

    model.reply(signal_and_stall, "Finished.")
    process = start("-p", "Go", *JSON)
    out, err = process.communicate()

    assert (process.returncode, json.loads(out)["is_error"]) == (128 + number, True)
    assert "Traceback" not in err
    assert cli("-p", "--continue").out == "Finished.\n"


@pytest.mark.parametrize(("provider", "signature"), [("anthropic", SIGNATURE), ("openai-chat", "")])
def test_a_streamed_thinking_block_has_a_signature(cli, model, repo, provider, signature):
    model.reply(Say("Done.", thinking="Hmm."))

    ran = cli("-p", "Go", "--model", f"{provider}/scripted", "--output-format", "stream-json")

    block = json.loads(ran.out.splitlines()[1])["message"]["content"][0]
    assert block == {"type": "thinking", "thinking": "Hmm.", "signature": signature}
