"""Installs the dispatch and supervision of children, and the care of their workspaces."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from tui_agent.agent.hooks import TurnHooks
from tui_agent.config.sections.orchestration import ChildSettings
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.commands import plan as commands
from tui_agent.domain.commands.session import Prompt
from tui_agent.features.core.trust import FindTrustRequests
from tui_agent.features.orchestration.children.checkout_watch import CheckoutWatch
from tui_agent.features.orchestration.children.child_guards import ChildGuards
from tui_agent.features.orchestration.children.deleted_workspaces import DeletedWorkspaces
from tui_agent.features.orchestration.children.launcher import ChildLauncher
from tui_agent.features.orchestration.children.stalls import StallWatchdog
from tui_agent.features.orchestration.children.supervision import ReportSupervisor
from tui_agent.features.orchestration.children.workspaces import Workspaces
from tui_agent.features.orchestration.external.runner import ExternalAgents
from tui_agent.features.orchestration.plan.plan_tools import Dispatch
from tui_agent.features.orchestration.plan.roles import stall_seconds
from tui_agent.features.orchestration.plan.task_transitions import TaskTransitions
from tui_agent.features.orchestration.services import Services
from tui_agent.session.context import PromptFilter, SessionContext, Step
from tui_agent.tools.hooks import CallHooks


class ChildParts(NamedTuple):
    checkout_watch: CheckoutWatch
    workspace_notes: TurnHooks
    stalls: TurnHooks
    supervision: TurnHooks
    deleted_workspaces: CallHooks
    guards: CallHooks
    restart_for_prompt: PromptFilter
    find_worktrees: Step
    release_merged: Step
    resume: Step


def install(
    session: SessionContext, services: Services, trust_requests: FindTrustRequests
) -> ChildParts:
    journal, state, agents = session.journal, session.state, session.agents
    children, router = services.dispatcher, session.router
    external = ExternalAgents(session, trust_requests)
    agents.delegate_turns(external.turn)
    launcher = ChildLauncher(
        session.journal,
        session.agents,
        session.background,
        services.workspaces,
        services.failures,
        session.roles,
        session.runtime.settings[ChildSettings],
        external.admit,
    )

    async def restart_for(prompt: Prompt) -> Prompt:
        """A prompt starts a stopped child again, and is kept until its workspace is ready."""
        task = session.state.task_of(prompt.agent_id)
        if task is None or task.status not in ("failed", "cancelled", "pending", "dispatched"):
            return prompt
        await children.dispatch([task.id], "user")
        return replace(prompt, delivery="note")

    async def find_worktrees() -> None:
        stored = (agent.spec.workspace for agent in state.agents.values())
        session.runtime.project.keep_worktrees_place(state.session_id, stored)

    async def release_merged() -> None:
        for task in state.tasks:
            if task.status == "merged":
                await services.workspaces.release(task)

    agents.system_prompt.add(services.environments.describe, rank=90)
    session.gate.toolbox.add(Dispatch(session.journal, children))
    router.on(commands.DispatchTasks, lambda command: children.dispatch(command.task_ids, "user"))
    router.on(commands.CancelTask, lambda command: children.cancel(command.task_id, "user"))
    router.on(commands.PauseTask, lambda command: children.pause(command.task_id))
    router.on(commands.ResumeTask, lambda command: children.unpause(command.task_id))
    stall_limit = partial(stall_seconds, session.runtime)
    return ChildParts(
        checkout_watch=CheckoutWatch(journal, session.runtime.repository, session.policy),
        workspace_notes=_WorkspaceNotes(session, services.workspaces),
        stalls=StallWatchdog(journal, agents, session.background, services.failures, stall_limit),
        supervision=ReportSupervisor(TaskTransitions(journal), agents, services.failures),
        deleted_workspaces=DeletedWorkspaces(state, services.workspaces),
        guards=ChildGuards(state, session.policy),
        restart_for_prompt=restart_for,
        find_worktrees=find_worktrees,
        release_merged=release_merged,
        resume=launcher.resume,
    )


class _WorkspaceNotes(TurnHooks):
    """Tells a child what happened while its workspace was being prepared."""

    def __init__(self, session: SessionContext, workspaces: Workspaces) -> None:
        self._agents, self._notes = session.agents, workspaces.notes

    async def before_turn(self, agent: AgentState) -> None:
        for note in self._notes.pop(agent.spec.id, ()):
            await self._agents.tell(agent.spec.id, note, "note")
