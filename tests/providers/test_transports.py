"""The direct transport against the SDKs as its oracle, and the clouds that the SDKs sign in to.

Importing the SDKs is slow, so this is the only file that does.
"""

import base64
import json
import socket
import struct
import sys
import zlib

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.protocols import stream_messages
from tests.support.raw_server import Answer, RawServer, events, good_answer, outcome
from tests.support.script import Call, Say
from tui_agent.domain.errors import ConfigError

PROTOCOLS = ["anthropic", "openai", "openai-chat"]
RICH = Say("Héllo ✓", [Call("glob", {"pattern": "*"}, "c1")], thinking="Hm.", cached_tokens=3)
# These describe the client's library or the connection, and not the request.
INCIDENTAL = ("user-agent", "x-stainless", "x-client-request-id", "idempotency-key")


@pytest.fixture(autouse=True)
def only_loopback(home, monkeypatch):
    """No cloud's library may ask a metadata service, or reach any other host."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential")
    resolve, others = socket.getaddrinfo, []

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            others.append(host)
            raise socket.gaierror("The tests reach only loopback.")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not others


@pytest.fixture
def server():
    with RawServer() as running:
        yield running


async def on_both(server, protocol, address=None, **settings):
    """What the direct transport gave and sent, once the SDK has been seen to do the same."""
    results = []
    for transport in ("direct", "sdk"):
        server.requests.clear()
        own = {"protocol": protocol, "transport": transport} | settings
        got = await outcome(base_url=address or f"{server.url}/v1", **own)
        for sent in server.requests:
            sent.headers = {k: v for k, v in sent.headers.items() if not k.startswith(INCIDENTAL)}
        results.append((got, list(server.requests)))
    assert results[0] == results[1]
    return results[0]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_both_send_the_same_request_and_read_the_same_reply(server, protocol, monkeypatch):
    for sdk in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{sdk}_CUSTOM_HEADERS", "X-Gateway: from-env\nX-Team: from-env")
        monkeypatch.setenv(f"{sdk}_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "not-this-one")
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project")
    server.answer = good_answer(protocol, RICH)

    got, (sent,) = await on_both(server, protocol, headers={"X-TEAM": "own"})

    assert got.text == "Héllo ✓"
    assert got.reply.stop_reason == "tool_use"
    assert sent.headers["authorization"] == "Bearer dummy-key"
    assert (sent.headers["x-gateway"], sent.headers["x-team"]) == ("from-env", "own")

    _, (sent,) = await on_both(server, protocol, f"{server.url}/other/")
    assert not {"x-gateway", "openai-organization", "openai-project"} & set(sent.headers)


@pytest.mark.parametrize(
    ("protocol", "given", "path"),
    [
        ("anthropic", "", "/v1/messages"),
        ("anthropic", "/gate/v1/messages?a=b%20c", "/gate/v1/messages?a=b%20c"),
        ("openai", "/openai/?api-version=1", "/openai/responses?api-version=1"),
        ("openai-chat", "/v1/chat/completions", "/v1/chat/completions"),
        (
            "openai-chat",
            "/openai?api-version=1",
            "/openai/deployments/model/chat/completions?api-version=1",
        ),
        (
            "openai-chat",
            "/openai/deployments/d/chat/completions?api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
        ),
    ],
)
async def test_both_ask_the_same_address(server, protocol, given, path):
    server.answer = good_answer(protocol)

    _, (sent,) = await on_both(server, protocol, server.url + given)

    assert sent.path == path
    assert sent.headers.get("api-key") == ("dummy-key" if "api-version" in given else None)


ERROR = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
FAILURES = [
    (Answer(b'{"error": {"message": "Bad dummy-key"}}', 401), "auth"),
    (Answer(b'{"error": "Slow down"}', 429, {"retry-after": "7"}), "throttled"),
    (Answer(b"<html>Bad \xff gateway</html>", 502), "unavailable"),
    (Answer(b"", 404), "invalid"),
    (Answer(b"<html>", headers={"content-type": "text/html"}), "invalid"),
    (Answer(events([ERROR])), "unavailable"),
    (Answer(b"event: message_start\ndata: {broken\n\n"), "invalid"),
    (Answer(b"event: message_start\ndata: {"), "disconnected"),
    (Answer(b": wait\n\n", headers={"content-length": "99"}), "disconnected"),
]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_both_give_the_same_errors(server, protocol):
    for server.answer, kind in FAILURES:
        got, _ = await on_both(server, protocol)
        assert got.kind == kind, got
        assert "dummy-key" not in got.text

    server.__exit__()
    got, _ = await on_both(server, protocol)
    assert got.text.startswith(f"Cannot reach {server.url}")


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("status", [302, 307])
async def test_a_redirect_to_another_origin_is_named_and_not_followed(server, protocol, status):
    with RawServer() as other:
        server.answer = Answer(b"", status, {"location": f"{other.url}/v1?token=private"})

        got, _ = await on_both(server, protocol, headers={"x-api-key": "dummy-key"})

    assert not other.requests
    assert got.kind == "invalid"
    assert f" redirects to {other.url}, " in got.text
    assert "private" not in got.text


async def test_a_redirect_within_the_origin_is_followed(server):
    server.answer = Answer(b"", 307, {"location": "/moved"})
    server.answers_by_path["/moved"] = good_answer("anthropic")

    got, (_, moved) = await on_both(server, "anthropic")

    assert (got.text, moved.headers["authorization"]) == ("Hi.", "Bearer dummy-key")


@pytest.mark.parametrize(
    "answer",
    [
        Answer(b"x" * 493 + b"dummy-key, and more", 400),
        Answer(b"x" + b" " * 3993 + b"dummy-key", 400),
        Answer(b"Bad dummy-key.and-its-suffix", 400),
        Answer(b'event: message_start\ndata: "dummy-key \xff"\n\n'),
    ],
    ids=["at the cut", "after spaces", "inside a header", "unreadable"],
)
@pytest.mark.parametrize("transport", ["direct", "sdk"])
async def test_no_part_of_a_secret_is_left_in_an_error(server, answer, transport):
    server.answer, headers = answer, {"x-token": "dummy-key.and-its-suffix"}

    got = await outcome(
        base_url=server.url, protocol="anthropic", transport=transport, headers=headers
    )

    assert "***" in got.text
    assert "dummy" not in got.text
    assert "suffix" not in got.text


BAD_KEY = {"message": "Incorrect API key provided: dummy-key"}


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        ("openai", {"type": "error", **BAD_KEY}),
        ("openai", {"type": "response.failed", "response": {"error": BAD_KEY}}),
        ("openai", {"type": "response.incomplete", "response": {"error": BAD_KEY}}),
        ("openai-chat", {"choices": [{"error": BAD_KEY}]}),
    ],
)
async def test_an_error_inside_a_stream_names_the_server_and_hides_the_key(server, protocol, event):
    server.answer = Answer(events([event]))

    got, _ = await on_both(server, protocol)

    assert got.text.startswith(f"{server.url}/v1/ refused the key: Incorrect API key provided: ***")


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
async def test_both_read_every_spelling_of_events(server, protocol, line_end):
    body = good_answer(protocol, Say("a\u2028b\ud83d")).body
    body = b": keep-alive\n\nid: 1\n" + body.replace(b"data: {", b"data:{\ndata: ")
    server.answer = Answer(body.replace(b"\n", line_end))

    got, _ = await on_both(server, protocol)

    assert got.text == "a\u2028b\ud83d"
    assert got.pinged


def aws_frame(event):
    """One message of Amazon's binary event stream."""
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    fields = {b":event-type": b"chunk", b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in fields.items()
    )
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


