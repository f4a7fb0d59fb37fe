"""The model, tried with one small request."""

import asyncio

from tui_agent.cli.checks import Finding
from tui_agent.domain.messages import UserMessage
from tui_agent.providers.connecting import TRIAL_SECONDS
from tui_agent.providers.contract import Request
from tui_agent.runtime.host import Host


async def check(host: Host) -> list[Finding]:
    model = host.default_model
    request = Request(model, "Be brief.", [UserMessage("Say OK.")], max_output=16)
    try:
        await asyncio.wait_for(host.models.complete(request, lambda *_: None), TRIAL_SECONDS)
    except TimeoutError:
        return [Finding("model", "failed", f"{model} gave no answer in {TRIAL_SECONDS} seconds.")]
    return [Finding("model", "ok", f"{model} answers")]
