"""Installs the plan's tools and commands, and the roles that its tasks name."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from tui_agent.agent.hooks import TurnHooks
from tui_agent.domain.access import Consent
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands import plan as commands
from tui_agent.domain.plan_edits import PlanEdit
from tui_agent.features.orchestration.plan.corrections import ReportRechecker
from tui_agent.features.orchestration.plan.follow_through import OpenTasksReminder
from tui_agent.features.orchestration.plan.guidance import guidance
from tui_agent.features.orchestration.plan.plan_tools import PlanCreate, PlanRead, PlanUpdate
from tui_agent.features.orchestration.plan.planning import Planner
from tui_agent.features.orchestration.plan.roles import all_roles, usable_roles
from tui_agent.features.orchestration.plan.turn_ending import TurnEnding
from tui_agent.features.orchestration.services import Services
from tui_agent.session.context import SessionContext
from tui_agent.tools.gate import scope_of


class PlanParts(NamedTuple):
    turn_ending: TurnHooks
    follow_through: TurnHooks | None  # Only when nobody is there to say "go on".


def install(session: SessionContext, services: Services) -> PlanParts:
    state = session.state
    session.roles |= all_roles(session.runtime)
    session.agents.system_prompt.add(partial(guidance, session.roles), rank=11)
    _add_plan_tools(session, services)

    async def list_roles(_: commands.ListRoles) -> list[commands.RoleInfo]:
        return usable_roles(session.runtime, session.roles, state.model)

    session.router.on(commands.ListRoles, list_roles)

    def allowed(tool: str) -> bool:
        scope = scope_of(state.root.spec)
        return session.policy.judge(tool, [Consent("")], scope, state.mode).verdict == "allow"

    attended = session.runtime.options.attended
    follow_through = None if attended else OpenTasksReminder(state, session.agents, allowed)
    return PlanParts(TurnEnding(state), follow_through)


def _add_plan_tools(session: SessionContext, services: Services) -> None:
    planner = Planner(session.journal, session.agents, session.roles)
    rechecks = ReportRechecker(session.journal, services.selection_checks.run)

    async def recheck(edits: Sequence[PlanEdit]) -> None:
        for found in await rechecks.run(edits):
            await session.agents.tell(ROOT, found, "note")

    async def update(command: commands.UpdatePlan) -> None:
        await planner.update(command.revision, command.edits, by_user=True)
        session.background.spawn(recheck(command.edits))

    session.gate.toolbox.add(
        PlanCreate(planner),
        PlanUpdate(planner, services.reviews, rechecks),
        PlanRead(session.state),
    )
    session.router.on(commands.UpdatePlan, update)
    session.router.on(commands.StartPlan, lambda command: planner.start_by_hand(command.task))
