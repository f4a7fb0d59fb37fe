"""The permission prompt: asks the user to allow a call when the rules leave it open."""

from collections.abc import Awaitable, Callable

from tui_agent.domain.access import Mode, RunCommand, WritePath
from tui_agent.domain.agents import ROOT
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.session import ModeChanged
from tui_agent.domain.inbox import UNATTENDED, WITHDRAWN, Answer, Choice, InboxItem
from tui_agent.domain.messages import ToolStatus
from tui_agent.domain.text import one_line
from tui_agent.permissions.policy import Decision, Policy
from tui_agent.store.journal import Journal
from tui_agent.tools.contract import Action, Context
from tui_agent.tools.inbox import Inbox
from tui_agent.tools.reply_edits import ReplyEdits, Request, combined

MAX_SHOWN = 200  # Rules that cannot be shown whole are not offered.
ALLOW = Choice("allow", "allow once", "y")
DENY = Choice("deny", "deny", "n", text_prompt="Tell the agent why (optional)")
ALL_EDITS = Choice("edits", "all edits this session", "1", changes_mode=True)
AUTO = Choice("auto", "auto mode: edits and sandboxed commands run unasked", "2", changes_mode=True)
AUTO_WITHOUT_SANDBOX = Choice(
    "auto", "auto mode: with no sandbox, commands still ask", "2", changes_mode=True
)
_DO_WITHOUT = "Do what you can without it, and say what is left."
_MODE_OF_CHOICE: dict[str, Mode] = {ALL_EDITS.id: "accept-edits", AUTO.id: "auto"}


class NotPermitted(Refusal):
    """A call that may not run. `advice` is for a model, and `cause` is the message without it."""

    def __init__(
        self,
        status: ToolStatus,
        message: str,
        missing_rules: tuple[str, ...] = (),
        advice: str = "",
    ) -> None:
        super().__init__(f"{message} {advice}" if advice else message)
        self.status, self.cause, self.missing_rules = status, message, missing_rules
        self.for_model = (advice,)


class Approver:
    def __init__(self, journal: Journal, policy: Policy, inbox: Inbox) -> None:
        self._journal = journal
        self._has_offered_modes = False
        self._policy = policy
        self._inbox = inbox
        self._rules_needed: dict[str, set[str]] = {}  # By the id of each open request.

    async def require(
        self,
        request: Request,
        context: Context,
        reply: ReplyEdits,
        later_edits: Callable[[], Awaitable[list[Request]]],
    ) -> None:
        """Return if the call may run. A question about it also covers its `later_edits`."""
        action, decision = request.action, request.decision
        if decision.verdict == "deny":
            raise NotPermitted(
                "denied", f"Denied: {decision.reason}.", advice="Do not work around this."
            )
        if earlier := reply.answer_to(request.call):
            _refuse_unless_allowed(earlier, decision)
        if decision.verdict == "allow" or reply.was_shown(request):
            return
        if self._journal.state.mode == "dont-ask":
            raise NotPermitted(
                "denied",
                f"Denied: {decision.reason}, and dont-ask mode denies what needs approval.",
                decision.always,
                advice=_DO_WITHOUT,
            )
        later = await later_edits() if self._inbox.attended else []
        answer = await self._ask(combined([request, *later]), context)
        reply.record(later, answer)
        _refuse_unless_allowed(answer, decision)
        if action.on_yes:
            await action.on_yes()

    async def _ask(self, request: Request, context: Context) -> Answer:
        call, action, decision = request.call, request.action, request.decision
        modes = self._mode_choices(context, action)
        rules = ", ".join(decision.always)
        always = [Choice("always", f"always: {one_line(rules, MAX_SHOWN)}", "A")]
        item = InboxItem(
            "permission",
            f"{context.agent.name} wants to {action.title or f'use {call.name}'}",
            action.preview,
            action.syntax,
            reason=decision.reason,
            choices=(ALLOW, *(always if 0 < len(rules) <= MAX_SHOWN else ()), DENY, *modes),
            agent_id=context.agent.id,
            task_id=action.task_id,
            topic=call.name,
            data={"action": action.title, "call_id": call.id},
        )
        if decision.always:
            self._rules_needed[item.id] = set(decision.always)
        try:
            answer = await self._inbox.ask(item)
        finally:
            self._rules_needed.pop(item.id, None)
        if answer.choice == "always":
            self._policy.remember(decision.always)
            await self._allow_waiting(set(decision.always))
        elif answer.choice in _MODE_OF_CHOICE:
            await self._journal.record(ModeChanged(_MODE_OF_CHOICE[answer.choice]))
        return answer

    async def _allow_waiting(self, rules: set[str]) -> None:
        """Allow the other open requests, if these rules are all that they lack."""
        covered = {item_id for item_id, needed in self._rules_needed.items() if needed <= rules}
        await self._inbox.close(lambda item: item.id in covered, Answer(ALLOW.id))

    def _mode_choices(self, context: Context, action: Action) -> list[Choice]:
        """The choices that allow the call and also change to a mode that asks less.

        The root's first request offers them, and so does each later one of a kind that they spare.
        """
        mode, sandboxed = self._journal.state.mode, self._policy.sandboxed
        if context.agent.id != ROOT or mode not in ("default", "accept-edits"):
            return []
        first, self._has_offered_modes = not self._has_offered_modes, True
        edits = any(isinstance(need, WritePath) for need in action.needs)
        runs = any(isinstance(need, RunCommand) for need in action.needs)
        choices = [ALL_EDITS] if mode == "default" and (first or edits) else []
        if first or edits or (runs and sandboxed):
            choices.append(AUTO if sandboxed else AUTO_WITHOUT_SANDBOX)
        return choices


def _refuse_unless_allowed(answer: Answer, decision: Decision) -> None:
    if answer.choice == UNATTENDED:
        raise NotPermitted(
            "unanswered",
            f"Not run: {decision.reason}, which needs the user's approval, and nobody is "
            "there to give it.",
            decision.always,
            advice=_DO_WITHOUT,
        )
    if answer.choice == WITHDRAWN:
        raise NotPermitted("denied", "Not run: the user has settled this another way.")
    if answer.choice not in (ALLOW.id, "always", *_MODE_OF_CHOICE):
        sequel = "They said: " if answer.text else "Ask before trying again."
        opening = f"The user declined this call. {sequel}"
        raise NotPermitted("denied", opening + answer.text).with_model_text(opening)
