"""Deciding on a report: by the root, or by the user, whose open report the root must leave."""

from collections.abc import Iterator

from tui_agent.agent.crew import told
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.landing import ReviewTask
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.plan import Plan
from tui_agent.domain.tasks import Task
from tui_agent.inbox.inbox import Inbox
from tui_agent.orchestration.dispatch import Dispatcher
from tui_agent.orchestration.news import for_the_user, user_did
from tui_agent.orchestration.taskbook import TaskBook
from tui_agent.orchestration.workspaces import Workspaces


class Reviews:
    def __init__(
        self, tasks: TaskBook, inbox: Inbox, dispatcher: Dispatcher, workspaces: Workspaces
    ) -> None:
        self.held: str | None = None
        self._tasks = tasks
        self._inbox = inbox
        self._dispatcher = dispatcher
        self._workspaces = workspaces

    def require_not_held(self, task_id: str) -> None:
        if task_id == self.held:
            raise Refusal(
                f"The user has the report of {task_id} open and will decide on it. "
                "End your turn; you will be told."
            )

    async def decide(self, review: ReviewTask, *, by_user: bool) -> Task:
        if not by_user:
            self.require_not_held(review.task_id)
        task = self._tasks.plan.task(review.task_id)
        if review.decision == "approve":
            return await self._approve(task, review, by_user)
        task = await (self._reject if review.decision == "reject" else self._dismiss)(
            task, review.feedback.strip(), by_user
        )
        await self._inbox.close(lambda item: item.topic == "task_merge" and item.task_id == task.id)
        return task

    async def _approve(self, task: Task, review: ReviewTask, by_user: bool) -> Task:
        if task.status == "merged" or task.report is None:
            raise Refusal(f"Task {task.id} is {task.status}: it has no report to approve.")
        # The root's approval never widens a selection that the user has made.
        tree = review.tree or ("" if by_user else task.approved_tree) or task.report.tree
        if review.tree:
            await self._workspaces.keep(task, tree)

        def announce(_: Plan, approved: Task) -> Iterator[Event]:
            yield for_the_user(approved)
            if by_user:
                news = f"The user approved task {task.id}. {review.feedback}".strip()
                listeners = (ROOT, task.agent_id) if review.feedback else (ROOT,)
                yield from (told(listener, news, "note") for listener in listeners)

        return await self._tasks.move(task, "approved", announce, approved_tree=tree, conflicts=())

    async def _reject(self, task: Task, feedback: str, by_user: bool) -> Task:
        if not feedback:
            raise Refusal("A rejection needs feedback that tells the child what to change.")
        news = f"The user sent task {task.id} back to its child: {feedback}"
        await self._tasks.move(
            task,
            "rejected",
            lambda *_: [told(ROOT, news, "note")] if by_user else [],
            feedback=(*task.feedback, feedback),
            note=f"The report was rejected with this feedback:\n{feedback}",
        )
        await self._dispatcher.dispatch([task.id])
        return self._tasks.plan.task(task.id)

    async def _dismiss(self, task: Task, reason: str, by_user: bool) -> Task:
        news = f"The user dismissed task {task.id}. {reason}".strip()
        dismissed = await self._tasks.move(
            task, "dismissed", lambda plan, _: user_did(plan, news) if by_user else (), note=reason
        )
        await self._workspaces.release(task)
        return dismissed
