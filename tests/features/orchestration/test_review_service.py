import pytest

from tests.support.plans import reaches
from tests.support.reports import NOTES, TWO_HUNKS, with_reports
from tests.support.repository import commit, write
from tui_agent.domain.commands.landing import MergeTask
from tui_agent.domain.commands.plan import CancelTask, UpdatePlan
from tui_agent.domain.commands.review import (
    DecideDraft,
    MergeResolved,
    ReadConflicts,
    ReadDraft,
)
from tui_agent.domain.commands.slash import RunSlashCommand
from tui_agent.domain.errors import Refusal
from tui_agent.domain.plan_edits import EditTask
from tui_agent.runtime.review_state import ReviewState


@pytest.fixture
async def session(open_session, model, repo):
    commit(repo, {"notes.txt": NOTES})
    attempts = [{"notes.txt": TWO_HUNKS}, {"notes.txt": TWO_HUNKS + "```\n"}]
    return await with_reports(await open_session(permission_mode="bypass"), model, a=attempts)


async def test_a_draft_of_an_earlier_attempt_decides_nothing(session):
    draft = await session.send(ReadDraft("a"))
    await session.send(DecideDraft(draft, "reject", "Add a fence"))
    await reaches(session, "a", "reported", attempt=2)

    with pytest.raises(Refusal, match="at attempt 2 now"):
        await session.send(DecideDraft(draft, "merge"))
    second = await ReviewState(session).read("a")
    assert (await second.changes_since_last_attempt()).files[0].added == 1
    assert "+```\n````" in (await session.send(RunSlashCommand("/diff a"))).text


async def test_a_resolution_never_overwrites_a_later_edit(session, repo):
    mine = NOTES.replace("line 3\n", "mine\n")
    write(repo, {"notes.txt": mine})
    draft = await session.send(ReadDraft("a"))
    conflicts = await session.send(ReadConflicts(draft))
    write(repo, {"notes.txt": mine + "later\n"})

    with pytest.raises(Refusal, match="changed while you resolved"):
        await session.send(MergeResolved(draft, conflicts, (conflicts[0].resolution({0: "both"}),)))
    assert (repo / "notes.txt").read_text() == mine + "later\n"


async def test_correcting_a_task_does_not_approve_later_marks(session, repo):
    report = await ReviewState(session).read("a")
    await report.decide("approve")
    await report.set_dropped("notes.txt", {26})
    await session.send(UpdatePlan(1, (EditTask("a", paths=("notes.txt",)),)))

    with pytest.raises(Refusal, match="marked in Review after its approval"):
        await session.send(MergeTask("a"))
    await session.merge("a")
    assert (repo / "notes.txt").read_text() == TWO_HUNKS.replace("debug\n", "")


async def test_an_attempt_without_a_report_can_be_dismissed_unread(session):
    await session.submit("/review a")
    await session.submit("/reject a Again.")
    await session.send(CancelTask("a"))

    assert (await session.submit("/dismiss a")).text == "Task `a` is dismissed."
