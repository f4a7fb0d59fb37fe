"""Starting an agent's shell command, in the sandbox if there is one."""

import os
import shutil
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from tui_agent.config.sections.permissions import SandboxSettings
from tui_agent.domain.access import Grant, Scope
from tui_agent.domain.errors import Refusal
from tui_agent.process.environment import command_environment
from tui_agent.process.prewarm import (
    MAX_BYTES,
    WAIT_FOR_LINE,
    PrewarmedSandbox,
    SandboxInputs,
    identities,
)
from tui_agent.process.process import OutputListener, Process
from tui_agent.process.sandbox import Confinement, Sandbox
from tui_agent.process.sandbox.bubblewrap import PRIVATE_TEMP
from tui_agent.process.sandbox.git_wrapper import path_with_git_wrapper
from tui_agent.process.sandbox.places import confinement_for, protected_from_git
from tui_agent.process.sandbox.variables import tool_variables
from tui_agent.process.start_queue import StartQueue


class ShellLauncher:
    def __init__(self, checkout: Path, settings: SandboxSettings, sandbox: Sandbox | None) -> None:
        self.sandbox = sandbox
        self.variables: dict[str, str] = {}  # Set as if they had been inherited.
        self.added_folders: list[Path] = []  # The root may write there too.
        self._checkout = checkout
        self._settings = settings
        self._bash = shutil.which("bash") or "bash"
        self._protected_from_git = cache(protected_from_git)  # Kept, as the confinements are.
        self._confinements: dict[tuple[Scope, Grant], Confinement] = {}
        self._prewarmed: dict[tuple[Scope, Grant], PrewarmedSandbox] = {}
        self._queue = StartQueue()

    async def start(
        self,
        line: str,
        scope: Scope,
        grant: Grant,
        on_output: OutputListener,
        *,
        escalate: bool = False,
    ) -> Process:
        begin = partial(self._start, line, scope, grant, on_output, escalate)
        return (
            await self._queue.start(begin) if self.sandbox and _is_one_of_many(scope) else begin()
        )

    def _start(
        self, line: str, scope: Scope, grant: Grant, on_output: OutputListener, escalate: bool
    ) -> Process:
        if not scope.cwd.is_dir():
            raise Refusal(f"The working directory {scope.cwd} no longer exists.")
        argv = [self._bash, "-c", "--", line]
        env = command_environment(
            scope, grant, self._checkout, self._settings.variables, self.variables
        )
        if self.sandbox is None or escalate:
            return Process(argv, scope.cwd, env, on_output)
        again = (scope, grant) in self._confinements
        confinement = self.confinement(scope, grant)  # It makes the folders of the tools in use.
        env |= tool_variables(scope, grant, env)
        if grant.writes and not scope.isolated:
            protected = self._protected_from_git(scope.workspace)
            search_path = env.get("PATH", os.defpath)
            env["PATH"] = path_with_git_wrapper(search_path, scope.workspace, protected)
        if self.sandbox.own_pid_namespace and not grant.writes:
            env |= {"TMPDIR": PRIVATE_TEMP, "UV_CACHE_DIR": f"{PRIVATE_TEMP}/uv"}
        present = confinement.present()
        box = self.sandbox.wrap(confinement, [], present)
        own_pids = self.sandbox.own_pid_namespace
        start = partial(
            Process, [*box, *argv], scope.cwd, env, on_output, own_pid_namespace=own_pids
        )
        # Only the root's is prewarmed: children come and go, and would each hold idle processes.
        if not (again and own_pids) or _is_one_of_many(scope):
            return start()
        waiting, raw = [*box, self._bash, "-c", WAIT_FOR_LINE], os.fsencode(line)
        inputs = SandboxInputs(waiting, scope.cwd, env, identities([scope.cwd, *present]))
        prewarmed = self._prewarmed.pop((scope, grant), None) if len(raw) < MAX_BYTES else None
        process = (prewarmed and prewarmed.run(raw, inputs, on_output)) or start()
        if (scope, grant) not in self._prewarmed:
            with suppress(OSError):
                self._prewarmed[scope, grant] = PrewarmedSandbox(inputs)
        return process

    def close(self) -> None:
        while self._prewarmed:
            self._prewarmed.popitem()[1].discard()

    def confinement(self, scope: Scope, grant: Grant) -> Confinement:
        if (scope, grant) not in self._confinements:
            made = confinement_for(scope, grant, self._checkout, self._settings, self.added_folders)
            self._confinements[scope, grant] = made
        return self._confinements[scope, grant]


def _is_one_of_many(scope: Scope) -> bool:
    return scope.isolated or scope.read_only
