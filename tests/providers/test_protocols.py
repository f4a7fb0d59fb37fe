import json

import pytest

from tests.support.script import Call, Fail, Say, call
from tests.support.sessions import ask
from tui_agent.domain.messages import AssistantMessage, Media, ToolCall, ToolResult, UserMessage
from tui_agent.providers.contract import Request
from tui_agent.providers.endpoints import FORMATS

each_protocol = pytest.mark.parametrize("protocol", ["anthropic", "openai", "openai-chat"])


@each_protocol
async def test_cached_tokens_are_counted_apart_and_priced_as_configured(
    open_session, model, configure, protocol
):
    prices = "input_price = 2\noutput_price = 10\ncache_read_price = 0.5"
    configure(f'[models."{protocol}/scripted"]\n{prices}')
    model.reply(Say("Hi.", input_tokens=1000, cached_tokens=800))
    session = await open_session(model=f"{protocol}/scripted")

    await ask(session)

    usage = session.state.usage
    assert (usage.input, usage.cache_read, usage.output, usage.cache_rate) == (200, 800, 10, 0.8)
    assert usage.cost == pytest.approx((200 * 2 + 800 * 0.5 + 10 * 10) / 1e6)


async def test_a_listed_model_has_a_cost_and_an_unlisted_one_has_none(open_session):
    listed, unlisted = await open_session(model="openai-chat/gpt-4o"), await open_session()

    await ask(listed)
    await ask(unlisted)

    assert listed.state.usage.cost > 0
    assert unlisted.state.usage.cost is None


async def test_cache_marks_cover_the_system_prompt_and_the_last_two_requests(open_session, model):
    model.reply(*(call("glob", pattern="*") for _ in range(3)))

    await ask(await open_session(model="anthropic/scripted"))

    body = model.requests[-1].body
    marked = [n for n, turn in enumerate(body["messages"]) if "cache_control" in str(turn)]
    assert marked == [4, 6]
    assert "cache_control" in body["system"][-1]


async def test_an_agents_requests_share_a_cache_key(open_session, model):
    model.reply(call("glob", pattern="*"))

    await ask(await open_session(model="openai/scripted"))

    assert len({seen.body["prompt_cache_key"] for seen in model.requests}) == 1


@each_protocol
async def test_parallel_calls_are_answered_in_order_even_if_they_share_an_id(
    open_session, model, protocol
):
    first, second = ({"path": name} for name in ("app.py", "README.md"))
    calls = [Call("read_file", first, "same"), Call("read_file", second, "same")]
    model.reply(Say(calls=calls))

    await ask(await open_session(model=f"{protocol}/scripted"))

    code, readme = model.requests[1].results
    assert "def greet" in code
    assert "# Project" in readme


@each_protocol
async def test_a_configured_provider_gets_its_own_key_and_none_of_anothers_headers(
    open_session, model, configure, monkeypatch, protocol
):
    for sdk in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{sdk}_API_KEY", "for-the-hosted-service")
        monkeypatch.setenv(f"{sdk}_CUSTOM_HEADERS", "X-Gateway-Token: private")
        monkeypatch.delenv(f"{sdk}_BASE_URL")
    monkeypatch.setenv("OPENAI_ORG_ID", "private")
    monkeypatch.setenv("MINE_KEY", "dummy-key")
    provider = f'base_url = "{model.url}/v1/"\nprotocol = "{protocol}"\napi_key_env = "MINE_KEY"'
    configure(f"[providers.mine]\n{provider}")

    assert await ask(await open_session(model="mine/org/name:7b")) == "Done."

    (seen,) = model.requests
    assert (seen.protocol, seen.body["model"]) == (protocol, "org/name:7b")
    assert "private" not in str(seen.headers)


@each_protocol
def test_a_tools_image_reaches_the_model(protocol):
    messages = [
        UserMessage("Look"),
        AssistantMessage((ToolCall("c", "read_file", {}),)),
        ToolResult("c", "An image.", media=(Media("image/png", "UElYRUxT"),)),
    ]

    assert "UElYRUxT" in json.dumps(FORMATS[protocol].encode(Request("p/m", "Be.", messages)))


async def test_an_address_that_is_no_model_api_fails_at_once(open_session, model):
    model.reply(Fail(200, "a JSON document, and no stream"))
    session = await open_session()

    await ask(session)

    assert "Check the provider's address" in session.state.root.outcome_detail
    assert len(model.requests) == 1
