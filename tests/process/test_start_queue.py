import asyncio
import os

import pytest

from tui_agent.process import start_queue
from tui_agent.process.process import Process
from tui_agent.process.start_queue import StartQueue


@pytest.fixture
def queue(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    return StartQueue()


def waiting_program(folder, program="cat"):
    return lambda: Process([program], folder, os.environ, lambda _: None, stdin=None)


async def test_the_next_starts_once_the_one_before_has_ended_or_failed(
    queue, tmp_path, monkeypatch
):
    monkeypatch.setattr(start_queue, "SET_UP_SECONDS", 600)
    first = await queue.start(waiting_program(tmp_path))
    cancelled, missing, last = (
        asyncio.create_task(queue.start(waiting_program(tmp_path, program)))
        for program in ("cat", "no-such-program", "cat")
    )
    await asyncio.wait([cancelled, missing, last], timeout=0)
    assert not any(task.done() for task in (cancelled, missing, last))

    cancelled.cancel()
    await first.stop()

    with pytest.raises(FileNotFoundError):
        await missing
    await (await last).stop()


async def test_a_long_command_holds_up_no_other(queue, tmp_path):
    running = [await queue.start(waiting_program(tmp_path)) for _ in range(3)]

    assert [process.send(b"still here\n") for process in running] == [True] * 3
    await asyncio.gather(*(process.stop() for process in running))
