"""Starting a language server in the sandbox, where it can write nothing and has no network."""

from pathlib import Path

from msgspec.structs import replace

from tui_agent.config.sections.permissions import SandboxSettings
from tui_agent.domain.access import Grant, Scope
from tui_agent.features.language_servers.catalogue import Installed
from tui_agent.process.environment import command_environment
from tui_agent.process.process import OutputListener, Process
from tui_agent.process.sandbox import Sandbox
from tui_agent.process.sandbox.bubblewrap import PRIVATE_TEMP
from tui_agent.process.sandbox.places import confinement_for

_GRANT = Grant(writes=False, network=False)
_NO_DOWNLOADS = {"GOPROXY": "off", "GOTOOLCHAIN": "local"}


class Launcher:
    def __init__(self, checkout: Path, settings: SandboxSettings) -> None:
        self._checkout, self._settings = checkout, settings

    def environment(self, workspace: Path) -> dict[str, str]:
        """The environment of an agent's command there, which in a child's has what was lent."""
        scope = self._scope(workspace)
        return command_environment(scope, _GRANT, self._checkout, self._settings.variables)

    def spawn(
        self,
        sandbox: Sandbox,
        server: Installed,
        workspace: Path,
        on_output: OutputListener,
        on_errors: OutputListener,
    ) -> Process:
        env = self.environment(workspace) | _NO_DOWNLOADS | {"PWD": str(server.root)}
        if server.python:
            env.setdefault("VIRTUAL_ENV", str(server.python))
            env["PATH"] = f"{env['VIRTUAL_ENV']}/bin:{env.get('PATH', '')}"
        temporary = PRIVATE_TEMP if sandbox.own_pid_namespace else env.get("TMPDIR", "/tmp")
        caches = f"{temporary}/tui-agent-language-servers"
        env |= {"TMPDIR": temporary, "XDG_CACHE_HOME": caches, "GOCACHE": f"{caches}/go-build"}
        confinement = confinement_for(
            self._scope(workspace), _GRANT, self._checkout, self._settings
        )
        # The sandbox has a /dev/shm of its own, which would cover a project that is kept there.
        covered = tuple(path for path in confinement.read_only if path.is_relative_to(PRIVATE_TEMP))
        others = tuple(path for path in confinement.read_only if path not in covered)
        confinement = replace(confinement, read_only=others, visible=covered)
        argv = [server.program, *server.kind.command[1:]]
        return Process(
            sandbox.wrap(confinement, argv),
            server.root,
            env,
            on_output,
            on_errors=on_errors,
            stdin=None,
            own_pid_namespace=sandbox.own_pid_namespace,
        )

    def _scope(self, workspace: Path) -> Scope:
        return Scope(workspace, workspace, isolated=workspace != self._checkout, read_only=True)
