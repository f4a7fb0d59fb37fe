import json
import os
import subprocess
import sys

import pytest

from tests.support.process import CHECKOUT, COMMAND
from tests.support.script import Say
from tui_agent.cli import stdin
from tui_agent.cli.arguments import move_subcommand_first, parse_arguments
from tui_agent.cli.main import run

pytestmark = pytest.mark.usefixtures("repo")


@pytest.mark.parametrize(
    ("argv", "prompt"),
    [
        (["-p", "--", "--help", "-c"], "--help -c"),
        (["Why", "-p", "--", "-x", "--", "y"], "Why -x -- y"),
        (["-p", "-r is broken"], "-r is broken"),
        (["-p", "---\ntitle"], "---\ntitle"),
        (["-p", "3", "-", "2"], "3 - 2"),
        (["one", "--allowedTools=Bash(git log *)", "two", "-p"], "one two"),
    ],
)
def test_a_prompt_arrives_as_written(argv, prompt):
    arguments = parse_arguments(argv)

    assert (arguments.prompt, arguments.resume, arguments.latest) == (prompt, None, False)


def test_rules_add_up_and_the_last_of_other_values_wins():
    flags = "--model a/b --model=c/d --allowedTools Edit --allowed-tools=Bash"
    arguments = parse_arguments(flags.split())

    assert (arguments.model, arguments.allowed_tools) == ("c/d", ["Edit", "Bash"])


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("--trust doctor", "doctor --trust"),
        ("--port 0 serve", "serve --port 0"),
        ("--json sessions search -- -x", "sessions search --json -- -x"),
        ("--permission-mode plan serve", "serve --permission-mode plan"),
        ("--permission-mode plan", None),
        ("-p plan", None),
        ("-c plan", None),
        ("--trust -- plan", None),
        ("--trust make a plan", None),
    ],
)
def test_flags_may_come_before_a_subcommand(given, meant):
    assert " ".join(move_subcommand_first(given.split())) == (meant or given)


@pytest.mark.parametrize(
    "argv",
    [["-p", "Go", "--resume="], ["plan", ""], ["sessions", "show", ""], ["export", "-o", ""]],
)
def test_an_empty_id_or_name_is_not_the_default(cli, argv):
    ran = cli(*argv)

    assert (ran.status, ran.out, "is empty" in ran.err) == (2, "", True)


def test_a_dash_reads_standard_input(cli, model):
    cli("-p", "Explain", "-", stdin="a log")
    model.reply("[1]")
    fitted = cli("-p", "List", "--json-schema", "-", stdin='{"type": "array"}')

    assert model.requests[0].user_text.endswith("Explain\n\na log")
    assert fitted.out == "[1]\n"


@pytest.mark.parametrize("depth", [200, 100_000])
def test_a_schema_that_nests_too_deeply_is_refused(cli, depth):
    ran = cli("-p", "List", "--json-schema", "-", stdin='{"items":' * depth + "{}" + "}" * depth)

    assert ran.status == 2 and "--json-schema" in ran.err


def test_a_shell_command_that_fails_is_status_1_with_its_output(cli, model):
    ran = cli("-p", "!echo oops; false")

    assert (ran.status, "oops" in ran.out) == (1, True)


@pytest.mark.parametrize(
    "command",
    [
        "-p go --output-format json",
        "-p --attach go --output-format=json",
        *(f"{name} --json" for name in ("doctor", "export", "gc", "plan", "trust", "wechat")),
        "--json sessions list",
        "sessions --json list",
        "schedule add +5m go --json",
        "handoff observe --json",
        "serve",
        "demo -p",
        "--plain",
    ],
)
def test_a_deleted_starting_folder_is_named(cli, tmp_path, monkeypatch, command):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()

    ran = cli(*command.split())

    assert (ran.status, "current folder does not exist" in ran.err) == (2, True)
    assert "json" not in command or "does not exist" in json.dumps(ran.json)


@pytest.fixture
def silent_pipe(monkeypatch):
    reading, writing = os.pipe()
    monkeypatch.setattr(stdin, "FIRST_BYTE_SECONDS", 0)
    with os.fdopen(reading) as reader, os.fdopen(writing, "w") as writer:
        monkeypatch.setattr(sys, "stdin", reader)
        yield writer


def test_input_that_comes_late_joins_the_run(model, silent_pipe, capsys):
    def write_and_reply(_):
        silent_pipe.write("a late log")
        silent_pipe.close()
        return Say("I see no log.")

    model.reply(write_and_reply, "Now I do.")

    assert (run(["-p", "Explain"]), capsys.readouterr().out) == (0, "Now I do.\n")
    assert model.requests[-1].user_text.endswith("a late log")


def test_a_pipe_that_stays_silent_does_not_hold_the_run(model, silent_pipe, capsys):
    assert run(["-p", "Explain"]) == 0
    assert "ended before standard input did" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "status"),
    [("sessions list <&- >&- 2>&-", 0), ("-p <&-", 2), ("plan 2>&0", 2), ("--help >&0", 141)],
)
def test_closed_streams_and_pipes_end_quietly(monkeypatch, command, status):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    reading, unread = os.pipe()
    os.close(reading)

    shell = ["sh", "-c", f'"$@" {command}', "sh", *COMMAND]
    ran = subprocess.run(shell, stdin=unread, capture_output=True, text=True)
    os.close(unread)

    assert (ran.returncode, ran.stdout, "Traceback" in ran.stderr) == (status, "", False)


def test_words_that_a_subcommand_refuses_after_flags_are_a_prompt(cli, monkeypatch):
    prompts = []
    monkeypatch.setattr(
        "tui_agent.cli.interactive.run_interactive",
        lambda _, arguments, __: prompts.append(arguments.prompt) or 0,
    )

    assert cli("--model", "openai/x", "plan", "the", "migration").status == 0
    assert "tui-agent doctor --help" in cli("--trust", "doctor", "--odd").err
    assert prompts == ["plan the migration"]


def test_plain_says_that_it_ignores_the_output_format(capsys):
    assert parse_arguments(["--plain", "--output-format", "json"]).plain
    assert "--plain ignores them" in capsys.readouterr().err
