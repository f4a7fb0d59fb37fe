import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from tests.support.clock import SetClock, moment
from tests.support.script import Fail, call
from tests.support.sessions import PATIENCE, answer, ask, next_item
from tui_agent.cli.services.schedules import running
from tui_agent.domain.agents import ROOT, Input
from tui_agent.domain.commands.schedule import AddSchedule, RunDueSchedule
from tui_agent.domain.commands.session import Prompt, SetMode
from tui_agent.domain.commands.slash import RunSlashCommand
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.agent import InputQueued
from tui_agent.domain.events.schedule import ScheduleFired
from tui_agent.domain.messages import UserMessage
from tui_agent.domain.schedules import RUN_PREFIX, Allowance
from tui_agent.features.schedule.clock import Clock
from tui_agent.features.schedule.jobs import ScheduledJobs
from tui_agent.runtime.scheduling import run_scheduler as scheduler
from tui_agent.store.log import EventLog

DAILY = AddSchedule("0 9 * * *", "Check the build", "UTC")


async def listed(session):
    return await ScheduledJobs(session._context.runtime.log).listed()


@pytest.fixture
def clock():
    return SetClock("2030-01-01T08:00Z")


@pytest.fixture
def timed(open_runtime, clock):
    async def open_one(**options):
        runtime = await open_runtime(**options)
        runtime.shared.clock = clock
        return runtime

    return open_one


@asynccontextmanager
async def scheduling(*runtimes):
    news = asyncio.Queue()
    async with AsyncExitStack() as stack:
        for each in runtimes:
            await stack.enter_async_context(scheduler(each, lambda *told: news.put_nowait(told)))
        async with asyncio.timeout(PATIENCE):
            yield news


async def stored_job(runtime, wish=DAILY):
    session = await runtime.new_session()
    job = await session.send(wish)
    await runtime.close_session(session.id)
    return job


async def test_the_agent_schedules_with_consent_and_the_prompt_runs_once(timed, clock, model):
    model.reply(call("schedule", action="add", cron="+20m", prompt="Look at CI"), "Set.", "Green.")
    runtime = await timed()
    session = await runtime.new_session()
    async with scheduling(runtime) as news:
        await session.send(Prompt("Check CI later"))
        await next_item(session)
        assert not clock.naps
        assert (await answer(session, "allow")).detail == "Look at CI"
        await session.idle()
        await clock.napping()
        clock.set("2030-01-01T08:20Z")
        assert "started" in (await news.get())[1]
        await session.idle()

    assert model.requests[-1].news == "[Scheduled] Look at CI"
    assert await listed(session) == []


async def test_two_runtimes_fire_each_time_once_though_the_clock_goes_back(timed, clock, model):
    first, second = await timed(), await timed()
    async with scheduling(first, second) as news:
        await stored_job(await timed())
        for time in ("01T09:00", "01T08:59", "01T09:00", "02T09:01"):
            await clock.napping(2)
            clock.set(f"2030-01-{time}Z")
            await clock.napping(2)
            for session in (*first.open_sessions.values(), *second.open_sessions.values()):
                await session.idle()
        assert news.qsize() == 2

    assert len(model.requests) == 2
    await first.context.log.rebuild()
    (job,) = await listed(session)
    assert (job.runs, job.missed, job.next_at) == (2, 0, moment("2030-01-03T09:00Z"))


async def test_missed_runs_are_reported_once_and_can_be_made_up(timed, clock, model):
    runtime = await timed()
    await stored_job(runtime)
    clock.set("2030-01-03T12:00Z")
    async with scheduling(runtime) as news:
        session, text = await news.get()
        assert "missed 3 runs" in text
        await clock.napping()
        clock.set("2030-01-04T12:00Z")
        await news.get()

    (item,) = session.state.inbox.values()
    assert "missed 4 runs since Tue 2030-01-01 09:00 UTC" in item.title
    assert not model.requests
    await answer(session, "run", kind="notice")
    await session.idle()
    assert model.requests[0].news == "[Scheduled] Check the build"


