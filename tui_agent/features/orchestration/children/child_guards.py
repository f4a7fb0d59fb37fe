"""Refusing a child's calls that write too early, touch the checkout or read a rival's work."""

import json
from pathlib import Path

from tui_agent.domain.access import ReadPath
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import ToolCall
from tui_agent.domain.state import SessionState
from tui_agent.features.orchestration.children.briefs import may_work, next_action_reminder
from tui_agent.files.relocation import relocate
from tui_agent.permissions.policy import Policy
from tui_agent.tools.contract import Action, Context
from tui_agent.tools.hooks import CallHooks

_HARMLESS = frozenset(
    {"read_file", "glob", "grep", "outline", "web_fetch", "web_search", "skill", "todo_write"}
    | {"board_read", "board_post", "candidate", "teammate"}
)
_BLIND = "Candidates work on their own, so a rival's work is closed to you."


class ChildGuards(CallHooks):
    def __init__(self, state: SessionState, policy: Policy) -> None:
        self._state, self._policy = state, policy

    async def before_call(self, call: ToolCall, context: Context) -> ToolCall:
        agent = context.agent
        if context.by_runtime:
            return call
        if agent.kind == "task" and call.name not in _HARMLESS:
            self._require_at_work(agent)
            if call.name == "bash" and not self._policy.sandboxed:
                self._require_own_paths(agent, str(call.input.get("command", "")))
        if rivals := self._rivals(agent):
            written = json.dumps(call.input)
            if call.name == "session_search" or any(rival.id in written for rival in rivals):
                raise Refusal(_BLIND)
        return call

    async def before_run(self, call: ToolCall, context: Context, action: Action) -> None:
        for rival in self._rivals(context.agent):
            theirs = Path(rival.workspace).resolve()
            for path in (n.path.resolve() for n in action.needs if isinstance(n, ReadPath)):
                if path.is_relative_to(theirs) or theirs.is_relative_to(path):
                    raise Refusal(_BLIND)

    def _require_at_work(self, agent: AgentSpec) -> None:
        task = self._state.task_of(agent.id)
        if task is None:
            raise Refusal("You have no task now, so you can only read and answer.")
        if task.status != "running":
            raise Refusal(
                f"This attempt is over: your task is {task.status}, so you can only read and "
                "answer. If the user wants a change, ask them to reject the report with feedback."
            )
        plan = self._state.require_plan()
        if not may_work(plan, task):
            owed = next_action_reminder(plan, task) or "End your turn; you will be woken."
            raise Refusal(f"You can only read for now. {owed}")

    def _require_own_paths(self, agent: AgentSpec, command: str) -> None:
        """Refuse a command that names the user's checkout, if no sandbox protects that."""
        if relocate(command, {self._state.root.spec.workspace: agent.workspace}) != command:
            raise Refusal(f"That names the user's checkout. Use your own copy: {agent.workspace}")

    def _rivals(self, agent: AgentSpec) -> list[AgentSpec]:
        return self._state.rivals_of(agent.parent_id if agent.kind == "subagent" else agent.id)
