"""Reviewing the root's changes, uncommitted work and a branch, and what a rejection keeps."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.plans import open_diff, reaches
from tests.support.reports import NOTES, TWO_HUNKS, heard, with_reports
from tests.support.repository import commit, git, write
from tests.support.script import call
from tests.support.sessions import ask
from tui_agent.cli.main import run
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.review import CheckoutEditBegun
from tui_agent.domain.review import Comment
from tui_agent.domain.tasks import Landing
from tui_agent.git.exporting import make_branch
from tui_agent.git.repository import Repository
from tui_agent.runtime.review_state import ReviewState

FIRST_HUNK_ONLY = NOTES.replace("line 3\n", "line three\n")
DEBUG_LINE = 26


@pytest.fixture
async def state(open_session, repo):
    commit(repo, {"notes.txt": NOTES})
    return ReviewState(await open_session(permission_mode="bypass"))


def paths(review):
    return [file.path for file in review.patch.files]


async def test_each_name_opens_its_own_diff(state, repo, model):
    git(repo, "branch", "trunk")
    commit(repo, {"committed.txt": "on the branch\n"})
    for name in ("first.txt", "second.txt"):
        model.reply(call("write_file", path=name, content="by the agent\n"))
        await ask(state.session)
    write(repo, {"mine.txt": "by me\n"})

    assert paths(await open_diff(state, "turn")) == ["second.txt"]
    assert paths(await open_diff(state, "")) == ["first.txt", "second.txt"]
    uncommitted = ["first.txt", "mine.txt", "second.txt"]
    assert paths(await open_diff(state, "working")) == uncommitted
    assert paths(await open_diff(state, "trunk")) == ["committed.txt", *uncommitted]
    with pytest.raises(Refusal, match="no task, branch, tag or commit named '--all'"):
        await open_diff(state, "--all")


async def test_dropped_changes_leave_the_files_and_come_back_after_a_restart(
    open_runtime, repo, model
):
    commit(repo, {"notes.txt": NOTES})
    write(repo, {"notes.txt": TWO_HUNKS, "junk.txt": "junk\n"})
    runtime = await open_runtime()
    session = await runtime.new_session()
    review = await open_diff(ReviewState(session), "working")
    await review.set_dropped("notes.txt", {DEBUG_LINE})
    await review.set_dropped("junk.txt", {1})
    write(repo, {"notes.txt": "typed meanwhile\n" + TWO_HUNKS})

    await review.take_out_dropped()
    assert (repo / "notes.txt").read_text() == "typed meanwhile\n" + FIRST_HUNK_ONLY
    assert (paths(review), review.draft.dropped) == (["notes.txt"], {})

    await runtime.close_session(session.id)
    session = await runtime.resume(None)  # It has had no prompt, and must still be found.
    review = await open_diff(ReviewState(session), "working")
    assert await review.undo_edit() == ("junk.txt", "notes.txt")
    assert (repo / "notes.txt").read_text() == "typed meanwhile\n" + TWO_HUNKS
    assert (repo / "junk.txt").exists() and not review.can_undo_edit
    await ask(session)
    assert "+debug" in model.requests[-1].user_text


async def test_a_removal_that_a_crash_cut_off_is_settled_when_the_session_resumes(open_runtime):
    runtime = await open_runtime()
    session = await runtime.new_session()
    await session._context.journal.record(CheckoutEditBegun("/diff working", Landing("a", "b")))
    await runtime.close_session(session.id)

    session = await runtime.resume(session.id)
    assert "The interrupted change from Review was rolled back." in session.warnings
    assert not (await open_diff(ReviewState(session), "working")).can_undo_edit


async def test_marks_follow_their_lines_and_a_rewritten_edit_is_no_longer_dropped(state, repo):
    write(repo, {"notes.txt": TWO_HUNKS})
    review = await open_diff(state, "working")
    await review.set_dropped("notes.txt", {-3, 3, DEBUG_LINE})
    await review.set_comment(Comment("notes.txt", DEBUG_LINE, "Why?"))
    later = "new\n" + TWO_HUNKS.replace("line three", "line III")
    write(repo, {"notes.txt": later})

    with pytest.raises(Refusal, match="edited since in notes"):
        await review.take_out_dropped()
    assert (repo / "notes.txt").read_text() == later and await review.is_outdated()
    await review.refresh()
    assert review.draft.dropped_in(review.patch.files[0]) == {DEBUG_LINE + 1}
    assert [each.line for each in review.draft.comments] == [DEBUG_LINE + 1]

    await review.undo_mark()
    assert (review.draft.comments, review.draft.dropped) == ((), {"notes.txt": ((27, 27),)})


async def test_comments_reach_the_root_as_one_message_with_present_line_numbers(state, repo, model):
    write(repo, {"notes.txt": "junk\n" + TWO_HUNKS})
    review = await open_diff(state, "working")
    await review.set_dropped("notes.txt", {1})
    await review.set_comment(Comment("notes.txt", 4, "Use digits."))
    await review.set_comment(Comment("notes.txt", DEBUG_LINE + 1, "Remove this."))

    await review.send_comments("Nearly.")
    await state.session.idle()
    (request,) = model.requests
    assert "Nearly.\n\nnotes.txt:3\nUse digits.\n\nnotes.txt:26\nRemove this." in request.user_text
    assert (repo / "notes.txt").read_text() == TWO_HUNKS
    assert review.draft.comments == ()
    assert [each.line for each in review.annotations.earlier] == [3, DEBUG_LINE]


async def test_line_endings_that_git_converts_are_no_change(state, repo):
    commit(repo, {".gitattributes": "*.txt text eol=crlf\n"})
    (repo / "notes.txt").write_bytes(TWO_HUNKS.replace("\n", "\r\n").encode())
    review = await open_diff(state, "working")
    assert [(file.added, file.removed) for file in review.patch.files] == [(2, 1)]

    await review.set_dropped("notes.txt", {-3, 3, DEBUG_LINE})
    await review.take_out_dropped()
    assert (repo / "notes.txt").read_bytes() == NOTES.replace("\n", "\r\n").encode()


def test_a_script_gets_a_patch_that_git_applies(repo, model, capfdbinary, monkeypatch):
    commit(repo, {"notes.txt": NOTES})
    files = {
        "logo.png": bytes(range(256)),
        "latin.txt": b"caf\xe9\r\n\x1b[2J```",
        "long.txt": b"a long file\n" * 20_000,
    }
    for name, content in files.items():
        (repo / name).write_bytes(content)
    with Path(os.devnull).open() as nothing:
        monkeypatch.setattr("sys.stdin", nothing)
        assert run(["--print", "/diff working"]) == 0

    git(repo, "clean", "--force")
    subprocess.run(["git", "apply"], cwd=repo, input=capfdbinary.readouterr().out, check=True)
    assert {name: (repo / name).read_bytes() for name in files} == files


async def test_a_rejected_child_goes_on_from_what_the_user_kept(state, model):
    first = {"notes.txt": TWO_HUNKS, "junk.txt": "junk\n", "name.txt": "theirs\n"}
    await with_reports(state.session, model, a=[first, {"junk.txt": "junk\n"}])
    report = await open_diff(state, "a")
    await report.rewrite_file("name.txt", b"mine\n")
    await report.set_dropped("notes.txt", {DEBUG_LINE})
    await report.set_dropped("junk.txt", {1})
    await report.set_comment(Comment("notes.txt", 3, "Use digits."))
    await report.decide("reject")
    await reaches(state.session, "a", "reported", attempt=2)

    second = await open_diff(state, "a")
    contents = {file.path: b"".join(file.new_lines).decode() for file in second.patch.files}
    assert contents == {"junk.txt": "junk\n", "name.txt": "mine\n", "notes.txt": FIRST_HUNK_ONLY}
    assert "applied to your files already" in heard(model, "Your task (a)")
    assert [file.path for file in (await second.changes_since_last_attempt()).files] == ["junk.txt"]
    assert [(c.line, c.text) for c in second.annotations.earlier] == [(3, "Use digits.")]
    assert second.draft.comments == ()


async def test_a_rejection_in_a_shared_workspace_takes_the_drops_out_of_the_users_files(
    open_session, configure, repo, model
):
    configure("[workspaces]\nshared = true")
    commit(repo, {"notes.txt": NOTES})
    session = await open_session(permission_mode="bypass")
    await with_reports(session, model, a=[{"notes.txt": TWO_HUNKS}, {"more.txt": "more\n"}])
    report = await open_diff(ReviewState(session), "a")
    await report.set_dropped("notes.txt", {DEBUG_LINE})
    await report.decide("reject")
    await reaches(session, "a", "reported", attempt=2)
    assert (repo / "notes.txt").read_text() == FIRST_HUNK_ONLY


async def test_a_review_without_a_prompt_does_not_displace_the_conversation(open_runtime, repo):
    runtime = await open_runtime()
    await ask(conversation := await runtime.new_session())
    write(repo, {"junk.txt": "junk\n"})
    review = await open_diff(ReviewState(await runtime.new_session()), "working")
    await review.set_dropped("junk.txt", {1})
    await review.take_out_dropped()

    assert (await runtime.resume(None)).id == conversation.id


async def test_a_dropped_change_that_comes_back_is_dropped_until_the_user_keeps_it(state, model):
    attempts = [TWO_HUNKS, FIRST_HUNK_ONLY, "top\n" + TWO_HUNKS, "top\n" + TWO_HUNKS]
    await with_reports(state.session, model, a=[{"notes.txt": each} for each in attempts])

    async def next_attempt(report):
        await report.decide("reject", "Again.")
        await reaches(state.session, "a", "reported", attempt=report.draft.attempt + 1)
        return await open_diff(state, "a")

    first = await open_diff(state, "a")
    await first.set_dropped("notes.txt", {DEBUG_LINE})
    third = await next_attempt(await next_attempt(first))
    assert third.draft.dropped_in(third.patch.files[0]) == {DEBUG_LINE + 1}

    await third.keep_everything()
    assert (await next_attempt(third)).draft.dropped == {}


async def test_an_exported_branch_never_holds_an_uncommitted_line(repo):
    commit(repo, {"notes.txt": NOTES})
    repository = Repository(repo, repo.parent / "store")
    write(repo, {"notes.txt": NOTES + "private\nmine\n"})
    before = await repository.snapshot()
    write(repo, {"notes.txt": NOTES + "private\nthe task's\n"})

    with pytest.raises(Refusal, match=r"in notes\.txt, the work changed lines"):
        await make_branch(repository, (before, await repository.snapshot()), "saved", "Work")
    assert not git(repo, "branch", "--list", "saved")
