"""The reviewer model: what it is shown, and what becomes of its findings."""

import pytest

from tests.support.plans import open_diff
from tests.support.reports import NOTES, TWO_HUNKS, script_reports
from tests.support.repository import commit, write
from tests.support.script import Fail, by_opening, call, in_order
from tests.support.sessions import ask
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.patches import Entry, Patch
from tui_agent.features.critique.findings import read_findings
from tui_agent.git.hunks import text_patch
from tui_agent.runtime.review_state import ReviewState

ANSWER = "notes.txt:26: This is left from debugging.\nnotes.txt:3: Use digits."


@pytest.mark.parametrize(
    "written",
    [
        "src/my app.py:2: Wrong.\nTruly.",
        "1. **src/my app.py:2** — Wrong.\nTruly.",
        "- `src/my app.py:2-3`: Wrong.\nTruly.",
        "### /home/me/project/src/my app.py:2\nWrong.\nTruly.",
        "my app.py:99: Wrong.\nTruly.",
    ],
)
def test_a_finding_is_read_however_the_model_dresses_it(written):
    file = text_patch(None, Entry("src/my app.py", "100644", ""), b"", b"one\ntwo\n")
    findings, rest = read_findings(f"Two.\n{written}\nold.py:7: Stale.", Patch("", "", (file,)))
    assert [(f.place, f.text, f.quote) for f in findings] == [
        ("src/my app.py:2", "Wrong.\nTruly.", "> +two")
    ]
    assert rest == "Two.\nold.py:7: Stale."


async def test_only_the_findings_that_the_user_keeps_are_sent(open_session, configure, repo, model):
    configure('[permissions]\ndeny = ["Read(secret.txt)"]\n[critique]\nmodel = "opus"')
    commit(repo, {"notes.txt": NOTES})
    write(repo, {"notes.txt": TWO_HUNKS, "secret.txt": "password\n"})
    model.reply(call("write_file", path="notes.txt", content=""), ANSWER)
    session = await open_session(permission_mode="bypass")
    review = await open_diff(ReviewState(session), "working")

    await review.critique()
    assert model.requests[0].body["model"].startswith("claude-opus")
    assert "   26 +debug" in model.requests[0].user_text
    assert "password" not in model.requests[0].user_text
    assert "not shown the changes to secret.txt" in review.annotations.summary
    assert (repo / "notes.txt").read_text() == TWO_HUNKS
    debugging, digits = review.findings
    await review.judge_findings([digits], keep=False)
    await review.undo_mark()
    await review.judge_findings([debugging], keep=True)
    assert review.findings == (digits,)

    await review.send_comments()
    await session.idle()
    sent = model.requests[-1].user_text
    assert "notes.txt:26\n> +debug\nThis is left from debugging." in sent and "digits" not in sent


@pytest.mark.parametrize(("answer", "count"), [(ANSWER, 2), (Fail(400, "No such model"), 0)])
async def test_a_setting_has_each_report_read_before_it_is_announced(
    open_session, configure, repo, model, answer, count
):
    configure('[critique]\nreports = true\nmodel = "anthropic/careful"')
    commit(repo, {"notes.txt": NOTES})
    script_reports(model, a={"notes.txt": TWO_HUNKS})
    reviewer = in_order(call("grep", pattern="debug"), answer)
    model.script = by_opening({"Review this diff": reviewer, "": model.script})
    session, asked_when_called = await open_session(permission_mode="bypass"), []

    def reviews():
        return [seen for seen in model.requests if seen.body["model"] == "careful"]

    def note(update):
        if isinstance(getattr(update, "event", None), InboxItemOpened):
            asked_when_called.append(len(reviews()))

    session.subscribe(note)
    await ask(session)
    assert asked_when_called == [2] and "notes.txt" in reviews()[1].results[0]
    assert len((await open_diff(ReviewState(session), "a")).findings) == count

    model.reply(call("task_review", task_id="a", decision="approve"))
    await ask(session)
    assert session.state.plan.task("a").status == ("reported" if count else "approved")
