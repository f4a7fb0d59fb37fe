"""Driving a session, and waiting for it without sleeping."""

import asyncio

from tui_agent.domain.commands.session import AnswerItem, Prompt
from tui_agent.domain.inbox import Answer

PATIENCE = 60


async def until(session, condition):
    """Return `condition()` once it is true, checking it whenever the session publishes."""
    changed = asyncio.Event()
    unsubscribe = session.subscribe(lambda _: changed.set())
    try:
        async with asyncio.timeout(PATIENCE):
            while not (value := condition()):
                await changed.wait()
                changed.clear()
        return value
    finally:
        unsubscribe()


async def ask(session, text="Go"):
    """Send a prompt, wait until everything is idle, and return the root's last words."""
    await session.send(Prompt(text))
    async with asyncio.timeout(PATIENCE):
        await session.idle()
    return session.state.root.last_text


async def next_item(session, kind="permission"):
    items = session.state.inbox.values()
    return await until(session, lambda: next((item for item in items if item.kind == kind), None))


async def answer(session, choice, text="", kind="permission"):
    item = await next_item(session, kind)
    await session.send(AnswerItem(item.id, Answer(choice, text)))
    return item


def watch(session, kind):
    """A list that fills with the session's signals, or events, of this type."""
    seen = []

    def collect(update):
        if isinstance(happened := getattr(update, "event", update), kind):
            seen.append(happened)

    session.subscribe(collect)
    return seen
