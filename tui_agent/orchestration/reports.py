"""Taking in a child's report. Reviewers see what the runtime found, not what the child claims."""

from collections.abc import Iterator

from tui_agent.agent.crew import told
from tui_agent.config.resources import prompt
from tui_agent.domain.agents import ROOT, AgentSpec
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.plan import Plan
from tui_agent.domain.tasks import Report, ReportStatus, Task
from tui_agent.domain.text import clip
from tui_agent.orchestration.news import describe, for_the_user
from tui_agent.orchestration.taskbook import TaskBook
from tui_agent.orchestration.verification import Verifier
from tui_agent.orchestration.workspaces import Workspaces
from tui_agent.workspace.repository import Repository

PATCH_IN_NEWS = 6000


class Reports:
    def __init__(
        self, tasks: TaskBook, repository: Repository, workspaces: Workspaces, verifier: Verifier
    ) -> None:
        self._tasks = tasks
        self._repository = repository
        self._workspaces = workspaces
        self._verifier = verifier

    async def submit(
        self, child: AgentSpec, status: ReportStatus, summary: str, artifacts: tuple[str, ...]
    ) -> None:
        task = self._tasks.plan.task(child.task_id)
        if task.agent_id != child.id:
            raise Refusal("Your task belongs to an earlier plan, so it takes no report.")
        task.check_move("reported")
        if not summary.strip():
            raise Refusal("The summary is empty. Say what you did and how you checked it.")
        tree = await self._workspaces.save(task)
        check = await self._verifier.in_workspace(task, child.id) if task.verify else None
        changes = await self._repository.changes(task.base, tree)
        report = Report(status, summary, tree, artifacts, changes, check)
        patch = clip(await self._repository.patch(task.base, tree), PATCH_IN_NEWS)

        def announce(_: Plan, reported: Task) -> Iterator[Event]:
            yield for_the_user(reported)
            facts = {"id": task.id, "report": describe(report), "patch": patch}
            yield told(ROOT, prompt(__name__, "task_reported", **facts))

        await self._tasks.move(task, "reported", announce, report=report, note="")
