import os
import tempfile

import pytest

from tests.support.plans import reaches
from tests.support.sessions import answer, ask, until
from tui_agent.cli.demo.scratch_project import demo_project
from tui_agent.cli.demo.story import STORY
from tui_agent.domain.commands.landing import MergeTask, ReviewTask
from tui_agent.domain.commands.plan import CancelTask, PostToBoard
from tui_agent.domain.commands.session import Prompt
from tui_agent.runtime.runtime import Runtime


@pytest.fixture
def staged():
    with demo_project(pace=0) as options:
        yield options


def test_print_plays_it_through_and_leaves_nothing_behind(cli, home, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = list(home.rglob("*"))

    ran = cli("demo", "--print")

    assert ran.status == 0, ran.err
    assert [line.split()[1] for line in ran.out.splitlines()[-3:]] == ["merged"] * 3
    assert "rejects export" in ran.out
    assert "totals  posts" in ran.out
    assert ran.out.count("Ran 6 tests") == 2
    assert "skipped=" not in ran.out
    assert not list(scratch.glob("tui-agent-demo-*"))
    assert (list(home.rglob("*")), os.environ["HOME"]) == (before, str(home))


async def test_it_follows_a_user_who_does_everything_otherwise(staged):
    async with Runtime(staged) as runtime:
        session = await runtime.new_session()
        await session.send(Prompt(STORY.goal))
        await answer(session, "deny")
        await session.idle()
        assert session.state.root.last_text == STORY.lines["not_started"]

        await session.send(CancelTask("totals"))
        await session.send(Prompt("make me a sandwich"))
        await answer(session, "allow")
        await session.idle()
        assert "I am a script" in await ask(session, "hello?")

        await session.send(PostToBoard("@root anyone there?"))
        await until(session, lambda: session.state.board.posts[-1].author == "root")
        await session.send(ReviewTask("budget", "reject", "I just don't like it"))
        await reaches(session, "budget", "reported", attempt=2)
        for task_id in ("export", "budget"):
            await session.send(ReviewTask(task_id, "approve"))
            await session.send(MergeTask(task_id))
        await session.idle()

        assert session.state.root.last_text.startswith(STORY.lines["failed"])
