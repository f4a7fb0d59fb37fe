"""`/btw`, a question about the conversation that leaves its history alone."""

from functools import partial

from tui_agent.agent.history import repair_history
from tui_agent.config.resources import prompt
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.slash import SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import AssistantMessage, ToolResult, UserMessage
from tui_agent.domain.text import encodable
from tui_agent.features.core.side_requests import side_request
from tui_agent.providers.contract import Request
from tui_agent.session.context import SessionContext

_LONGEST_SECONDS = 300


def add_side_question(session: SessionContext) -> None:
    summary = "Ask a question that stays out of the conversation"
    session.slash.add("btw", summary, partial(_answer, session), "QUESTION")


async def _answer(session: SessionContext, question: str) -> SlashReply:
    if not question:
        raise Refusal("Write the question after it, as in /btw which file has the parser?")
    answer = await session.agents.interruptible(ROOT, _ask(session, _request(session, question)))
    return SlashReply(answer or "The question was interrupted.")


def _request(session: SessionContext, question: str) -> Request:
    """It begins as the root's own requests do, tools included, so that their cache serves it."""
    state, root = session.state, session.state.root
    running = [ToolResult(call_id, "It has not finished yet.") for call_id in root.open_calls]
    asked = UserMessage(prompt(__name__, "side_question", question=encodable(question)))
    return Request(
        session.agents.context.model_of(root),
        root.system,
        repair_history([*root.history, *running, asked]),
        [tool.spec for tool in session.gate.toolbox.offered_to(root.spec)],
        effort=state.effort,
        cache_key=f"{state.session_id}-{ROOT}",
    )


async def _ask(session: SessionContext, request: Request) -> str:
    try:
        reply = await side_request(session, request, _LONGEST_SECONDS)
    except TimeoutError:
        raise Refusal(f"The model did not answer within {_LONGEST_SECONDS} seconds.") from None
    if answer := AssistantMessage(reply.parts).text.strip():
        cut_off = reply.stop_reason == "max_tokens"
        return answer + "\n\nThe answer was cut off at the output limit." * cut_off
    raise Refusal("The model gave no answer without its tools. Ask it as an ordinary prompt.")
