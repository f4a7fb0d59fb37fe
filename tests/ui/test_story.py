"""The main job from end to end, by key presses alone."""

import pytest

from tests.support.plans import plan_and_dispatch, reaches, task, team, write_and_report
from tests.support.repository import git
from tests.support.script import call, in_order
from tests.support.ui import NARROW, WIDE, running

PARSER = "def parse(text):\n    return text.split(',')\n"


def script():
    opening = in_order(
        call("read_file", path="app.py"),
        call("edit_file", path="app.py", old_text="hello", new_text="hi"),
        "The greeting is **shorter** now.",
        plan_and_dispatch(task("parser"), task("guide")),
    )

    def root(seen):
        return opening(seen) if len(seen.texts("assistant")) < 4 else "Waiting."

    return team(
        root,
        parser=[write_and_report({"parser.py": PARSER}, "Added the parser.")],
        guide=[
            write_and_report({"GUIDE.md": "TODO\n"}, "Drafted the guide."),
            write_and_report({"GUIDE.md": "Call parse.\n"}, "Wrote it out."),
        ],
    )


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["160x45", "80x24"])
async def test_ask_plan_review_merge_quit_and_continue(repo, model, size, snapshot):
    (repo / "README.md").write_text("# Project\nUncommitted.\n")
    head = git(repo, "rev-parse", "HEAD")
    model.script = script()
    async with running(size, sandbox="off") as ui:
        await ui.idle()
        assert ui.steady_text == snapshot(name="start")

        await ui.submit("Shorten the greeting")
        await ui.sees("allow once", "return 'hi'")
        await ui.settle()
        assert ui.steady_text == snapshot(name="permission")
        await ui.press("y")
        await ui.sees("The greeting is shorter now.")
        await ui.idle()

        await ui.submit("Add a parser and a guide")
        await ui.sees("allow once", "Write parser")
        await ui.press("y")
        await reaches(ui.session, "parser", "reported")
        await reaches(ui.session, "guide", "reported")
        await ui.idle()
        await ui.sees("Review (2)", "Inbox (2)")

        await ui.press("f4")
        await open_report(ui, "guide", "TODO")
        await ui.press("r")
        await ui.sees("enter accept")
        await ui.submit("Say how to call it")
        await reaches(ui.session, "guide", "reported", attempt=2)
        await ui.idle()
        assert any("Say how to call it" in seen.news for seen in model.requests)

        for name, line in (("parser", "def parse"), ("guide", "Call parse.")):
            await open_report(ui, name, line)
            await ui.press("a")
            await reaches(ui.session, name, "approved")
            await ui.idle()
            await ui.press("m")
            await reaches(ui.session, name, "merged")
            await ui.idle()
        await ui.press("ctrl+c", "ctrl+c")
        assert ui.app.return_code == 0

    assert (repo / "parser.py").read_text() == PARSER
    assert (repo / "GUIDE.md").read_text() == "Call parse.\n"
    assert "Uncommitted." in (repo / "README.md").read_text()
    assert git(repo, "rev-parse", "HEAD") == head
    assert not git(repo, "diff", "--cached")

    async with running(size, resume="") as ui:
        await ui.sees("Waiting.")
        await ui.press("f3", "g")
        await ui.sees("Shorten the greeting", "The greeting is shorter now.")
        await ui.press("1")
        await ui.until(lambda: ui.text.count("merged") >= 2)


async def open_report(ui, name, line):
    await ui.press("q")
    await ui.sees("Type to filter")
    await ui.submit(name)
    await ui.sees(line)
    await ui.idle()
