"""Asking in an editor whether to trust the folder."""

from acp import schema

from tui_agent.acp.outbox import Outbox
from tui_agent.acp.tool_calls import text_content
from tui_agent.config.trust import TRUST_WARNING, Trust
from tui_agent.domain.base import new_id
from tui_agent.domain.text import fenced
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.workspace import trust_requests

_OPTIONS = [
    schema.PermissionOption(option_id="trust", name="trust", kind="allow_always"),
    schema.PermissionOption(option_id="later", name="not now", kind="reject_once"),
    schema.PermissionOption(option_id="never", name="do not trust", kind="reject_always"),
]


async def ask_for_trust(runtime: Runtime, outbox: Outbox) -> bool:
    """Returns whether an answer was stored. It takes effect when the runtime is reloaded."""
    trust, requests = Trust(runtime.project), await trust_requests(runtime)
    card, title = new_id(), f"Trust {runtime.project.root.name}?"
    content = text_content(f"{TRUST_WARNING}\n\n{fenced(trust.describe(requests))}")
    outbox.put(schema.ToolCallStart(tool_call_id=card, title=title, status="pending"))
    taken = None
    try:
        question = schema.ToolCallUpdate(tool_call_id=card, title=title, content=[content])
        taken = await outbox.ask(question, _OPTIONS)
    finally:
        outbox.put(
            schema.ToolCallProgress(
                tool_call_id=card, status="completed" if taken == "trust" else "failed"
            )
        )
    if taken in ("trust", "never"):
        trust.answer(requests, trusted=taken == "trust")
    return taken in ("trust", "never")
