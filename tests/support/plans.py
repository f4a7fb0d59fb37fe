"""Scripts for runs with children."""

import asyncio
import re

from tests.support.script import Call, Say, by_opening, call, in_order
from tests.support.sessions import PATIENCE, until
from tui_agent.config.paths import Project
from tui_agent.domain.commands.review import FindDiff, ReadDraft, VerifyDraft


def task(task_id, **fields):
    goal = f"Carry out the goal of {task_id}"
    return {
        "id": task_id,
        "title": f"Write {task_id}",
        "goal": goal,
        "done_criteria": "It works",
    } | fields


def plan_and_dispatch(*tasks):
    """The root's reply that plans these tasks in one step, and starts those that can start."""
    step = {"title": "Build", "done_criteria": "All merged", "tasks": list(tasks)}
    ready = [each["id"] for each in tasks if not each.get("depends_on")]
    plan = {"title": "The feature", "goal": "Ship it", "steps": [step]}
    return Say(calls=[Call("plan_create", plan), Call("dispatch", {"task_ids": ready})])


def write_and_report(files, summary="Written."):
    """A child's reply that writes files and reports. It reads each first, as a careful one does."""
    calls = [Call("read_file", {"path": path}) for path in files]
    calls += [Call("write_file", {"path": path, "content": text}) for path, text in files.items()]
    return Say(calls=[*calls, Call("report", {"status": "done", "summary": summary})])


def done(summary="Done.", **more):
    return call("report", **{"status": "done", "summary": summary} | more)


def held(reply):
    """The same reply, which hangs until its `release` is set."""
    reply.hold_after = 0
    return reply


async def asked_for(reply):
    """Wait until the model has begun a reply that is `held`."""
    assert await asyncio.to_thread(reply.begun.wait, PATIENCE)


def requests_of(model, task_id):
    """The requests of a task's child, or with None those of the root."""
    if task_id is None:
        return [seen for seen in model.requests if "dispatch" in seen.tools]
    return [seen for seen in model.requests if f"Your task ({task_id})" in seen.texts("user")[0]]


def worktrees(repo):
    return sorted(Project.at(repo).worktrees.glob("*/*/"))


def waiting_root(opening):
    """A root that dispatches, and leaves every decision to the user."""
    return lambda seen: "Waiting." if seen.texts("assistant") else opening


def merging_root(opening):
    """A root that approves and merges each report, and dispatches what becomes ready."""

    def script(seen):
        if not seen.texts("assistant"):
            return opening
        calls = []
        for task_id in re.findall(r"Task (\S+) has reported", seen.news):
            calls.append(Call("task_review", {"task_id": task_id, "decision": "approve"}))
            calls.append(Call("task_merge", {"task_id": task_id}))
        if calls:
            return Say(calls=calls)
        if ready := re.findall(r"is merged\. Ready to dispatch: (.*)\.", seen.news):
            return call("dispatch", task_ids=ready[-1].split(", "))
        return "All merged." if "Every task is closed" in seen.news else "Waiting."

    return script


def team(root, **children):
    """One script for the root and its children. A child is a script, or a list of replies."""
    scripts = {
        f"Your task ({task_id})": script if callable(script) else in_order(*script)
        for task_id, script in children.items()
    }
    return by_opening(scripts | {"": root})


async def reaches(session, task_id, status, attempt=None):
    """Wait for a task to have this status, and return it."""

    def found():
        for each in session.state.plan.tasks if session.state.plan else ():
            if (each.id, each.status) == (task_id, status) and attempt in (None, each.attempt):
                return each
        return None

    return await until(session, found)


async def verify_report(session, task_id):
    """Do what `t` does in Review."""
    return await session.send(VerifyDraft(await session.send(ReadDraft(task_id))))


async def open_diff(state, argument):
    """Open in a `ReviewState` what `/diff ARGUMENT` names."""
    state.wanted = await state.session.send(FindDiff(argument))
    await state.refresh(hold=False)
    return state.current
