"""The plan, its children, their reports and the blackboard."""

from tui_agent.domain.agents import ROOT, Role
from tui_agent.domain.board import USER
from tui_agent.domain.commands.landing import HoldReport, ReviewTask
from tui_agent.domain.commands.plan import (
    CancelTask,
    DispatchTasks,
    MarkBoardRead,
    PostToBoard,
    UpdatePlan,
)
from tui_agent.domain.inbox import Answer, InboxItem
from tui_agent.orchestration.blackboard import Blackboard
from tui_agent.orchestration.board_tools import BoardPost, BoardRead
from tui_agent.orchestration.dispatch import Dispatcher
from tui_agent.orchestration.guidance import guidance
from tui_agent.orchestration.news import RETRY
from tui_agent.orchestration.plan_tools import Dispatch, PlanCreate, PlanRead, PlanUpdate
from tui_agent.orchestration.planning import Planner
from tui_agent.orchestration.reports import Reports
from tui_agent.orchestration.reviews import Reviews
from tui_agent.orchestration.supervision import Supervision
from tui_agent.orchestration.task_tools import InboxTool, ReportTool, TaskMerge, TaskReview
from tui_agent.orchestration.taskbook import TOPIC, TaskBook
from tui_agent.runtime.features.landing import merges, verifier, workspaces
from tui_agent.runtime.wiring import Wiring


def install(wiring: Wiring) -> None:
    wiring.roles.setdefault("general", Role())
    wiring.crew.system_prompt.add(guidance, rank=10)
    _install_plan(wiring)
    _install_reviews(wiring)
    _install_board(wiring)


def dispatcher(wiring: Wiring) -> Dispatcher:
    return Dispatcher(
        wiring.journal, wiring.crew, wiring.work, wiring.service(workspaces), wiring.roles
    )


def _install_plan(wiring: Wiring) -> None:
    planner, children = Planner(wiring.journal, wiring.roles), wiring.service(dispatcher)

    async def update(command: UpdatePlan) -> None:
        plan = await planner.update(command.revision, command.edits)
        news = f"The user edited the plan, which is now at revision {plan.revision}."
        await wiring.crew.tell(ROOT, news, "note")

    async def dispatch(command: DispatchTasks) -> None:
        await children.dispatch(command.task_ids)
        await wiring.crew.tell(ROOT, f"The user dispatched {', '.join(command.task_ids)}.", "note")

    wiring.gate.toolbox.add(
        PlanCreate(planner),
        PlanUpdate(planner),
        PlanRead(TaskBook(wiring.journal)),
        Dispatch(wiring.journal, children),
    )
    wiring.router.on(UpdatePlan, update)
    wiring.router.on(DispatchTasks, dispatch)
    wiring.router.on(CancelTask, lambda command: children.cancel(command.task_id))
    wiring.crew.hooks.append(Supervision(wiring.state, wiring.crew, children))
    wiring.on_open.append(children.resume)


def _install_reviews(wiring: Wiring) -> None:
    tasks, repository = TaskBook(wiring.journal), wiring.host.repository
    reviews = Reviews(tasks, wiring.inbox, wiring.service(dispatcher), wiring.service(workspaces))

    async def hold(command: HoldReport) -> None:
        reviews.held = command.task_id

    async def answer_failure(item: InboxItem, answer: Answer) -> None:
        if answer.choice == RETRY.id:
            await wiring.router.send(DispatchTasks((item.task_id,)))
        else:
            await wiring.router.send(ReviewTask(item.task_id, "dismiss"))

    wiring.gate.toolbox.add(
        ReportTool(
            Reports(tasks, repository, wiring.service(workspaces), wiring.service(verifier))
        ),
        TaskReview(reviews),
        TaskMerge(tasks, repository, reviews, wiring.service(merges)),
        InboxTool(wiring.state, repository),
    )
    wiring.router.on(ReviewTask, lambda command: reviews.decide(command, by_user=True))
    wiring.router.on(HoldReport, hold)
    wiring.inbox.on_answer(TOPIC, answer_failure)


def _install_board(wiring: Wiring) -> None:
    board = Blackboard(wiring.journal)

    async def mark_read(_: MarkBoardRead) -> None:
        await board.read(USER)

    wiring.gate.toolbox.add(BoardPost(board), BoardRead(board))
    wiring.router.on(PostToBoard, lambda c: board.post(USER, c.kind, c.message, c.reply_to))
    wiring.router.on(MarkBoardRead, mark_read)
