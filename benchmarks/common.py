"""What the benchmarks share. Each runs from the checkout, as `python -m benchmarks.NAME`."""

import os
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

from tests.support.home import MODEL, make_home
from tests.support.model_server import ModelServer
from tests.support.process import CHECKOUT
from tests.support.repository import commit, git, write


@contextmanager
def scratch_folder(settings=""):
    """Work in an empty folder, with a cleared environment and `settings` as the user's own."""
    with tempfile.TemporaryDirectory() as name:
        home, project = (Path(name).resolve() / each for each in ("home", "project"))
        variables = make_home(home) | {"PATH": os.environ["PATH"], "PYTHONPATH": str(CHECKOUT)}
        os.environ.clear()
        os.environ.update(variables)
        write(home, {".tui-agent/config.toml": settings})
        project.mkdir()
        with chdir(project):
            yield project


@contextmanager
def loopback_model():
    with ModelServer() as model:
        os.environ.update(model.environment, TUI_AGENT_MODEL=MODEL)
        yield model


@contextmanager
def scratch_project(files):
    """A repository with `files` committed. Yields its loopback model."""
    with scratch_folder() as project, loopback_model() as model:
        git(project, "init", "--quiet")
        commit(project, files)
        yield model


async def timed(work):
    """In seconds."""
    started = time.perf_counter()
    await work
    return time.perf_counter() - started
