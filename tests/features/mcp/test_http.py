import asyncio
import urllib.request

import pytest

from tests.support.calls import results_of
from tests.support.mcp import GuardedServer, slash
from tests.support.raw_server import Answer, RawServer
from tests.support.script import call
from tests.support.sessions import until


@pytest.fixture
def guarded():
    with GuardedServer() as server:
        yield server


def with_key(server):
    return {"web": {"url": server.url, "headers": {"Authorization": "Bearer ${DEMO_TOKEN}"}}}


async def state_of(session):
    return (await slash(session, "/mcp")).options[0].detail


async def test_a_header_variable_is_expanded_or_named_and_never_kept(
    connect, guarded, model, monkeypatch, home
):
    guarded.valid.add("very-secret")
    session = await connect(with_key(guarded))
    assert "DEMO_TOKEN is not set" in await state_of(session)
    assert not guarded.presented

    monkeypatch.setenv("DEMO_TOKEN", "wrong-secret")
    assert "401 Unauthorized" in (await slash(session, "/mcp reconnect web")).text

    monkeypatch.setenv("DEMO_TOKEN", "very-secret")
    await slash(session, "/mcp reconnect web")
    (result,) = await results_of(session, model, call("mcp__web__echo"))
    assert result.status == "ok"
    files = [path for path in home.rglob("*") if path.is_file()]
    assert not [path for path in files if b"-secret" in path.read_bytes()]


@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_a_redirect_to_another_origin_is_named_and_not_followed(connect, transport):
    with RawServer() as server, RawServer() as other:
        server.answer = Answer(b"", 307, {"location": f"{other.url}/mcp"})
        entry = {"type": transport, "url": server.url, "headers": {"X-Api-Key": "dummy-key"}}
        session = await connect({"web": entry})

        said = (await slash(session, "/mcp reconnect web")).text

    assert server.requests
    assert not other.requests
    assert other.url in said


async def test_a_restarted_server_is_rejoined_and_a_dead_one_fails_only_the_call(
    connect, model, monkeypatch
):
    monkeypatch.setenv("DEMO_TOKEN", "key")
    with GuardedServer() as guarded:
        guarded.valid.add("key")
        session = await connect(with_key(guarded))
        guarded.session = "second"
        (rejoined,) = await results_of(session, model, call("mcp__web__echo"))
    (lost,) = await results_of(session, model, call("mcp__web__echo"))

    assert (rejoined.status, lost.status) == ("ok", "error")
    assert session.state.root.outcome == "done"
    assert session.mcp_servers == {"web": "failed"}


@pytest.mark.parametrize(
    ("client_id", "secret"), [("", None), ("given", None), ("given", "s3cret")]
)
async def test_a_login_is_kept_refreshed_and_forgotten(
    connect, guarded, model, home, monkeypatch, client_id, secret
):
    guarded.client_secret = secret
    monkeypatch.setenv("WEB_SECRET", secret or "")
    oauth = {"clientId": client_id} | ({"clientSecret": "${WEB_SECRET}"} if secret else {})
    session = await connect({"web": {"url": guarded.url, "oauth": oauth}})
    assert "/mcp login web" in await state_of(session)

    link = (await slash(session, "/mcp login web")).text.split()[-1]
    await asyncio.to_thread(lambda: urllib.request.urlopen(link).close())
    await until(session, lambda: session.mcp_servers == {"web": "connected"})
    assert guarded.authorization["client_id"] == (client_id or "registered")

    guarded.valid.clear()
    later = await connect()
    tokens = home / ".tui-agent" / "oauth.sqlite3"
    used, peeked = await results_of(
        later, model, call("mcp__web__echo"), call("read_file", path=str(tokens))
    )
    assert (used.status, peeked.status) == ("ok", "denied")
    assert guarded.grants == ["authorization_code", "refresh_token"]
    assert tokens.stat().st_mode & 0o077 == 0

    assert "needs-auth" in (await slash(later, "/mcp logout web")).text
