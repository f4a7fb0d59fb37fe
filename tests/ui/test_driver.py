"""The real program on a real terminal, which the other tests of the interface bypass."""

import os
import signal

import pytest

from tests.support.process import CHECKOUT, COMMAND
from tests.support.script import call
from tests.support.terminal import on_terminal, read_until

LEAVES_THE_SCREEN = "\x1b[?1049l"


@pytest.fixture
def program(repo, model, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    with on_terminal([*COMMAND, "--permission-mode", "bypass"]) as (terminal, process):
        assert read_until(terminal, "anything", 30)
        yield terminal, process


def answers(terminal, keys, text):
    os.write(terminal, keys)
    return read_until(terminal, text, 30)


def test_a_stray_byte_a_lone_escape_and_a_stop_from_outside_are_all_survived(program, model):
    terminal, process = program
    assert answers(terminal, b"caf\xe9!", "\ufffd")
    model.reply(call("bash", command="sleep 600"))
    assert answers(terminal, b"\r", "running")
    assert answers(terminal, b"\x1b", "Interrupted")

    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    process.send_signal(signal.SIGCONT)
    assert read_until(terminal, "\x1b[?2004h", 30)

    assert answers(terminal, b"Hi\r", "Done.")
    assert answers(terminal, b"\x11", LEAVES_THE_SCREEN)
    assert process.wait(30) == 0
