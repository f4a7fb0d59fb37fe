"""Sessions in which children have reported, and the root leaves the decisions to the user."""

from tests.support.plans import plan_and_dispatch, task, team, waiting_root, write_and_report
from tests.support.sessions import ask

NOTES = "".join(f"line {number}\n" for number in range(1, 31))
TWO_HUNKS = NOTES.replace("line 3\n", "line three\n").replace("line 25\n", "line 25\ndebug\n")


def _reporting(files, status):
    reply = write_and_report(files)
    reply.calls[-1].arguments["status"] = status
    return reply


def script_reports(model, verify="", status="done", **attempts):
    """Each keyword is a task: the files that its child writes, or a list for each attempt."""
    children = {
        name: [_reporting(f, status) for f in (each if isinstance(each, list) else [each])]
        for name, each in attempts.items()
    }
    opening = plan_and_dispatch(*(task(name, verify=verify) for name in attempts))
    model.script = team(waiting_root(opening), **children)


async def with_reports(session, model, **attempts):
    script_reports(model, **attempts)
    await ask(session)
    return session


def heard(model, opening):
    """All that the agent whose first message holds `opening` has been told."""
    return [seen for seen in model.requests if opening in seen.texts("user")[0]][-1].user_text
