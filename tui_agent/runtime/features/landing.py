"""Children's workspaces, and landing what they made."""

from tui_agent.domain.commands.landing import MergeTask, UndoMerge, VerifyTask
from tui_agent.orchestration.merges import Merges
from tui_agent.orchestration.taskbook import TaskBook
from tui_agent.orchestration.verification import Verifier
from tui_agent.orchestration.workspaces import Workspaces
from tui_agent.runtime.wiring import Wiring
from tui_agent.workspace.worktrees import Worktrees


def install(wiring: Wiring) -> None:
    landing = wiring.service(merges)
    wiring.router.on(MergeTask, lambda c: landing.merge(c.task_id, c.resolutions, by_user=True))
    wiring.router.on(UndoMerge, lambda command: landing.undo(command.task_id))
    wiring.router.on(VerifyTask, lambda command: landing.try_out(command.task_id, command.tree))


def workspaces(wiring: Wiring) -> Workspaces:
    host = wiring.host
    worktrees = host.shared(Worktrees, lambda: Worktrees(host.repository))
    return Workspaces(host.project, host.repository, worktrees, wiring.state.session_id)


def verifier(wiring: Wiring) -> Verifier:
    return Verifier(wiring.state, wiring.gate, wiring.service(workspaces))


def merges(wiring: Wiring) -> Merges:
    return Merges(
        TaskBook(wiring.journal),
        wiring.inbox,
        wiring.host.repository,
        wiring.service(workspaces),
        wiring.service(verifier),
    )
