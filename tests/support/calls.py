"""Having the scripted model make tool calls, and reading their results."""

from tests.support.script import Say
from tests.support.sessions import ask, watch
from tui_agent.domain.events.agent import ToolFinished


async def results_of(session, model, *replies, prompt="Go"):
    """Make the calls of these replies in one turn. The results come in the order of the calls."""
    calls = [each for reply in replies for each in reply.calls]
    finished = watch(session, ToolFinished)
    model.reply(Say(calls=calls), "Done.")
    await ask(session, prompt)
    results = {event.result.call_id: event.result for event in finished}
    return [results[each.id] for each in calls]
