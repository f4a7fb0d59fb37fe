"""The variables that build tools need in order to behave in the sandbox as they do outside."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tui_agent.domain.access import Grant, Scope
from tui_agent.process.build_tools import build_folder
from tui_agent.process.sandbox import tool_folders
from tui_agent.process.sandbox.bubblewrap import PRIVATE_TEMP

# Without a network, a retry only delays the error. pip names the cause only when it retries.
_FEW_RETRIES = {
    "PIP_RETRIES": "1",
    "UV_HTTP_RETRIES": "0",
    "CARGO_NET_RETRY": "0",
    "npm_config_fetch_retries": "0",
    "YARN_HTTP_RETRY": "0",
}


def tool_variables(scope: Scope, grant: Grant, env: Mapping[str, str]) -> dict[str, str]:
    """The variables to add to `env`, the environment of a command that will be sandboxed."""
    wanted = {} if grant.network else dict(_FEW_RETRIES)
    if (scope.workspace / "pnpm-lock.yaml").exists():
        # pnpm cannot make a hard link from one mount to another, and would start a new store.
        store = str(tool_folders.pnpm_store())
        wanted |= {"npm_config_store_dir": store, "pnpm_config_store_dir": store}
    added = {name: value for name, value in wanted.items() if name not in env}
    if grant.writes:
        with suppress(OSError):  # The tool will then say what it cannot write.
            added |= _gradle(scope, grant, env)
    return added


def _gradle(scope: Scope, grant: Grant, env: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep Gradle's daemons in and outside the sandbox apart.

    A daemon from outside would build unconfined, and ours would fail the user's next build.
    """
    if not tool_folders.uses_gradle():
        return {}
    private = Path(PRIVATE_TEMP) if sys.platform == "linux" else build_folder(scope.workspace)
    options = f'-Dorg.gradle.daemon=false "-Dorg.gradle.daemon.registry.base={private}/daemons"'
    added = {"GRADLE_OPTS": f"{env.get('GRADLE_OPTS', '')} {options}".lstrip()}
    if grant.network:
        return added
    # Gradle processes that share a home ask each other for its locks over loopback. This command
    # has a loopback of its own and would wait in vain, so it gets a home of its own too.
    users, own = tool_folders.gradle_home(), build_folder(scope.workspace) / "gradle"
    own.mkdir(exist_ok=True)
    for shared in (*tool_folders.gradle_settings(), users / "wrapper", users / "jdks"):
        if shared.exists() and not os.path.lexists(own / shared.name):
            (own / shared.name).symlink_to(shared)
    if (users / "caches/modules-2").is_dir() and "GRADLE_RO_DEP_CACHE" not in env:
        added["GRADLE_RO_DEP_CACHE"] = str(users / "caches")
    return added | {"GRADLE_USER_HOME": str(own)}
