import asyncio

import pytest

from tests.support.script import Call, Say, call
from tests.support.sessions import answer, ask, next_item, until, watch
from tui_agent.agent.hooks import TurnHooks
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.session import Interrupt, Prompt, SetModel
from tui_agent.domain.events.agent import InputQueued
from tui_agent.domain.signals import Delta, ToolOutput

PROTOCOLS = ["anthropic", "openai", "openai-chat"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_reads_edits_and_runs_with_permission(open_session, model, repo, protocol):
    model.reply(
        Say("Looking.", [Call("read_file", {"path": "app.py"}), Call("glob", {"pattern": "*.md"})]),
        call("edit_file", path="app.py", old_text="hello", new_text="hi"),
        call("bash", command="cp app.py copy.py"),
        "Changed.",
    )
    session = await open_session(model=f"{protocol}/scripted")
    await session.send(Prompt("Shorten the greeting"))

    assert "+    return 'hi'" in (await answer(session, "allow")).detail
    assert (await answer(session, "allow")).detail == "cp app.py copy.py"
    await session.idle()

    assert "'hi'" in (repo / "copy.py").read_text()
    assert "return 'hello'" in model.requests[1].results[0]
    assert model.requests[1].results[1] == "README.md"
    assert session.state.root.last_text == "Changed."


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_interrupt_during_the_first_of_two_calls_leaves_a_valid_history(
    open_session, model, repo, protocol
):
    slow, never = (Call("bash", {"command": c}) for c in ("echo begun; sleep 300", "touch never"))
    model.reply(Say(calls=[slow, never]), "Ready.")
    session = await open_session(model=f"{protocol}/scripted", permission_mode="bypass")
    output = watch(session, ToolOutput)
    await session.send(Prompt("Go"))
    await until(session, lambda: output)

    await session.send(Interrupt())

    assert await ask(session, "Something else") == "Ready."
    interrupted, skipped = model.requests[-1].results
    assert "Interrupted" in interrupted
    assert "Not run" in skipped
    assert not (repo / "never").exists()


async def test_interrupt_keeps_what_was_streamed_and_returns_what_was_queued(open_session, model):
    model.reply(Say("first half,second half", hold_after=2))
    session = await open_session()
    deltas = watch(session, Delta)
    await session.send(Prompt("Go"))
    await until(session, lambda: deltas)
    await session.send(Prompt("and then this", delivery="follow_up"))

    assert await session.send(Interrupt()) == ["and then this"]

    assert session.state.root.last_text == "first half,"
    assert not session.busy


async def test_interrupt_stops_a_turn_that_has_not_taken_its_first_step(open_session, model):
    model.reply("First.", "Second.")
    session = await open_session()
    await ask(session)
    context, stops = session._context, []
    # A fold runs just before the input wakes the agent, so this task is ahead of the turn's.
    context.journal.fold(
        lambda _: stops.append(asyncio.create_task(context.agents.interrupt(ROOT))), InputQueued
    )

    await ask(session)

    await asyncio.gather(*stops)
    assert (session.state.root.outcome, len(model.requests)) == ("interrupted", 1)


async def test_interrupt_between_two_turns_stops_the_second(open_session, model):
    ending = asyncio.Event()

    class SlowEnding(TurnHooks):
        async def after_turn(self, agent):
            if not ending.is_set():
                ending.set()
                await asyncio.Event().wait()

    model.reply(call("write_file", path="new.txt", content="x"), "First.", "Second.")
    session = await open_session()
    session._context.agents.hooks.append(SlowEnding())
    await session.send(Prompt("Go"))
    await next_item(session)
    await session.send(Prompt("afterwards", delivery="follow_up"))
    await answer(session, "allow")
    await ending.wait()

    assert await session.send(Interrupt()) == ["afterwards"]

    await session.idle()
    assert (session.state.root.outcome, len(model.requests)) == ("interrupted", 2)


async def test_interrupt_withdraws_the_open_request(open_session, model):
    model.reply(call("write_file", path="new.txt", content="x"))
    session = await open_session()
    await session.send(Prompt("Go"))
    await next_item(session)

    await session.send(Interrupt())

    assert not session.state.inbox


async def test_steering_joins_the_turn_and_a_follow_up_waits_for_its_end(open_session, model):
    model.reply(call("write_file", path="new.txt", content="x"), "First.", "Second.")
    session = await open_session()
    await session.send(Prompt("Go"))
    await next_item(session)
    await session.send(Prompt("afterwards", delivery="follow_up"))
    await session.send(Prompt("meanwhile"))
    await answer(session, "deny", "not that file")
    await session.idle()

    assert "not that file" in model.requests[1].news
    assert model.requests[1].news.endswith("meanwhile")
    assert model.requests[2].news == "afterwards"


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_thinking_is_replayed_only_to_the_model_that_made_it(open_session, model, protocol):
    model.reply(Say("One.", thinking="pondering"))
    session = await open_session(model=f"{protocol}/first")
    await ask(session)
    await ask(session)
    await session.send(SetModel(f"{protocol}/second"))
    await ask(session)

    assert "pondering" in str(model.requests[1].body)
    assert "pondering" not in str(model.requests[2].body)
    assert model.requests[2].body["model"] == "second"


async def test_a_bad_call_is_answered_with_what_was_wrong(open_session, model):
    broken = [Call("read_file", '{"path": "app'), Call("read_file", {}), Call("fly", {})]
    odd = Call("todo_write", {"todos": [{"content": "x", "status": "odd"}]})
    model.reply(Say(calls=[*broken, odd]))

    await ask(await open_session())

    not_json, incomplete, unknown, no_choice = model.requests[1].results
    assert "not valid JSON" in not_json
    assert "missing required field `path`" in incomplete
    assert "no tool named 'fly'" in unknown
    assert "one of: completed, in_progress, pending" in no_choice
