"""The review desk's stories, by key presses."""

import os
import random
import re
from contextlib import asynccontextmanager

import pytest

from tests.support.plans import (
    done,
    plan_and_dispatch,
    reaches,
    task,
    team,
    waiting_root,
    write_and_report,
)
from tests.support.reports import NOTES, TWO_HUNKS, heard, script_reports
from tests.support.repository import commit, write
from tests.support.script import Call, Say, call, in_order
from tests.support.sessions import ask
from tests.support.ui import NARROW, WIDE, running
from tui_agent.domain.commands.plan import DispatchTasks

FIRST_HUNK_ONLY = NOTES.replace("line 3\n", "line three\n")
MINE = NOTES.replace("line 3\n", "mine\n").replace("line 25\n", "line 25\nnote\n")


@pytest.fixture
def reviewing(repo, model):
    """The pane, open on the reports of `script_reports`."""
    commit(repo, {"notes.txt": NOTES})

    @asynccontextmanager
    async def open_pane(size=NARROW, meanwhile=None, **attempts):
        script_reports(model, **attempts)
        async with running(size, permission_mode="bypass") as ui:
            await ui.submit("Build it")
            await ui.idle()
            write(repo, meanwhile or {})
            await keys(ui, "f4")
            yield ui

    return open_pane


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Set $EDITOR to a program that runs this sed script on its file."""

    def use(script):
        program = tmp_path / "editor"
        program.write_text(f'#!/bin/sh\nsed \'{script}\' "$2" > "$2.new" && mv "$2.new" "$2"\n')
        program.chmod(0o755)
        monkeypatch.setenv("EDITOR", str(program))

    return use


async def keys(ui, *pressed):
    for key in pressed:
        await ui.press(key)
        await ui.idle()


async def test_drops_a_hunk_tests_that_selection_merges_and_undoes(reviewing, repo, model):
    files = {"notes.txt": TWO_HUNKS, "scratch.txt": "junk\n"}
    async with reviewing(verify="! grep debug notes.txt", status="partial", a=files) as ui:
        await ui.sees("notes.txt ─ hunk 1 of 2", "verify ✗", "Done when: It works")
        await keys(ui, "l", "space", "J", "x", "t")
        await ui.sees("selection ✓", "◪ notes.txt", "☐ scratch.txt")
        assert (repo / "notes.txt").read_text() == NOTES

        await keys(ui, "m")
        assert (repo / "notes.txt").read_text() == FIRST_HUNK_ONLY
        assert not (repo / "scratch.txt").exists()
        assert "> +debug\nscratch.txt: every change" in heard(model, "Build it")
        child = ui.session.state.agent(ui.session.state.plan.task("a").agent_id)
        assert "> +debug" in str(await ui.session.records(child.spec.id))

        await keys(ui, "u")
        assert (repo / "notes.txt").read_text() == NOTES
        await keys(ui, "R", "m", "M")
        assert (repo / "notes.txt").read_text() == TWO_HUNKS


async def test_a_range_of_lines_lands_as_previewed(reviewing, repo):
    async with reviewing(a={"new.txt": "one\ntwo\nthree\nfour\n"}) as ui:
        await keys(ui, "j", "j", "v", "j", "space", "p")
        await ui.sees("as it would land", "2  + four")
        await keys(ui, "m")
    assert (repo / "new.txt").read_text() == "one\nfour\n"


async def test_comments_go_back_as_one_rejection_and_the_next_attempt_shows_what_changed(
    reviewing, model
):
    second = TWO_HUNKS.replace("debug", "trace")
    async with reviewing(a=[{"notes.txt": TWO_HUNKS}, {"notes.txt": second}]) as ui:
        await ui.submit("jjjjcmake it [b]digits")
        await ui.sees("╰ you: make it [b]digits")
        await ui.submit("lcno debugging")
        await ui.submit("rnearly")
        second_try = await reaches(ui.session, "a", "reported", attempt=2)
        await ui.idle()

        assert second_try.feedback == (
            "nearly\n\nnotes.txt:3\n> +line three\nmake it [b]digits\n\n"
            "notes.txt:26\n> +debug\nno debugging",
        )
        assert second_try.feedback[0] in heard(model, "Your task (a)")
        await ui.sees("a ─ attempt 2", "Feedback: nearly", "hunk 1 of 2")
        await keys(ui, "i")
        await ui.sees("hunk 1 of 1", "- debug", "+ trace")
        assert "three" not in ui.text.partition("hunk 1 of 1")[2]


async def test_the_next_attempt_takes_the_place_of_a_merged_report_that_stood_in(reviewing):
    async with reviewing(a={"b.txt": "a\n"}, b=[{"b.txt": "b\n"}, {"b.txt": "better\n"}]) as ui:
        await ui.sees("Shares files with: b")
        await keys(ui, "m", "n", "r")
        await ui.submit("Again")
        await ui.sees("b ─ attempt 2", "+ better")


async def test_marks_and_conflict_choices_survive_a_restart(reviewing, repo):
    mine = {"notes.txt": NOTES.replace("line 3\n", "mine\n")}
    async with reviewing(meanwhile=mine, a={"notes.txt": TWO_HUNKS}) as ui:
        await ui.submit("cremember this")
        await keys(ui, "l", "space", "m", ">")
        session_id = ui.session.id
    async with running(NARROW, resume=session_id) as ui:
        await keys(ui, "f4")
        await ui.sees("you: remember this")
        await keys(ui, "m")
        await ui.sees("none left to resolve")
        await keys(ui, "m")
    assert (repo / "notes.txt").read_text() == FIRST_HUNK_ONLY


async def test_the_root_leaves_a_marked_report_until_the_user_approves_it(reviewing, repo, model):
    approve = Call("task_review", {"task_id": "a", "decision": "approve"})
    async with reviewing(a={"notes.txt": TWO_HUNKS}) as ui:
        await keys(ui, "l", "space", "escape")
        model.reply(Say(calls=[approve]))
        await ask(ui.session, "Merge it")
        assert "has begun to mark the report of a" in model.requests[-1].results[-1]

        await keys(ui, "f4", "a", "escape")
        model.reply(call("task_merge", task_id="a"))
        await ask(ui.session, "Merge it now")
    assert (repo / "notes.txt").read_text() == FIRST_HUNK_ONLY


async def test_a_conflict_is_foreseen_and_resolved_clash_by_clash(reviewing, repo, snapshot):
    async with reviewing(WIDE, meanwhile={"notes.txt": MINE}, a={"notes.txt": TWO_HUNKS}) as ui:
        await ui.sees("will conflict: notes.txt")
        await keys(ui, "m", ">", "m")
        await ui.sees("Resolve 1 more conflict first")
        assert pane_text(ui) == snapshot
        assert (repo / "notes.txt").read_text() == MINE

        await keys(ui, "b", "m")
        await ui.sees("as merged", "- mine")
    assert (repo / "notes.txt").read_text() == TWO_HUNKS.replace("debug", "note\ndebug")


async def test_the_editor_resolves_a_conflict_and_rewrites_a_file(reviewing, repo, editor, model):
    tasks = {"a": {"notes.txt": TWO_HUNKS}, "b": {"new.txt": "draft\n"}}
    async with reviewing(meanwhile={"notes.txt": MINE}, **tasks) as ui:
        editor("/^mine/d")
        await keys(ui, "m", "e", "m")
        await ui.sees("Resolve 2 more conflicts first")
        editor("/^[<=>]/d")
        await keys(ui, "e", "m", "n")
        editor("s/draft/final/")
        await keys(ui, "e")
        await ui.sees("+ final", "edited new.txt")
        await keys(ui, "m")
    assert (repo / "notes.txt").read_text() == TWO_HUNKS.replace("debug", "note\ndebug")
    assert (repo / "new.txt").read_text() == "final\n"
    assert "-draft\n+final" in heard(model, "Build it")


async def test_finds_across_files_unfolds_context_and_splits(reviewing):
    hidden = "x = '\x1b[2J\u202e' # [/needle]\n"
    async with reviewing(a={"notes.txt": TWO_HUNKS, "z.py": hidden}) as ui:
        await ui.sees("16 unchanged lines")
        await keys(ui, "+", "s")
        await ui.sees("line 9")
        assert any("- line 3" in row and "+ line three" in row for row in ui.text.splitlines())
        await ui.submit("/NEEDLE")
        await ui.sees("z.py ─ hunk 1 of 1", "x = '␛[2J<U+202E>' # [/needle]")


async def test_quick_keys_work_through_the_queue_in_order(reviewing, repo, snapshot):
    tasks = {name: {f"{name}.txt": "text\n"} for name in "abc"}
    async with reviewing(WIDE, **tasks) as ui:
        assert pane_text(ui) == snapshot
        await ui.submit("mnanDnot needed")
        await ui.idle()

        statuses = [each.status for each in ui.session.state.plan.tasks]
        assert statuses == ["merged", "approved", "dismissed"]
        await ui.press("u")
        await ui.sees("Undo the merge of a? It is not the diff on screen.")
        assert (repo / "a.txt").exists()
        await keys(ui, "enter")
    assert not list(repo.glob("?.txt"))


async def test_a_failing_report_shows_why_and_is_held_while_it_is_open(reviewing, model, snapshot):
    verify = "echo '[/1 failed]'; exit 3"
    async with reviewing(verify=verify, status="partial", a={"logo.png": "\0picture"}) as ui:
        await ui.sees("new file, binary, 8 bytes")
        await keys(ui, "o")
        assert pane_text(ui) == snapshot

        model.reply(call("task_review", task_id="a", decision="dismiss"))
        await ask(ui.session)
        assert "The user has the report of a open" in model.requests[-1].news
        model.reply(call("task_review", task_id="a", decision="dismiss"))
        await keys(ui, "f3")
        await ask(ui.session)
        assert ui.session.state.plan.task("a").status == "dismissed"


async def test_a_file_deleted_meanwhile_is_taken_whole_from_one_side(reviewing, repo):
    async with reviewing(a={"notes.txt": TWO_HUNKS}) as ui:
        (repo / "notes.txt").unlink()
        await keys(ui, "m", "b")
        await ui.sees("yours was deleted or moved", "only be taken whole")
        await keys(ui, ">", "m")
    assert (repo / "notes.txt").read_text() == TWO_HUNKS


async def test_a_merged_result_that_fails_lands_only_when_asked_again(reviewing, repo):
    verify = "! ls mine.txt"
    async with reviewing(verify=verify, meanwhile={"mine.txt": ""}, a={"a.txt": "a\n"}) as ui:
        await keys(ui, "m")
        await ui.sees("merged result ✗ mine.txt", "M merge anyway")
        assert not (repo / "a.txt").exists()
        await keys(ui, "M")
    assert (repo / "a.txt").exists()


async def test_diff_shows_the_roots_changes_and_not_the_users(repo, model, tmp_path, monkeypatch):
    (shell := tmp_path / "shell").write_text("#!/bin/sh\ntouch opened\n")
    shell.chmod(0o755)
    monkeypatch.setenv("SHELL", str(shell))
    model.reply(call("write_file", path="agent.txt", content="by the agent\n"))
    async with running(NARROW, permission_mode="bypass") as ui:
        await ui.submit("/diff")
        await ui.sees("No file changed.")
        await keys(ui, "escape")
        await ask(ui.session)
        write(repo, {"mine.txt": "by me\n"})
        await ui.submit("/diff")
        await ui.sees("The agent's changes this session", "agent.txt", "+ by the agent")
        await keys(ui, "!")
        await ui.until((repo / "opened").exists)


async def test_uncommitted_work_is_critiqued_trimmed_and_sent_back(repo, model, editor):
    commit(repo, {"notes.txt": NOTES})
    write(repo, {"notes.txt": TWO_HUNKS})
    model.reply("notes.txt:3: Use digits.\nnotes.txt:14: This is far from any change.")
    editor("s/three/III/")
    async with running(NARROW, permission_mode="bypass") as ui:
        await ui.submit("/critique working")
        await ui.sees("reviewer: Use digits.", "reviewer: This is far", "2 findings to keep")
        await keys(ui, "F", "space", "F", "x", "l", "space", "m")
        await ui.sees("you: Use digits.", "u brings it back")
        assert (repo / "notes.txt").read_text() == FIRST_HUNK_ONLY
        await keys(ui, "e")
        await ui.sees("+ line III")
        await keys(ui, "u", "u")
        assert (repo / "notes.txt").read_text() == TWO_HUNKS

        write(repo, {"notes.txt": "saved elsewhere\n" + TWO_HUNKS})
        await ui.sees("In your files: +3 −1")
        await keys(ui, "r", "enter")
        await ui.sees("you, earlier: Use digits.")
    sent = model.requests[-1].user_text
    assert "notes.txt:4\n> +line three\nUse digits." in sent and "far from" not in sent


async def test_a_hand_edit_is_discarded_only_after_asking_and_can_be_restored(reviewing, editor):
    editor("s/three/III/")
    async with reviewing(a={"notes.txt": TWO_HUNKS}) as ui:
        await keys(ui, "e")
        await ui.press("R")
        await ui.sees("Discard your edits to notes.txt?")
        await keys(ui, "enter")
        await ui.sees("+ line three")
        await keys(ui, "u")
        await ui.sees("+ line III")


async def test_candidates_stand_side_by_side_and_merging_one_closes_the_other(
    repo, model, snapshot
):
    def candidate(approach, rival, files):
        return in_order(
            call("candidate", action="declare", text=approach),
            call("candidate", action="review", task_id=rival, text=f"Worse than: {approach}"),
            Say(calls=[Call("board_read", {}), *write_and_report(files).calls]),
        )

    planning = plan_and_dispatch(task("job")).calls[0]
    start = Call("candidate", {"action": "start", "task_id": "job", "angles": ["", ""]})
    opening = Say(calls=[planning, start, Call("dispatch", {"task_ids": ["job-a", "job-b"]})])
    children = {
        "job-a": candidate("Inline", "job-b", {"app.py": "def greet():\n    return 'hi'\n"}),
        "job-b": candidate("A constant", "job-a", {"app.py": "HI = 1\n", "b.txt": "b\n"}),
    }
    model.script = team(waiting_root(opening), **children)
    async with running(NARROW, permission_mode="bypass") as ui:
        await ui.submit("Build it")
        await ui.idle()
        await keys(ui, "f4", "C")
        assert re.sub(r"\d:\d\d", "M:SS", pane_text(ui)) == snapshot
        await keys(ui, "n")
        await ui.sees("▸ job-b", "approving it dismisses job-a")
        await ui.press("f2", "G", "a")
        await ui.sees("Pick job-b")
        await ui.submit("Shorter")
        await reaches(ui.session, "job-b", "approved")
        await keys(ui, "r", "m")
        assert [each.status for each in ui.session.state.plan.tasks] == ["dismissed", "merged"]
    assert (repo / "app.py").read_text() == "HI = 1\n"


async def test_three_proposals_stand_side_by_side_with_what_the_runtime_found(repo, model):
    def candidate(name):
        others = [f"job-{letter}" for letter in "abc" if letter != name]
        reviews = ({"action": "review", "task_id": other, "text": "Slow"} for other in others)
        return in_order(
            call("candidate", action="declare", text=f"Way {name}"),
            Say(calls=[Call("candidate", each) for each in reviews]),
            done(f"Idea {name}", status="partial", artifacts=["gone"] * (name == "c")),
        )

    planning = Say(calls=plan_and_dispatch(task("job")).calls[:1])
    model.script = team(waiting_root(planning), **{f"job-{n}": candidate(n) for n in "abc"})
    async with running(WIDE, permission_mode="bypass") as ui:
        await ask(ui.session)
        await ui.submit("/candidates job --proposal | |")
        await ui.sees("replace job")
        await ui.session.send(DispatchTasks(("job-a",)))
        await ui.idle()
        await keys(ui, "f4", "C")
        await ui.sees("Idea a", "Idea b", "Way c", "⚠ The artifact gone does not exist")
        await keys(ui, "m")
        statuses = sorted(each.status for each in ui.session.state.plan.tasks)
        assert statuses == ["dismissed", "dismissed", "merged"]


async def test_a_storm_of_keys_clicks_and_resizes_raises_nothing(reviewing, editor):
    editor("s/line/row/")
    chance = random.Random(int(os.environ.get("TUI_AGENT_TEST_SEED", 1)))
    files = {"notes.txt": TWO_HUNKS, "app.py": "", "wide.txt": "世界 " * 900, "bin": "\0"}
    tasks = {"a": files, "b": {"notes.txt": MINE}, "c": {}}
    pressed = [*"jjkklhJKgGvvsxpionNmuae+-<>bcR/", "space", "space", "enter", "escape", "pagedown"]
    async with reviewing(**tasks) as ui:
        ui.app.every_frame = True
        for _ in range(3):
            await ui.press("f4", *chance.choices(pressed, k=8))
            await ui.resize(chance.randrange(20, 170), chance.randrange(8, 50))
            await ui.pilot.click(offset=(chance.randrange(20), chance.randrange(1, 5)))
        await ui.idle()
        assert ui.app.is_running


async def test_with_nothing_to_review_it_says_so(repo, model, snapshot):
    async with running(NARROW) as ui:
        await keys(ui, "f4", *"jlJmarxvcsu/n")
        assert pane_text(ui) == snapshot


def pane_text(ui):
    region = ui.pane("review").region
    rows = ui.text.splitlines()[region.y : region.bottom]
    return "\n".join(row.strip("│").rstrip() for row in rows if row.strip("│ "))


async def test_a_key_right_after_picking_a_report_acts_on_that_report(reviewing):
    tasks = {name: {f"{name}.txt": "text\n"} for name in ("first", "second")}
    async with reviewing(WIDE, verify="true", **tasks) as ui:
        await ui.press("q")
        await ui.sees("Type to filter")
        await ui.type([*"second", "enter", "t"])
        await ui.sees("The selection of second passes")
