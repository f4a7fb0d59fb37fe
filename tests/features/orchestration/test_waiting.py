"""A blocked child waits for an answer, and goes on if none comes."""

import pytest

from tests.support.plans import done, plan_and_dispatch, reaches, requests_of, task, team
from tests.support.script import call, in_order
from tests.support.sessions import ask, until
from tui_agent.domain.commands.plan import PauseTask, PostToBoard, ResumeTask
from tui_agent.domain.commands.session import Prompt
from tui_agent.runtime.runtime import Runtime
from tui_agent.session.options import Options


def blocker(**more):
    return call("board_post", message="Tabs or spaces?", kind="blocker", **more)


async def waiting(session):
    await until(session, lambda: any(each.waiting for each in session.state.tasks))
    await session.idle()


async def test_the_roots_answer_wakes_it_and_each_side_spends_one_request(start, model):
    reply = call("board_post", message="Tabs.", reply_to=1)
    session = await start(
        task("one"), root=lambda opening: in_order(opening, reply), one=[blocker(wait=True), done()]
    )
    await session.idle()

    assert "Tabs or spaces?" in requests_of(model, None)[1].news
    assert "Tabs." in requests_of(model, "one")[1].news
    assert (len(requests_of(model, None)), len(requests_of(model, "one"))) == (3, 2)
    assert session.state.plan.task("one").status == "reported"


@pytest.mark.parametrize("way", ["post", "prompt", "post during a pause"])
async def test_it_waits_unreminded_until_the_user_answers(start, model, way):
    session = await start(task("one"), one=[blocker(), "I wait.", done()])
    await waiting(session)
    plan = session.state.plan
    assert plan.activity(plan.task("one")) == "awaits an answer"
    assert len(requests_of(model, "one")) == 2

    if "pause" in way:
        await session.send(PauseTask("one"))
    if way == "prompt":
        await session.send(Prompt("Tabs.", agent_id=plan.task("one").agent_id))
    else:
        await session.send(PostToBoard("Tabs.", reply_to=1))
    if "pause" in way:
        await session.send(ResumeTask("one"))

    await reaches(session, "one", "reported")
    assert "Tabs." in requests_of(model, "one")[2].news


async def test_the_wait_lasts_through_a_restart(model, repo):
    model.script = team(in_order(plan_and_dispatch(task("one"))), one=[blocker(wait=True), done()])
    options = Options(attended=True, permission_mode="bypass", sandbox="off")
    async with Runtime(options) as runtime:
        session = await runtime.new_session()
        await ask(session)
    async with Runtime(options) as runtime:
        session = await runtime.resume(session.id)
        await session.idle()
        assert session.state.plan.task("one").waiting
        assert len(requests_of(model, "one")) == 1

        await session.send(PostToBoard("Tabs.", reply_to=1))
        await reaches(session, "one", "reported")


async def test_with_no_user_it_goes_on_once_nobody_is_left_to_answer(open_session, model):
    children = {name: [blocker(wait=True), done()] for name in ("one", "two")}
    model.script = team(in_order(plan_and_dispatch(task("one"), task("two"))), **children)
    session = await open_session(attended=False, allowed_tools=("dispatch",), sandbox="off")

    await ask(session)

    assert [each.status for each in session.state.tasks] == ["reported", "reported"]
    assert "Nobody has answered your post" in requests_of(model, "one")[1].news


async def test_it_goes_on_at_the_time_limit_of_its_role_in_any_letter_case(start, model, configure):
    configure("[roles.implementer]\nstall_seconds = 2\n")
    session = await start(task("one", role="Implementer"), one=[blocker(wait=True), done()])

    await reaches(session, "one", "reported")

    assert "Nobody has answered your post #1" in requests_of(model, "one")[1].news
