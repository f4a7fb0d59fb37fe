"""The shell tool, its sandbox and its background jobs."""

from functools import partial

from tui_agent.agent.hooks import TurnHooks
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.slash import SlashOption, SlashReply
from tui_agent.domain.errors import ConfigError, Refusal
from tui_agent.domain.text import counted
from tui_agent.process.sandbox import find_sandbox
from tui_agent.process.shell_launcher import ShellLauncher
from tui_agent.session.context import SessionContext
from tui_agent.tools.jobs import BackgroundJobs, JobTool
from tui_agent.tools.shell import Bash


def add_shell_tools(session: SessionContext, launcher: ShellLauncher) -> TurnHooks:
    def show_count(running: int) -> None:
        session.running_jobs = running
        session.badges.pop("jobs", None)
        session.badges |= {"jobs": counted(running, "job")} if running else {}

    launcher.added_folders = session.runtime.options.added_folders
    session.policy.sandboxed = launcher.sandbox is not None
    session.badges["sandbox"] = "sandbox" if launcher.sandbox else "no sandbox"
    session.policy.open_for_reading(session.runtime.project.output)
    jobs = BackgroundJobs(
        partial(session.background.spawn, daemon=True), session.agents.tell, show_count
    )
    jobs.outlive_session = session.runtime.options.keep_jobs
    session.gate.toolbox.add(Bash(launcher, jobs, session.output_folder), JobTool(jobs))
    session.cleanup.callback(launcher.close)
    session.cleanup.push_async_callback(jobs.close)
    session.slash.add("jobs", "List or stop background commands", partial(_jobs, jobs), "[stop ID]")
    return _EndChildJobs(jobs)


def shell_launcher(session: SessionContext) -> ShellLauncher:
    runtime = session.runtime
    settings = runtime.sandbox_settings
    found = None if runtime.sandbox_mode == "off" else find_sandbox()
    if not isinstance(found, str):
        return ShellLauncher(runtime.project.root, settings, found)
    if runtime.sandbox_mode == "on":
        raise ConfigError(f"There is no sandbox: {found}")
    if session.inbox.attended:
        session.warnings.append(f"Commands run without a sandbox: {found}")
    return ShellLauncher(runtime.project.root, settings, None)


class _EndChildJobs(TurnHooks):
    """Stops a child's jobs with its turn, so that nothing changes a worktree under review."""

    def __init__(self, jobs: BackgroundJobs) -> None:
        self._jobs = jobs

    async def after_turn(self, agent: AgentState) -> None:
        if agent.spec.id != ROOT and self._jobs.running(agent.spec.id):
            await self._jobs.stop_all(agent.spec.id)


async def _jobs(jobs: BackgroundJobs, line: str) -> SlashReply:
    match line.split():
        case ["stop", job_id]:
            await jobs.find(job_id).stop(quietly=False)
            return SlashReply(f"Job {job_id} is stopped.")
        case []:
            options = [SlashOption(j.line, f"/jobs stop {j.id}", "stop it") for j in jobs.running()]
            return SlashReply("" if options else "No jobs are running.", tuple(options))
    raise Refusal("Write /jobs, or /jobs stop ID.")
