import gc
import json
import weakref

import pytest

from tests.support import scenes
from tests.support.plans import reaches, write_and_report
from tests.support.script import Call, Say, call
from tests.support.sessions import ask
from tests.support.ui import NARROW, running


async def start_new(ui):
    before = ui.session
    await ui.submit("/new")
    await ui.until(lambda: ui.session is not before)


async def test_a_session_runs_on_in_the_background_and_calls_for_the_user(repo, model):
    late = Say("One moment.", [Call("bash", {"command": "touch made"})], hold_after=1)
    model.reply(late, "Made it.")
    async with running(NARROW) as ui:
        first = ui.session
        await ui.submit("Make a file")
        await ui.until(lambda: first.state.root.busy)
        await start_new(ui)
        await ui.sees("1 other session running")

        late.release.set()
        await ui.sees("1 other session waiting")
        await ui.press("ctrl+s")
        await ui.sees("▌Make a file", "needs you", "› Make a file")
        await ui.press("enter")
        await ui.sees("touch made", "allow once")
        await ui.press("ctrl+s")
        await ui.sees("^n new")
        await ui.press("ctrl+n")
        await ui.sees("1 other session waiting")
        await ui.press("ctrl+s")
        await ui.sees("▌Make a file")
        await ui.press("enter")
        await ui.sees("touch made", "allow once")
        await ui.press("y")
        await ui.sees("Made it.")
        assert ui.session is first


async def test_a_session_in_a_worktree_lands_its_work_through_review(repo, model):
    model.reply(call("bash", command="echo a > a.txt; echo junk > b.txt"), "Both are written.")
    async with running(NARROW, permission_mode="bypass") as ui:
        await ui.submit("/effort high")
        await ui.press("ctrl+s")
        await ui.sees("^t worktree")
        await ui.press("ctrl+t")
        await ui.sees("has a worktree of its own")
        assert (ui.session.folder != repo, ui.session.state.effort) == (True, "high")

        await ui.submit("Write two files")
        await ui.until(lambda: ui.session.own_reports)
        await ui.submit("/diff session.1")
        await ui.sees("session.1 ─ reported", "a.txt")
        assert "Done when" not in ui.text
        await ui.press("J")
        await ui.sees("junk")
        await ui.press("space", "m")
        await ui.sees("Merged session.1, without what you dropped")
        assert [path.name for path in repo.glob("*.txt")] == ["a.txt"]

        await ui.press("u")
        await ui.sees("Undid the merge of session.1")
        assert not list(repo.glob("*.txt"))

        await ui.press("ctrl+s")
        await ui.sees("worktree  on screen")
        await ui.press("ctrl+x")
        await ui.sees("unmerged work is kept")


async def test_a_new_session_stays_out_of_the_checkout_until_asked(repo, model):
    async with running(NARROW) as ui:
        folders = []
        for line in ("/worktree", "/new", "/worktree off", "/new"):
            before = ui.session
            await ui.submit(line)
            await ui.until(lambda before=before: ui.session is not before)
            folders.append(ui.session.folder)

    assert folders[2:] == [repo, repo] and len({*folders}) == 3


async def test_search_jumps_to_a_childs_message(repo, model):
    async with running(NARROW, permission_mode="bypass") as ui:
        child = [Say("The 数据库 is at the Café.", call("glob", pattern="*").calls)]
        child += [Say("Filler.\n\n" * 60, write_and_report({"a.py": "1\n"}).calls)]
        await scenes.dispatched(ui, model, scout=child)
        scout = await reaches(ui.session, "scout", "reported")
        await ui.idle()
        await start_new(ui)

        await ui.press("ctrl+s")
        await ui.type("cafe 数据")
        await ui.sees("▌Add the feature", f"{scout.agent_id} · assistant")
        await ui.press("enter")
        await ui.until(lambda: ui.place == "transcript")
        await ui.sees("is at the Café.")
        assert ui.controller.watched == scout.agent_id


