"""What the hooks of one event have said, taken together."""

import json
from contextlib import suppress
from typing import Any

from msgspec import Struct, field

from tui_agent.config.lenient import as_table
from tui_agent.domain.base import Json
from tui_agent.domain.text import clip, encodable

MAX_CHARACTERS = 10_000
BLOCKING_STATUS = 2
_PLAIN_CONTEXT = ("SessionStart", "UserPromptSubmit")
_VERDICTS = {
    "deny": "deny",
    "block": "deny",
    "defer": "ask",
    "ask": "ask",
    "allow": "allow",
    "approve": "allow",
}


class HookResults(Struct):
    """The combined output of all the hooks that ran for one event.

    `context` is for the model and `messages` for the user. `stop` ends the turn.
    """

    event: str
    reasons: dict[str, list[str]] = field(default_factory=dict)
    context: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    updated_input: Json | None = None
    updated_output: Any = None
    stop: str = ""

    @property
    def verdict(self) -> str:
        return next((each for each in ("deny", "ask", "allow") if each in self.reasons), "")

    @property
    def reason(self) -> str:
        return "\n".join(self.reasons.get(self.verdict, ()))

    def decide(self, verdict: str, reason: Any) -> None:
        self.reasons.setdefault(verdict, []).append(_text(reason) or "It gave no reason.")

    def add_exit(self, status: int, stdout: str, stderr: str) -> None:
        if status == BLOCKING_STATUS:
            self.decide("deny", stderr)
            return
        with suppress(ValueError, RecursionError):
            if stdout.lstrip("\ufeff \t\r\n").startswith("{"):
                self.add_json(json.loads(stdout.lstrip("\ufeff")))
                return
        if status == 0 and self.event in _PLAIN_CONTEXT and stdout.strip():
            self.context.append(_text(stdout))

    def add_json(self, said: Any) -> None:
        said = as_table(said)
        specific = as_table(said.get("hookSpecificOutput"))
        request = as_table(specific.get("decision"))
        for word, reason in (
            (said.get("decision"), said.get("reason")),
            (specific.get("permissionDecision"), specific.get("permissionDecisionReason")),
            (request.get("behavior"), request.get("message")),
        ):
            if verdict := _VERDICTS.get(str(word).lower()):
                self.decide(verdict, reason)
        if said.get("continue") is False:
            self.stop = _text(said.get("stopReason")) or "It gave no reason."
        if isinstance(specific.get("updatedInput"), dict):
            self.updated_input = specific["updatedInput"]
        for key in ("updatedMCPToolOutput", "updatedToolOutput"):
            if specific.get(key) is not None:
                self.updated_output = specific[key]
        if "updatedInput" in request:  # Too late to apply, and the yes was for that input only.
            self.decide("ask", "It allows only a changed call.")
        self.context += filter(None, [_text(specific.get("additionalContext"))])
        self.messages += filter(None, [_text(said.get("systemMessage"))])


def _text(value: Any) -> str:
    return clip(encodable(str(value or "")).strip(), MAX_CHARACTERS)
