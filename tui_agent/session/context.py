"""The parts of one session that a feature is handed. Surfaces get a `Session` instead."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path

from tui_agent.agent.background_tasks import BackgroundTasks
from tui_agent.agent.manager import AgentManager
from tui_agent.agent.requester import Requester
from tui_agent.domain.agents import Role
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.signals import Notice
from tui_agent.git.apply import Applier
from tui_agent.git.apply_journal import ApplyJournal
from tui_agent.permissions.policy import Policy
from tui_agent.session.router import Router
from tui_agent.session.runtime_context import RuntimeContext
from tui_agent.session.slash import SlashCommands
from tui_agent.store.journal import Journal
from tui_agent.store.leases import Lease
from tui_agent.tools.approval import Approver
from tui_agent.tools.gate import Gate
from tui_agent.tools.inbox import Inbox

PromptFilter = Callable[[Prompt], Awaitable[Prompt]]
Step = Callable[[], Awaitable[None]]  # One step in opening a session.


class SessionContext:
    """The log, agents, gate and registries of one open session."""

    def __init__(self, runtime: RuntimeContext, session_id: str, lease: Lease | None) -> None:
        self.runtime = runtime
        self.journal = Journal(runtime.log, session_id, lease)
        self.state = self.journal.state
        self.background = BackgroundTasks(
            lambda problem: self.journal.signal(Notice(problem, "error"))
        )
        self.inbox = Inbox(self.journal, attended=runtime.options.attended)
        self.policy = Policy()
        self.gate = Gate(self.journal, self.policy, Approver(self.journal, self.policy, self.inbox))
        self.agents = AgentManager(
            self.journal, Requester(self.journal, runtime.models), self.gate, self.background
        )
        self.applier = make_applier(runtime, self.journal)
        self.router = Router()
        self.slash = SlashCommands()
        self.roles: dict[str, Role] = {}
        # Each may rewrite a prompt of the user's before it is queued, or refuse it.
        self.prompt_filters: list[PromptFilter] = []
        # Words for the status line, and problems to show the user once, at the start.
        self.badges: dict[str, str] = {}
        self.warnings = list(runtime.settings.warnings)
        self.running_jobs = 0  # Shell commands in the background, which closing would end.
        # Unwound after the agents have stopped.
        self.cleanup = AsyncExitStack()

    @property
    def output_folder(self) -> Path:
        """The folder for this session's texts that are too long for the model."""
        return self.runtime.project.output / self.state.session_id

    async def filter_prompt(self, prompt: Prompt) -> Prompt:
        """Pass a prompt through each of `prompt_filters`."""
        for rewrite in self.prompt_filters:
            prompt = await rewrite(prompt)
        return prompt


def make_applier(runtime: RuntimeContext, journal: Journal) -> Applier:
    """The applier for the files of `runtime.repository`."""
    session_id = journal.state.session_id
    return Applier(
        runtime.repository,
        ApplyJournal(runtime.project, session_id if runtime.in_worktree else ""),
        session_id,
        lambda text: journal.signal(Notice(text, "warning")),
    )
