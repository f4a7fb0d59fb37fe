"""Running a session's checks on the cluster, and telling when one must run here instead."""

import asyncio
import hashlib
import socket
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from tui_agent.config.sections.permissions import SandboxSettings
from tui_agent.config.sections.workspaces import WorkspaceSettings
from tui_agent.domain.access import Grant, RunCommand, Scope
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.checks import headline
from tui_agent.domain.errors import Refusal
from tui_agent.domain.signals import Notice
from tui_agent.domain.tasks import Check, Task
from tui_agent.domain.text import code_span, one_line
from tui_agent.features.orchestration.checks.cluster.connection import (
    Cluster,
    ClusterUnavailable,
    RunLocally,
)
from tui_agent.features.orchestration.checks.cluster.messages import CHECKOUT, Command, Job, Outcome
from tui_agent.features.orchestration.checks.cluster.trees import Tree
from tui_agent.features.orchestration.checks.runner import TIMEOUT_SECONDS, QueuedCall, check_from
from tui_agent.features.orchestration.environments.provisioning import Environments
from tui_agent.features.orchestration.environments.setup import SETUP_SECONDS, Setup, SetupResult
from tui_agent.files.relocation import relocate
from tui_agent.process.loan import is_python_environment
from tui_agent.session.context import SessionContext
from tui_agent.tools.contract import Action, CallOrigin, Context, Output

_Purpose = tuple[str, str]  # A check's command, and the digest of its environment.


class _RemoteCall(CallOrigin):
    """A call that passes the gate here, and is then handed to `send` instead of being run."""

    def __init__(self, send: Callable[[str, Grant], Awaitable[Output]]) -> None:
        self._send = send

    async def run(self, action: Action, context: Context) -> Output:
        # A hook may have rewritten the command.
        line = next(need.command for need in action.needs if isinstance(need, RunCommand))
        return await self._send(line, context.grant)


