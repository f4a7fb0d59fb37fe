"""A run with a child in each state, for looking at the side panes."""

from tests.support.plans import (
    plan_and_dispatch,
    reaches,
    task,
    team,
    waiting_root,
    write_and_report,
)
from tests.support.script import Fail, Say, call


def held():
    """A reply that starts and does not end, until the test releases it or is over."""
    return Say("Let me see.", hold_after=2)


async def dispatched(ui, model, *later, **children):
    """Plan a task for each child, and `later` ones; the root then leaves all to the user."""
    opening = plan_and_dispatch(*map(task, children), *later)
    model.script = team(waiting_root(opening), **children)
    await ui.submit("Add the feature")
    await ui.until(lambda: ui.session.state.plan and ui.session.state.plan.accepted)


async def busy(ui, model):
    risk = call("board_post", kind="risk", message="@docs Row is now a dataclass, not a [tuple].")
    await dispatched(
        ui,
        model,
        task("docs", depends_on=["cli"]),
        cli=[write_and_report({"cli.py": "print(1)\n"})],
        writer=[risk, held()],
    )
    await reaches(ui.session, "cli", "reported")
    await ui.until(
        lambda: ui.session.state.board.posts and model.held and not ui.session.state.root.busy
    )


async def failing(ui, model):
    await dispatched(ui, model, parser=[Fail(401, "invalid api key")])
    await reaches(ui.session, "parser", "failed")
    await ui.idle()