async def test_renames_exports_forks_and_deletes_a_stored_session(repo, model, open_runtime):
    model.reply(call("read_file", path="app.py"), "It greets.")
    runtime = await open_runtime()
    stored = await runtime.new_session()
    await ask(stored, "What is this?")
    async with running(NARROW) as ui:
        await ui.press("ctrl+s")
        await ui.sees("It greets.")
        await ui.press("ctrl+x")
        await ui.submit("Delete")
        await ui.sees("in use by another tui-agent")
        await runtime.close_session(stored.id)

        await ui.sees("▌What is this?")
        await ui.press("ctrl+r", "ctrl+u")
        await ui.submit("Tour [/b]")
        await ui.sees("▌Tour [/b]")
        await ui.press("ctrl+e", "ctrl+u")
        await ui.submit("tour.json")
        await ui.sees("▌Tour [/b]")
        assert json.loads((repo / "tour.json").read_text())["title"] == "Tour [/b]"

        await ui.press("ctrl+f")
        await ui.sees("This is “Tour [/b] (fork)”", "It greets.")
        await ask(ui.session, "And then?")
        assert model.requests[-1].history[:-2] == model.requests[-2].history

        await ui.press("ctrl+s")
        await ui.sees("▌Tour [/b] ", "1 prompt")
        await ui.press("ctrl+x", "down", "enter")
        await ui.sees("▌Tour [/b] (fork)")
        left = await ui.controller.runtime.context.log.database.fetch(
            "SELECT session_id FROM events"
        )
        assert stored.id not in {row["session_id"] for row in left}


async def test_another_projects_session_is_found_and_read(repo, model, open_session, home):
    await ask(await open_session(cwd=home), "The zebra lives elsewhere")
    async with running(NARROW) as ui:
        await ui.submit("/sessions zebra")
        await ui.sees("Nothing matches.")
        await ui.press("tab")
        await ui.sees("Sessions of all projects", "home: The zebra")
        await ui.press("enter")
        await ui.sees("To go on with it", "--resume")


async def test_a_fork_leaves_out_a_call_that_is_still_open(repo, model):
    model.reply(call("bash", command="touch made"))
    async with running(NARROW) as ui:
        await ui.submit("Go")
        await ui.sees("allow once")
        await ui.press("escape")
        await ui.submit("/fork Other way")
        await ui.sees("This is “Other way”")
        await ask(ui.session, "Do not")

        assert model.requests[-1].texts("assistant") == []
        await ui.sees("1 other session waiting")


async def test_a_closed_session_is_freed_by_the_next_switch(repo, model):
    async with running(NARROW) as ui:
        await start_new(ui)
        left, session_id = weakref.ref(ui.session), ui.session.id
        await start_new(ui)
        await ui.controller.runtime.close_session(session_id)
        await start_new(ui)
        await ui.idle()
        gc.collect()
        assert left() is None


@pytest.mark.parametrize(
    ("keys", "earlier"),
    [
        (["ctrl+s", *"apples", "enter"], ["About apples"]),
        ([*"/resume apples", "enter", "enter"], ["About apples"]),
        (["ctrl+s", *"apples", "ctrl+f"], ["About apples"]),
        (["ctrl+s", "ctrl+n"], []),
        (["ctrl+s", "ctrl+t"], []),
        ([*"/new", "enter"], []),
        ([*"/fork", "enter"], ["About pears"]),
    ],
)
async def test_a_prompt_typed_ahead_goes_to_the_session_that_is_opening(
    repo, model, open_runtime, keys, earlier
):
    model.reply("Red.", "Green.", "Going on.")
    runtime = await open_runtime()
    stored = await runtime.new_session()
    await ask(stored, "About apples")
    await runtime.close_session(stored.id)
    async with running(NARROW) as ui:
        left = ui.session
        await ui.submit("About pears")
        await ui.sees("Green.")
        await ui.idle()

        await ui.type([*keys, *"Go on", "enter"])
        await ui.sees("Going on.")

        assert ui.session is not left
        assert ui.session.state.root.prompts == [*earlier, "Go on"]


@pytest.mark.parametrize("closing", ["q", "enter", "escape"])
async def test_what_is_typed_after_a_page_is_closed_reaches_the_prompt(repo, model, closing):
    async with running(NARROW) as ui:
        await ui.submit("/context")
        await ui.sees("y copy")

        await ui.type([closing, *"query"])

        await ui.sees("› query")