async def test_a_run_gets_no_more_than_its_job_was_given(timed, clock, model, repo):
    model.reply(call("write_file", path="new.txt", content="x"), call("glob", pattern="*"))
    job = await stored_job(await timed(disallowed_tools=("glob",)))
    generous = await timed(permission_mode="bypass", allowed_tools=("Edit",))
    clock.set("2030-01-01T09:00Z")
    async with scheduling(generous) as news:
        session, _ = await news.get()
        await answer(session, "deny")
        await session.idle()

    assert (session.id, session.state.mode) == (job.session_id, "default")
    assert not (repo / "new.txt").exists()
    assert "Denied" in model.requests[-1].results[-1]


@pytest.mark.parametrize("chosen", [None, "plan"])
async def test_the_next_prompt_gets_back_what_a_run_took(timed, clock, model, repo, chosen):
    job = await stored_job(await timed(disallowed_tools=("glob",)))
    runtime = await timed(permission_mode="accept-edits", allowed_tools=("Bash(touch *)",))
    session = await runtime.resume(job.session_id)
    clock.set("2030-01-01T09:00Z")
    await session.send(RunDueSchedule(job.id))
    await session.idle()
    assert session.state.mode == "default"
    if chosen:
        await session.send(SetMode(chosen))

    model.reply(call("glob", pattern="*.md"), call("bash", command="touch new.txt"))
    await ask(session)

    assert session.state.mode == (chosen or "accept-edits")
    assert "README.md" in model.requests[-1].results[0]
    assert (repo / "new.txt").exists() == (not chosen)


async def test_a_served_job_has_the_rules_and_model_that_it_was_given(
    timed, clock, model, repo, cli
):
    model.reply(call("write_file", path="new.txt", content="x"))
    flags = ("--allowedTools", "Edit", "--model", "openai-chat/cheap", "--tz", "UTC")
    await asyncio.to_thread(cli, "schedule", "add", "0 9 1 1 *", "Write", *flags)
    runtime, said = await timed(), []
    clock.set("2100-01-01T09:00Z")
    async with running(runtime, said.append):
        await clock.napping()
        (session,) = runtime.open_sessions.values()
        await asyncio.wait_for(session.idle(), PATIENCE)

    assert (repo / "new.txt").exists()
    assert session.id in said[0]
    assert model.requests[0].body["model"] == "cheap"


async def test_a_run_waits_for_a_busy_session_and_survives_its_end(timed, clock, model):
    model.reply(call("write_file", path="new.txt", content="x"))
    runtime = await timed()
    session = await runtime.new_session()
    job = await session.send(DAILY)
    await session.send(Prompt("Go"))
    await next_item(session)
    clock.set("2030-01-01T09:00Z")
    assert "started" in await session.send(RunDueSchedule(job.id))
    clock.set("2030-01-02T09:00Z")
    assert "missed 1 run" in await session.send(RunDueSchedule(job.id))
    await runtime.close_session(session.id)

    later = await timed()
    async with scheduling(later):
        await clock.napping()
        await later.open_sessions[session.id].idle()

    assert model.requests[-1].user_text.count("[Scheduled]") == 1


async def test_a_run_that_is_cut_off_is_reported_once(timed, clock, model):
    model.reply(call("write_file", path="new.txt", content="x"))
    runtime = await timed(disallowed_tools=("glob",))
    session = await runtime.new_session()
    job = await session.send(AddSchedule("0 9 * * *", "Write", "UTC", once=True))
    clock.set("2030-01-01T09:00Z")
    await session.send(RunDueSchedule(job.id))
    await next_item(session)
    await runtime.close_session(session.id)

    async with scheduling(await timed()) as news:
        session, text = await news.get()

    (item,) = session.state.inbox.values()
    assert "was cut off" in text and "ended during the run" in item.reason
    assert len(model.requests) == 1
    assert await listed(session) == []
    model.reply(call("glob", pattern="*"))
    await ask(session)
    assert "Denied" in model.requests[-1].results[-1]


