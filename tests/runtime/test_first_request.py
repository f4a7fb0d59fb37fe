from tests.support.sessions import ask


async def test_the_prompt_and_every_built_in_tool_fit_in_16_kb(open_session, model):
    await ask(await open_session(model="openai/scripted"), "Hello")  # The wordiest protocol.

    assert model.requests[0].size < 16_000
