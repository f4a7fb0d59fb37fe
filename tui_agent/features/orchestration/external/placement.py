"""What a child may change and see at this moment, for the sandbox of another agent.

Our own children are held to the same by `ChildGuards`, call by call.
"""

from pathlib import Path

from msgspec.structs import replace

from tui_agent.domain.access import Scope
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.state import SessionState
from tui_agent.features.orchestration.children.briefs import may_work
from tui_agent.tools.gate import scope_of


def current_scope(state: SessionState, child: AgentSpec) -> Scope:
    task = state.task_of(child.id)
    at_work = task and task.status == "running" and may_work(state.require_plan(), task)
    scope = scope_of(child)
    return scope if at_work and state.mode != "plan" else replace(scope, read_only=True)


def rival_workspaces(state: SessionState, child: AgentSpec) -> list[Path]:
    return [Path(rival.workspace) for rival in state.rivals_of(child.id)]