class RemoteChecks:
    def __init__(
        self, session: SessionContext, cluster: Cluster, environments: Environments, setup: Setup
    ) -> None:
        self._session, self._runtime, self._cluster = session, session.runtime, cluster
        self._environments, self._setup = environments, setup
        self._choosing_setup = asyncio.Lock()
        self._setups: dict[str, Command | str] = {}  # By proposal: the command, or why it may not.
        self._passed_on: set[tuple[str, _Purpose]] = set()  # With the worker's address.
        self._unfit: set[tuple[str, _Purpose]] = set()  # Those workers are not asked again.
        self._told: dict[str, bool] = {}  # Each notice, and whether it was about an outage.

    async def run(
        self,
        task: Task,
        tree: str,
        call: QueuedCall,
        run_here: Callable[[QueuedCall], Awaitable[Check]],
    ) -> Check:
        """The verdict of a worker, or else that of `run_here`."""
        try:
            check, worker, purpose = await self._run_remotely(task, tree, call)
        except RunLocally as reason:
            self._tell(f"{reason} Checks run on this machine meanwhile.", reason)
            call.progress.wait()
            return await run_here(call)
        except Refusal as refusal:
            return Check(task.verify, False, str(refusal), ran=False)
        self._told = {text: outage for text, outage in self._told.items() if not outage}
        if check.passed:
            self._passed_on.add((worker, purpose))
        if check.ran and (worker, purpose) in self._passed_on:
            return check
        # Until the command has passed there, a failure may only show what the worker lacks.
        call.progress.wait()
        here = await run_here(call)
        if here.passed or (here.ran and not check.ran):
            how = code_span(one_line(headline(check.output, passed=False), 200))
            why = f"{code_span(task.verify)} works here, but fails there with {how}."
            self._set_aside(worker, check.machine, purpose, why)
        elif here.ran:
            here = replace(here, note=f"It also failed on {check.machine}. {here.note}".strip())
        return here

    async def _run_remotely(
        self, task: Task, revision: str, call: QueuedCall
    ) -> tuple[Check, str, _Purpose]:
        runtime, state = self._runtime, self._session.state
        folder = str(runtime.project.cwd.relative_to(runtime.project.root))
        if not await self._cluster.workers():
            raise ClusterUnavailable("The cluster has no workers.")
        tree = await Tree.read(runtime.repository, revision)
        submodules = runtime.settings[WorkspaceSettings].submodules
        await tree.require_portable(runtime.checkout, submodules=submodules)
        setup = await self._setup_for(tree, folder)
        purpose = (task.verify, tree.environment(setup.line if setup else ""))
        await self._fit_workers(purpose)  # The user is not asked about a check that none can run.
        place = f"{socket.gethostname()}:{runtime.project.data_dir}:{len(tree.id)}"
        project = hashlib.sha256(place.encode(errors="replace")).hexdigest()[:16]
        sandbox = replace(runtime.settings[SandboxSettings], mode=runtime.sandbox_mode)
        outcomes: list[Outcome] = []

        async def send(line: str, grant: Grant) -> Output:
            call.approved = True  # If it runs here after all, the user is not asked again.
            command = Command(await self._relocate(line), grant, TIMEOUT_SECONDS)
            job = Job(project, tree.id, purpose[1], folder, setup, command, sandbox)
            outcomes.append(await self._submit(job, tree, purpose, call))
            return outcomes[0].output

        agent = state.agents.get(task.agent_id) or state.root
        scope = Scope(runtime.project.root, runtime.project.cwd, isolated=True)
        output = await self._through_gate(agent.spec, scope, task.verify, TIMEOUT_SECONDS, send)
        check = check_from(task.verify, output, SetupResult())
        return replace(check, machine=outcomes[0].machine), outcomes[0].address, purpose

    async def _submit(self, job: Job, tree: Tree, purpose: _Purpose, call: QueuedCall) -> Outcome:
        while True:
            only_on = await self._fit_workers(purpose)
            outcome = await self._cluster.run(job, call.priority, only_on, call.progress, tree.pack)
            if not outcome.fault:
                return outcome
            call.progress.wait()
            why = one_line(outcome.fault, 600)
            self._set_aside(outcome.address, outcome.machine, purpose, why)

    async def _fit_workers(self, purpose: _Purpose) -> list[str] | None:
        """The workers that can run this check, or None if all can, as then may any that joins."""
        workers = await self._cluster.workers()
        for address, info in workers.items():
            if info.fault:
                self._set_aside(address, info.machine, purpose, info.fault)
        fit = [address for address in workers if (address, purpose) not in self._unfit]
        if not fit:
            raise RunLocally(f"No worker can run {code_span(purpose[0])}.")
        return fit if len(fit) < len(workers) else None

    def _set_aside(self, address: str, machine: str, purpose: _Purpose, why: str) -> None:
        self._unfit.add((address, purpose))
        self._tell(f"The worker {machine} is left out. {why}")

    def _tell(self, text: str, cause: RunLocally | None = None) -> None:
        if text not in self._told:
            self._told[text] = isinstance(cause, ClusterUnavailable)
            self._session.journal.signal(Notice(text, "warning"))

    async def _setup_for(self, tree: Tree, folder: str) -> Command | None:
        proposal = self._setup.configured
        if proposal is None:
            proposal = self._setup.proposed_by_root or await tree.install_command(folder)
        if not proposal:
            return None
        async with self._choosing_setup:
            if proposal not in self._setups:
                self._setups[proposal] = await self._permit_setup(proposal)
        if isinstance(setup := self._setups[proposal], str):
            raise RunLocally(f"The workers need the set-up command {code_span(proposal)}. {setup}")
        return setup

    async def _permit_setup(self, proposal: str) -> Command | str:
        """The command as the workers may run it, or else the reason why they may not."""
        line = self._setup.configured or await self._setup.approve(
            proposal, "nothing can be lent to another machine", "on the cluster's workers"
        )
        if not line:
            return "You have not approved it."
        permitted: list[Command] = []

        async def keep(line: str, grant: Grant) -> Output:
            permitted.append(Command(await self._relocate(line), grant, SETUP_SECONDS))
            return Output("It will run on the workers that need it.")

        root = self._runtime.project.root
        scope = Scope(root, root, isolated=True, approved=True)
        try:
            await self._through_gate(
                self._session.state.root.spec, scope, line, SETUP_SECONDS, keep
            )
        except Refusal as refusal:
            return str(refusal)
        return permitted[0]

    async def _through_gate(
        self,
        agent: AgentSpec,
        scope: Scope,
        line: str,
        timeout: float,
        send: Callable[[str, Grant], Awaitable[Output]],
    ) -> Output:
        """The rules and hooks see the user's checkout, which stands in for the worker's."""
        arguments = {"command": line, "timeout": timeout}
        return await self._session.gate.perform(agent, scope, "bash", arguments, _RemoteCall(send))

    async def _relocate(self, line: str) -> str:
        """Replace the paths of the user's files and Python with those that a worker has."""
        root = self._runtime.project.root
        moves = dict.fromkeys((str(root), self._session.state.root.spec.workspace), CHECKOUT)
        for python in (await self._environments.inventory()).pythons:
            if is_python_environment(python.prefix):
                moves[str(python.prefix)] = f"{CHECKOUT}/{python.folder}"
        return relocate(line, moves)
