"""The root's tools for making, reading and dispatching the plan."""

import json

from tui_agent.domain.access import Consent
from tui_agent.domain.base import Data, Json
from tui_agent.domain.events.session import ModeChanged
from tui_agent.domain.plan import Plan, listed, plan_json
from tui_agent.domain.plan_edits import EditTask, ReopenTask, StepDraft
from tui_agent.domain.state import SessionState
from tui_agent.domain.text import counted
from tui_agent.features.orchestration.children.dispatch import TaskDispatcher
from tui_agent.features.orchestration.plan.corrections import ReportRechecker
from tui_agent.features.orchestration.plan.notifications import describe_next_steps
from tui_agent.features.orchestration.plan.plan_ops import Op, edits_of, flatten_op
from tui_agent.features.orchestration.plan.planning import Planner
from tui_agent.features.orchestration.review.reviews import Reviews
from tui_agent.store.journal import Journal
from tui_agent.tools.arguments import NoArguments
from tui_agent.tools.contract import ROOT_ONLY, Action, Context, Output, SessionTool, Tool

_WHOLE_PLAN_LIMIT = 24_000
_OUTLINE = ("id", "status", "depends_on")


class CreateArguments(Data, frozen=True):
    title: str
    goal: str
    steps: tuple[StepDraft, ...]


class UpdateArguments(Data, frozen=True):
    revision: int
    ops: tuple[Op, ...]


class DispatchArguments(Data, frozen=True):
    task_ids: tuple[str, ...]
    setup: str = ""


class PlanCreate(SessionTool[CreateArguments]):
    name, arguments, audience = "plan_create", CreateArguments, ROOT_ONLY

    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    async def run(self, arguments: CreateArguments, context: Context) -> Output:
        plan = await self._planner.create(arguments.title, arguments.goal, arguments.steps)
        serial = len(plan.tasks) > 1 and len(plan.ready) == 1
        advice = " Only one task can start. Check whether others are independent of it." * serial
        return _revision_output(plan, advice)


class PlanUpdate(SessionTool[UpdateArguments]):
    name, arguments, audience = "plan_update", UpdateArguments, ROOT_ONLY

    def __init__(self, planner: Planner, reviews: Reviews, rechecks: ReportRechecker) -> None:
        self._planner, self._reviews, self._rechecks = planner, reviews, rechecks

    def parse(self, raw: Json) -> UpdateArguments:
        ops = raw.get("ops")
        flat = [each for op in ops for each in flatten_op(op)] if isinstance(ops, list) else ops
        return super().parse(raw | {"ops": flat})

    async def run(self, arguments: UpdateArguments, context: Context) -> Output:
        edits = edits_of(arguments.ops)
        for edit in edits:
            if isinstance(edit, ReopenTask | EditTask):
                self._reviews.require_not_held(edit.task_id)
        plan = await self._planner.update(arguments.revision, edits, by_user=False)
        findings = "".join(f"\n{found}" for found in await self._rechecks.run(edits))
        return _revision_output(plan, findings, has_remark=bool(findings))


class PlanRead(SessionTool[NoArguments]):
    name, arguments, audience, parallel = "plan_read", NoArguments, ROOT_ONLY, True

    def __init__(self, state: SessionState) -> None:
        self._state = state

    async def run(self, arguments: NoArguments, context: Context) -> Output:
        text = json.dumps(shown := plan_json(self._state.plan), ensure_ascii=False)
        if len(text) > _WHOLE_PLAN_LIMIT:
            for step in shown["steps"]:
                step["tasks"] = [{k: t[k] for k in _OUTLINE if t[k]} for t in step["tasks"]]
            text = json.dumps(shown, ensure_ascii=False, separators=(",", ":"))
        return Output(text, f"revision {shown['revision']}")


class Dispatch(Tool[DispatchArguments]):
    name, arguments, audience = "dispatch", DispatchArguments, ROOT_ONLY

    def __init__(self, journal: Journal, dispatcher: TaskDispatcher) -> None:
        self._journal = journal
        self._dispatcher = dispatcher

    async def prepare(self, arguments: DispatchArguments, context: Context) -> Action:
        state = self._journal.state
        starting = self._dispatcher.check(arguments.task_ids, "root")
        children = counted(len(starting), "child", "children")
        plan = state.require_plan()

        async def run() -> Output:
            await self._dispatcher.dispatch(arguments.task_ids, "root", arguments.setup.strip())
            message = f"Started {children}." if starting else "They are under way already."
            return Output(f"{message} News will wake you.", children)

        async def leave_plan_mode() -> None:
            if state.mode == "plan":
                await self._journal.record(ModeChanged("default"))

        if plan.accepted and state.mode != "plan":
            return Action(run)
        reason = "yes also leaves plan mode" if state.mode == "plan" else "it starts a new plan"
        return Action(
            run,
            (Consent(reason, in_plan_mode=True),),
            f"start {children} on this plan",
            plan.as_markdown(),
            "markdown",
            on_yes=leave_plan_mode,
        )


def _revision_output(plan: Plan, advice: str, *, has_remark: bool = False) -> Output:
    steps = "; ".join(f"{s.id}: {listed([t.id for t in s.tasks])}" for s in plan.steps)
    text = f"The plan is at revision {plan.revision} ({steps}). {describe_next_steps(plan)}{advice}"
    return Output(text, counted(len(plan.tasks), "task"), has_remark=has_remark)
