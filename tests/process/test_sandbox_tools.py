"""Build tools in the sandbox, and what a failed command is told about the sandbox."""

import shutil
import socket
from pathlib import Path

import pytest

from tests.support.shell import needs_sandbox, run
from tui_agent.config.sections.permissions import SandboxSettings
from tui_agent.domain.access import Grant, Scope
from tui_agent.process.build_tools import build_variables, remove_unused_build_folders
from tui_agent.process.sandbox import Confinement
from tui_agent.process.sandbox.diagnosis import find_causes
from tui_agent.process.sandbox.places import confinement_for
from tui_agent.process.sandbox.variables import tool_variables

OFFLINE, ONLINE = Grant(writes=True, network=False), Grant(writes=True, network=True)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def child(tmp_path):
    (tmp_path / "child").mkdir()
    return Scope(tmp_path / "child", tmp_path / "child", isolated=True)


@needs_sandbox
async def test_build_tools_write_their_folders_but_not_their_settings(
    open_session, model, repo, home, monkeypatch
):
    variables = {"GRADLE_USER_HOME": "g", "MAVEN_USER_HOME": "m", "CARGO_TARGET_DIR": "target"}
    for name, folder in (variables | {"CARGO_HOME": "c", "CCACHE_DIR": ""}).items():
        monkeypatch.setenv(name, str(home / folder))
    monkeypatch.setenv("GOPATH", f"{home}/go1:{home}/go2")
    write(repo, {"gradlew": "", "sub/mvnw": "", "pnpm-lock.yaml": ""})
    maven = "<!-- <localRepository>~/no</localRepository> -->\r\n<localRepository>\r\n"
    write(
        home,
        {
            ".m2/settings.xml": maven + "${user.home}/my jars</localRepository>",
            ".config/go/env": f"GOMODCACHE={home}/modules\nGOCACHE=off\n",
            ".npmrc": "\ufeffstore-dir = ~/store ; shared\r\n",
            ".config/uv/uv.toml": 'cache-dir = "~/uv"\n',
            ".rustup/toolchains/stable/rustc": "",
            "go1/bin/tool": "",
            "c/bin/cargo": "",
            "target/old": "",
        },
    )
    opened = "g/native g/daemon g/wrapper g/jdks m/wrapper go1/pkg go2/pkg modules store uv target"
    opened = [*opened.split(), "my jars", "c", ".rustup/toolchains"]
    closed = ["", "g", "m", ".m2", "no", "go1/bin", "c/bin", ".rustup/toolchains/stable"]
    session = await open_session(permission_mode="bypass")

    await run(session, model, "touch " + " ".join(f"'{home / f}/x'" for f in opened + closed))

    assert [folder for folder in opened + closed if (home / folder / "x").exists()] == opened


def test_a_child_keeps_out_of_shared_build_output_and_poetry_environments(child, repo, home):
    write(home, {".cargo/config.toml": f'[build]\ntarget-dir = "{home}/target"\n'})
    write(home, {".cache/pypoetry/virtualenvs/app/pyvenv.cfg": ""})

    confinement = confinement_for(child, OFFLINE, repo, SandboxSettings())

    assert home / "target" not in confinement.writable
    assert home / ".cache/pypoetry/virtualenvs/app" in confinement.read_only
    assert build_variables(child.workspace, {})["CARGO_TARGET_DIR"].startswith(f"{home}/.cache/")


def test_a_gradle_wrapper_in_a_subfolder_is_enough_to_keep_the_daemons_apart(
    child, repo, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    assert "GRADLE_OPTS" not in tool_variables(child, ONLINE, {})
    write(child.workspace, {"android/gradlew": ""})

    confinement_for(child, ONLINE, repo, SandboxSettings())

    assert "-Dorg.gradle.daemon=false" in tool_variables(child, ONLINE, {})["GRADLE_OPTS"]


def test_gradle_shares_no_daemon_and_offline_no_locks(child, home):
    write(home, {".gradle/gradle.properties": "a=b", ".gradle/caches/modules-2/x": ""})

    online = tool_variables(child, ONLINE, {"GRADLE_OPTS": "-Xmx1g"})
    offline = tool_variables(child, OFFLINE, {})

    assert online["GRADLE_OPTS"].startswith("-Xmx1g -Dorg.gradle.daemon=false")
    assert "daemon.registry.base" in online["GRADLE_OPTS"] and "GRADLE_USER_HOME" not in online
    assert offline["GRADLE_RO_DEP_CACHE"] == str(home / ".gradle/caches")
    own = Path(offline["GRADLE_USER_HOME"])
    remove_unused_build_folders()
    assert (own / "gradle.properties").read_text() == "a=b"
    shutil.rmtree(child.workspace)
    remove_unused_build_folders()
    assert not own.exists() and (home / ".gradle/gradle.properties").exists()


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("go: mkdir /x/pkg: read-only file system", ["read-only"]),
        ("[ERROR] Could not create local repository at HOME/jars -> [Help 1]", ["read-only"]),
        ("Could not create parent directory for lock file HOME/open/a.lck", []),
        ("cannot create directory '/nowhere/a': No such file or directory", []),
        ("java.net.UnknownHostException: repo.example", ["offline"]),
        ("dial tcp: lookup proxy.example on [::1]:53: connection refused", ["offline"]),
        ("[6] Could not resolve hostname (Could not resolve host: a.example)", ["offline"]),
        ("npm error code EAI_AGAIN", ["offline"]),
        ("cat: HOME/.aws/config: No such file or directory", ["hidden"]),
        ("Unable to locate credentials", ["hidden"]),
        ("cat: HOME/.aws/other: No such file or directory", []),
        ("git@a.example: Permission denied (publickey).", []),
        ("ValueError: negative sizes are not permitted", []),
        ("E   assert 'Network is unreachable' == ''", []),
        ("warning: no cache: Read-only file system\nerror[E0308]: mismatched types", []),
    ],
)
def test_the_sandbox_is_blamed_only_for_what_it_did(output, expected, home):
    write(home, {".aws/config": "", "open/a": ""})
    confinement = Confinement(writable=(home / "open",), hidden=(home / ".aws", home / ".ssh"))

    output = output.replace("HOME", str(home))

    assert find_causes("make", output, confinement, timed_out=False) == expected


def test_a_refused_connection_counts_only_if_the_server_is_there_outside():
    with socket.create_server(("127.0.0.1", 0)) as server:
        output = f"Error: connect ECONNREFUSED 127.0.0.1:{server.getsockname()[1]}"
        assert find_causes("npm test", output, Confinement(), timed_out=False) == ["offline"]
    assert find_causes("npm test", output, Confinement(), timed_out=False) == []


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("npm install", "", ["offline"]),
        ("./gradlew test", "Downloading https://a.example/gradle.zip", ["offline"]),
        ("npm ci && npm test", "running 3 tests", []),
    ],
)
def test_a_timeout_is_put_down_to_the_network_only_in_a_download(command, output, expected):
    assert find_causes(command, output, Confinement(), timed_out=True) == expected
    assert find_causes(command, output, Confinement(network=True), timed_out=True) == []