async def test_bedrock_signs_with_the_aws_login_or_takes_a_key(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", server.url)
    frames = b"".join(map(aws_frame, stream_messages(Say("Hi."), 5)))
    server.answer = Answer(frames, headers={"content-type": "application/vnd.amazon.eventstream"})
    with pytest.raises(ConfigError, match="AWS_REGION"):
        await outcome("bedrock")

    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert "Cannot sign in to bedrock" in (await outcome("bedrock")).text

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMYID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    assert (await outcome("bedrock")).text == "Hi."
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "dummy-key")
    assert (await outcome("bedrock")).text == "Hi."

    signed, keyed = server.requests
    assert signed.path == "/model/model/invoke-with-response-stream"
    assert signed.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=DUMMYID/")
    assert keyed.headers["authorization"] == "Bearer dummy-key"

    with RawServer() as other:
        server.answer = Answer(b"", 307, {"location": other.url})
        assert f"redirects to {other.url}, " in (await outcome("bedrock")).text
    assert not other.requests


async def test_vertex_trades_a_service_account_for_a_token(server, monkeypatch, tmp_path):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    monkeypatch.setenv("ANTHROPIC_VERTEX_BASE_URL", f"{server.url}/v1")
    with pytest.raises(ConfigError, match="ANTHROPIC_VERTEX_PROJECT_ID"):
        await outcome("vertex")

    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "dummy")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    assert "Cannot sign in to vertex" in (await outcome("vertex")).text

    server.answer = good_answer("anthropic")
    with RawServer() as tokens:
        tokens.answer = Answer(b'{"access_token": "dummy-token", "expires_in": 3600}')
        account = {"type": "service_account", "client_email": "a@b.invalid", "project_id": "dummy"}
        account |= {"private_key": key.decode(), "token_uri": tokens.url}
        (tmp_path / "account.json").write_text(json.dumps(account))
        assert (await outcome("vertex")).text == "Hi."

    (sent,) = server.requests
    assert sent.path == (
        "/v1/projects/dummy/locations/global/publishers/anthropic/models/model:streamRawPredict"
    )
    assert sent.headers["authorization"] == "Bearer dummy-token"


@pytest.mark.parametrize(
    ("cloud", "variable", "protocol", "path"),
    [
        ("foundry", "ANTHROPIC_FOUNDRY_BASE_URL", "anthropic", "/v1/messages"),
        ("entra", "AZURE_OPENAI_ENDPOINT", "openai", "/openai/v1/responses"),
    ],
)
async def test_azure_takes_a_token_from_its_command_line(
    server, monkeypatch, tmp_path, cloud, variable, protocol, path
):
    monkeypatch.setenv(variable, server.url)
    monkeypatch.setenv("PATH", str(tmp_path))
    server.answer = good_answer(protocol)
    assert "az login" in (await outcome(cloud)).text

    token = json.dumps({"accessToken": "dummy-token", "expires_on": 2**32})
    (tmp_path / "az").write_text(f"#!/bin/sh\necho '{token}'")
    (tmp_path / "az").chmod(0o700)
    assert (await outcome(cloud)).text == "Hi."

    (sent,) = server.requests
    assert (sent.path, sent.headers["authorization"]) == (path, "Bearer dummy-token")


@pytest.mark.parametrize(
    ("cloud", "module", "extra"),
    [
        ("bedrock", "boto3", "bedrock"),
        ("vertex", "google.auth.transport.requests", "vertex"),
        ("foundry", "azure.identity", "azure"),
        ("entra", "azure.identity", "azure"),
    ],
)
async def test_a_missing_library_names_its_extra(server, monkeypatch, cloud, module, extra):
    monkeypatch.setitem(sys.modules, module, None)

    with pytest.raises(ConfigError, match=f"its `{extra}` extra"):
        await outcome(cloud=cloud, base_url=server.url, api_key_env="")