async def test_a_time_is_not_used_up_when_its_input_cannot_be_stored(timed, clock, monkeypatch):
    session = await (await timed()).new_session()
    job = await session.send(DAILY)
    clock.set("2030-01-01T09:00Z")
    append = EventLog.append

    async def fails_last(log, session_id, events, lease):
        return await append(log, session_id, [*events, object()], lease)

    with monkeypatch.context() as patched, pytest.raises(TypeError):
        patched.setattr(EventLog, "append", fails_last)
        await session.send(RunDueSchedule(job.id))

    assert await listed(session) == [job]
    assert not session.state.root.queue


async def test_slash_command(timed, model):
    session = await (await timed()).new_session()

    async def slash(line):
        return await session.send(RunSlashCommand(f"/schedule {line}"))

    assert "09:30 JST" in (await slash("add TZ=Asia/Tokyo 30 9 * * 1-5 Run the tests")).text
    assert "once" in (await slash("once '0 12 * * *' Say noon")).text
    assert "Run the tests" in (await slash("")).text
    await session.send(RunSlashCommand((await slash("remove")).options[0].line))
    assert [job.prompt for job in await listed(session)] == ["Run the tests"]
    for line, cause in {"add +0m x": "no delay", "add 9": "Write", "remove z": "no sch"}.items():
        with pytest.raises(Refusal, match=cause):
            await slash(line)

    await session.send(SetMode("plan"))
    model.reply(call("schedule", action="add", cron="@daily", prompt="x"))
    await ask(session)
    assert "Denied" in model.requests[-1].results[0]


def test_command_line_and_print_runs_no_job(cli, repo, model, monkeypatch):
    added = cli("schedule", "add", "* * * * *", "Tidy", "up", "--allowedTools", "Edit", "--json")
    assert added.json["allowance"] == {"mode": "default", "allowed": ["Edit"], "denied": []}
    monkeypatch.setattr(Clock, "now", lambda _: added.json["next_at"])

    assert cli("--print", "Hello", "--resume", added.json["session_id"]).status == 0
    assert len(model.requests) == 1
    assert cli("schedule", "list", "--json").json == [added.json]
    assert cli("schedule", "add", "soon", "x").status == 2
    assert cli("schedule", "remove", added.json["id"]).status == 0
    assert cli("schedule").out == "Nothing is scheduled.\n"
    assert not added.err
    assert "PROVIDER/ID" in cli("schedule", "add", "@daily", "x", "--model", "qwen3").err


async def test_a_session_resumed_with_a_run_queued_does_not_regain_bypass(timed, model):
    first = await timed(permission_mode="bypass")
    job = await stored_job(first)
    queued = Input(UserMessage("[Scheduled] Check"), "follow_up", f"{RUN_PREFIX}1")
    fired = ScheduleFired(job.id, queued.id, Allowance("plan", (), ()))
    await first.context.log.append(job.session_id, [fired, InputQueued(ROOT, queued)])

    session = await (await timed()).resume(job.session_id)
    await session.idle()
    assert session.state.mode == "plan"
    await ask(session)

    assert session.state.mode == "default"


async def test_a_failed_run_opens_one_item_that_can_run_it_again(timed, clock, model):
    model.reply(Fail(400, "First fault"), Fail(400, "Second fault"), "Green.")
    session = await (await timed()).new_session()
    job = await session.send(DAILY)
    for day in ("01", "02"):
        clock.set(f"2030-01-{day}T09:00Z")
        await session.send(RunDueSchedule(job.id))
        await session.idle()

    (item,) = session.state.inbox.values()
    assert item.title == f"A run of schedule {job.id} failed"
    assert "Second fault" in item.explanation
    await answer(session, "run", kind="notice")
    await session.idle()
    assert (session.state.root.last_text, session.state.inbox) == ("Green.", {})
