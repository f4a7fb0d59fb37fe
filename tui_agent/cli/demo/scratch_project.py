"""The scratch repository and scratch home in which the demo runs, and their removal."""

import asyncio
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tui_agent.cli.demo.provider import ScriptedProvider
from tui_agent.cli.demo.story import PROJECT
from tui_agent.config.paths import starting_folder
from tui_agent.git.command import git
from tui_agent.session.options import Options

MODEL = "demo/scripted"
_SETTINGS = f'[models."{MODEL}"]\ninput_price = 0\noutput_price = 0\n'


@contextmanager
def demo_project(pace: float) -> Iterator[Options]:
    """Enter a scratch repository and home, so none of the user's hooks or rules take part."""
    starting_folder()  # The demo has to return there.
    with TemporaryDirectory(prefix="tui-agent-demo-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        repository, home = scratch / "spend", scratch / "home"
        _write(home, {".tui-agent/config.toml": _SETTINGS})
        variables = {
            "HOME": str(home),
            "XDG_CONFIG_HOME": str(home / ".config"),
            "TUI_AGENT_HOME": str(home / ".tui-agent"),
            "TUI_AGENT_LANGUAGE_SERVERS": "off",  # They would bring the question of trust.
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        }
        with _environment(variables):
            asyncio.run(_make_repository(repository))
            with chdir(repository):
                yield Options(
                    cwd=repository,
                    model=MODEL,
                    # Without a sandbox, every test run would ask.
                    allowed_tools=("Bash(python3 -m unittest *)",),
                    attended=True,
                    providers={"demo": ScriptedProvider(repository, pace)},
                )


async def _make_repository(folder: Path) -> None:
    _write(folder, PROJECT.committed)
    await git(folder, "init", "--quiet", "--initial-branch", "main", "--template", "")
    await git(folder, "add", "--all")
    await git(folder, "commit", "--quiet", "--no-gpg-sign", "--message", "Start the ledger")
    _write(folder, PROJECT.uncommitted)


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
