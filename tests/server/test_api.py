import asyncio
import stat

import pytest

from tests.support.plans import asked_for, held, reaches
from tests.support.reports import script_reports
from tests.support.script import Fail, Say, call
from tests.support.serving import served
from tests.support.sessions import ask, next_item, until
from tui_agent.cli.serving import invitation
from tui_agent.config.paths import servers_dir
from tui_agent.domain.errors import Refusal


async def test_a_conversation_can_be_had_read_searched_and_cleared(api, model):
    model.reply(call("read_file", path="app.py"), "It greets.", "You are welcome.")
    assert (await api.get("/status"))["session"] is None

    first = await api.post("/chat", query="What does it do?")
    second = await api.post("/chat", query="Thanks", session_id=first["sessionId"])

    assert (first["reply"], first["toolCalls"][0]["name"]) == ("It greets.", "read_file")
    assert (second["reply"], second["historySize"]) == ("You are welcome.", 6)
    roles = [message["role"] for message in (await api.get("/history"))["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user", "assistant"]
    for found in (await api.get("/sessions"), await api.get("/search", q="welcome")):
        assert [row["session_id"] for row in found] == [first["sessionId"]]
    assert (await api.post("/clear"))["sessionId"] != first["sessionId"]
    assert (await api.get("/history"))["messages"] == []
    planning = await api.post("/chat", query="/mode plan")
    assert "plan" in planning["reply"]
    await api.post("/chat", query="/effort low", session_id=planning["sessionId"])
    cleared = (await api.post("/clear"))["sessionId"]
    assert (await api.get("/status"))["session"]["mode"] == "plan"
    assert "low" in (await api.post("/chat", query="/effort", session_id=cleared))["reply"]


async def test_clearing_a_session_that_has_a_worktree_gives_another_worktree(api, repo):
    old = await api.runtime.new_session(worktree=True)

    cleared = await api.post("/clear", sessionId=old.id)

    assert api.runtime.open_sessions[cleared["sessionId"]].folder not in (repo, old.folder)


async def test_prompts_to_a_busy_session_wait_and_each_gets_its_own_reply(api, model):
    slow = held(Say("First."))
    model.reply(slow, *[lambda seen: f"Re {seen.news}"] * 2)
    session = await api.start()
    await asked_for(slow)

    posts = asyncio.gather(*(api.post("/chat", query=q, sessionId=session.id) for q in "ab"))
    await until(session, lambda: len(session.state.root.queue) == 2)
    slow.release.set()

    assert [answer["reply"] for answer in await posts] == ["Re a", "Re b"]


async def test_an_interrupt_gives_back_what_was_queued_and_a_failure_is_told(api, model):
    model.reply(slow := held(Say("Never.")), Fail(400, "no such luck"))
    session = await api.start()
    await asked_for(slow)
    waiting = asyncio.create_task(api.post("/chat", query="Next", sessionId=session.id))
    await until(session, lambda: session.state.root.queue)

    assert (await api.post("/interrupt"))["withdrawn"] == ["Next"]
    assert (await waiting)["outcome"] in ("withdrawn", "queued")
    failed = await api.post("/chat", query="Again", sessionId=session.id)
    assert failed["outcome"] == "failed" and "no such luck" in failed["detail"]


async def test_a_plan_is_approved_reviewed_and_merged(api, model, repo):
    script_reports(model, notes=[{"notes.md": "draft\n"}, {"notes.md": "final\n"}])
    session = await api.start()
    await next_item(session)
    (item,) = await api.get("/inbox")
    await api.post("/answer", itemId=item["id"], choice="allow")
    await reaches(session, "notes", "reported")

    assert "+draft" in (await api.get("/diff", taskId="notes"))["files"][0]["diff"]
    await api.post("/review", taskId="notes", decision="reject", feedback="Finish it")
    await reaches(session, "notes", "reported", attempt=2)
    unseen = await api.http.post("/merge", json={"taskId": "notes", "attempt": 1})
    assert unseen.status_code == 409

    (repo / "notes.md").write_text("mine\n")
    assert (await api.post("/merge", taskId="notes"))["conflicts"] == ["notes.md"]
    await api.post("/merge", taskId="notes", resolutions=[{"path": "notes.md", "use": "child"}])
    assert (repo / "notes.md").read_text() == "final\n"
    assert (await api.get("/plan"))["steps"][0]["tasks"][0]["status"] == "merged"
    await api.post("/unmerge", taskId="notes")
    assert (repo / "notes.md").read_text() == "mine\n"
    await api.post("/blackboard", message="Well done")
    assert (await api.get("/blackboard"))[-1]["author"] == "user"


async def test_the_guards_turn_away_strangers_and_bad_input(api, model):
    async def endless():
        for _ in range(20):
            yield b" " * 100_000

    query = {"json": {"query": "Go"}}
    for status, request in [
        (401, query | {"headers": {"authorization": ""}}),
        (401, query | {"headers": {"authorization": "Bearer wrong"}}),
        (403, query | {"headers": {"origin": "https://example.com"}}),
        (403, query | {"headers": {"origin": "http://127.0.0.1:1"}}),
        (403, query | {"headers": {"host": "127.0.0.1.example.com"}}),
        (413, {"json": {"query": "x" * 3_000_000}}),
        (413, {"content": endless()}),
        (400, {"content": b"{\xff"}),
        (400, {"content": b"[" * 100_000}),
        (400, {"json": {"query": 1}}),
        (400, {"json": {"query": " "}}),
        (400, {"json": {"query": "Go", "sesionId": "a"}}),
        (404, {"json": {"query": "Go", "sessionId": "nowhere"}}),
    ]:
        response = await api.http.post("/chat", **request)
        assert (response.status_code, list(response.json())) == (status, ["error"]), request
    assert not model.requests and not api.runtime.open_sessions


async def test_a_chosen_token_is_used_and_not_shown(open_runtime, monkeypatch):
    monkeypatch.setenv("TUI_AGENT_TOKEN", "chosen-token")

    async with served(await open_runtime()) as api:
        response = await api.http.get("/sessions", headers={"authorization": "Bearer chosen-token"})

    assert response.status_code == 200 and "chosen-token" not in invitation(api.address)


async def test_old_sessions_are_closed_unless_busy_and_open_again_on_demand(open_runtime, model):
    model.reply(slow := held(Say("Slow.")))
    async with served(await open_runtime(), most_open=1) as api:
        busy = await api.start()
        await asked_for(slow)
        old, new = [(await api.post("/chat", query=q))["sessionId"] for q in ("Old", "New")]
        assert [*api.runtime.open_sessions] == [busy.id, new]

        assert (await api.post("/chat", query="Again", sessionId=old))["historySize"] == 4
        assert [*api.runtime.open_sessions] == [busy.id, old]


async def test_the_openapi_document_describes_routes_that_answer(api):
    await api.post("/sessions")
    document = await api.get("/openapi.json")

    assert document["components"]["schemas"]["Query"]["required"] == ["query"]
    for path, operations in document["paths"].items():
        reading = operations.get("get")
        if reading and path != "/api/events":
            needed = {each["name"]: "x" for each in reading["parameters"] if each.get("required")}
            await api.get(path.removeprefix("/api"), **needed)


async def test_a_session_of_another_process_can_be_read_but_not_driven(api, open_session):
    elsewhere = await open_session()
    await ask(elsewhere, "Mine")

    assert (await api.get("/history", sessionId=elsewhere.id))["messages"][0]["text"] == "Mine"
    refused = await api.http.post("/chat", json={"query": "Go", "sessionId": elsewhere.id})
    assert refused.status_code == 409 and "in use" in refused.text


async def test_the_token_is_private_and_a_project_has_one_server(api, model, open_session):
    (note,) = servers_dir().iterdir()
    searching = call("grep", pattern="token", path=str(note.parents[1]))
    model.reply(call("read_file", path=str(note)), searching, call("bash", command=f"cat {note}"))

    await ask(await open_session(permission_mode="bypass"))

    assert stat.S_IMODE(note.stat().st_mode) == 0o600
    assert api.address.token in note.read_text()
    assert api.address.token not in "".join(model.requests[-1].results)
    with pytest.raises(Refusal, match="served already"):
        await served(api.runtime).__aenter__()
