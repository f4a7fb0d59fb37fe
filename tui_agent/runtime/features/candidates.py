"""Candidates for one task, and the choice between them."""

from tui_agent.config.sections.workspaces import WorkspaceSettings
from tui_agent.domain.commands.landing import ReviewTask
from tui_agent.domain.commands.plan import PickCandidate
from tui_agent.domain.errors import Refusal
from tui_agent.orchestration.candidate_tool import CandidateTool
from tui_agent.orchestration.candidates import Contests
from tui_agent.orchestration.taskbook import TaskBook
from tui_agent.runtime.features.orchestration import reviews
from tui_agent.runtime.wiring import Wiring


def install(wiring: Wiring) -> None:
    tasks, shared = TaskBook(wiring.journal), wiring.host.settings[WorkspaceSettings].shared
    contests = Contests(wiring.journal, wiring.work, isolated=not shared)

    async def pick(command: PickCandidate) -> None:
        if not tasks.plan.open_contest(tasks.plan.task(command.task_id)):
            raise Refusal(f"Task {command.task_id} is not a candidate in an open contest.")
        await wiring.router.send(ReviewTask(command.task_id, "approve", command.rationale))

    wiring.gate.toolbox.add(CandidateTool(tasks, contests, wiring.service(reviews)))
    wiring.router.on(PickCandidate, pick)
    wiring.on_open.append(contests.resume)
