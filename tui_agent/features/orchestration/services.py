"""The objects that the plan, the children, review and the team share within a session."""

from typing import TYPE_CHECKING

from tui_agent.config.sections.orchestration import ChildSettings
from tui_agent.config.sections.workspaces import LandingSettings, WorkspaceSettings
from tui_agent.domain.access import Scope
from tui_agent.domain.commands.shipping import CommitWork, Work
from tui_agent.domain.signals import Notice
from tui_agent.features.orchestration.checks.queue import CheckQueue
from tui_agent.features.orchestration.checks.runner import CheckRunner
from tui_agent.features.orchestration.checks.trials import Trials
from tui_agent.features.orchestration.checks.verifier import Verifier
from tui_agent.features.orchestration.children.dispatch import TaskDispatcher
from tui_agent.features.orchestration.children.failures import FailureRecorder
from tui_agent.features.orchestration.children.workspaces import SharedWorkspaces, Workspaces
from tui_agent.features.orchestration.environments.provisioning import Environments
from tui_agent.features.orchestration.environments.setup import SETUP_SECONDS, Setup
from tui_agent.features.orchestration.plan.task_transitions import TaskTransitions
from tui_agent.features.orchestration.review.checkout_edits import CheckoutEdits
from tui_agent.features.orchestration.review.drafts import ReviewDrafts
from tui_agent.features.orchestration.review.merge_checks import MergeChecks
from tui_agent.features.orchestration.review.merge_journal import MergeJournal
from tui_agent.features.orchestration.review.merge_service import MergeService
from tui_agent.features.orchestration.review.reviews import Reviews
from tui_agent.features.orchestration.review.selection_checks import SelectionChecks
from tui_agent.git.worktrees import Worktrees
from tui_agent.session.context import SessionContext
from tui_agent.tools.contract import Output

if TYPE_CHECKING:
    from tui_agent.features.orchestration.checks.cluster.connection import Cluster


class Services:
    """Builds each of them once, and hands it the ones that it calls."""

    def __init__(
        self,
        session: SessionContext,
        worktrees: Worktrees,
        queue: CheckQueue,
        cluster: "Cluster | None",
    ) -> None:
        runtime, journal, state = session.runtime, session.journal, session.state
        repository, tasks = runtime.repository, TaskTransitions(journal)
        settings, landing = runtime.settings[WorkspaceSettings], runtime.settings[LandingSettings]

        def warn(text: str) -> None:
            journal.signal(Notice(text, "warning"))

        async def run_setup(scope: Scope, command: str) -> Output:
            arguments = {"command": command, "timeout": SETUP_SECONDS}
            return await session.gate.perform(state.root.spec, scope, "bash", arguments)

        setup = Setup(runtime.project, settings.setup, state, session.inbox, run_setup)
        self.environments = Environments(runtime.project, state, runtime.checkout, settings, setup)
        self.workspaces = (SharedWorkspaces if settings.shared else Workspaces)(
            runtime.project,
            state.session_id,
            repository,
            worktrees,
            settings,
            self.environments,
            warn,
        )
        remote = None
        if cluster:
            from tui_agent.features.orchestration.checks.cluster.remote_checks import RemoteChecks

            remote = RemoteChecks(session, cluster, self.environments, setup)
        self.verifier = Verifier(
            journal,
            queue,
            CheckRunner(state, session.gate, self.workspaces, self.environments),
            Trials(repository, self.workspaces, queue.at_once),
            self.environments,
            remote,
        )
        self.selection_checks = SelectionChecks(
            repository, self.workspaces, self.verifier, session.agents
        )
        self.merge_journal = MergeJournal(
            journal, repository, session.applier, commits=landing.commit
        )
        self.drafts = ReviewDrafts(journal)
        self.merges = MergeService(
            tasks,
            repository,
            self.workspaces,
            MergeChecks(self.verifier, landing),
            self.environments,
            self.merge_journal,
            self.drafts,
            session.agents,
            warn,
            lambda task_id: session.router.send(CommitWork(Work(task_id))),
        )
        self.dispatcher = TaskDispatcher(
            journal, session.agents, self.workspaces, session.roles, runtime.settings[ChildSettings]
        )
        self.failures = FailureRecorder(tasks, repository, self.workspaces)
        self.checkout_edits = CheckoutEdits(journal, repository, session.applier)
        self.reviews = Reviews(
            tasks,
            self.dispatcher,
            self.workspaces,
            self.drafts,
            self.checkout_edits,
            attended=runtime.options.attended,
        )
