"""What a start does not load, and the shortcut that lets it do without a YAML parser."""

import subprocess
import sys
from importlib.util import find_spec

import yaml
from hypothesis import given
from hypothesis import strategies as st

from tui_agent.config import front_matter

UNUSED = {
    "anthropic",
    "dask",
    "openai",
    "packaging",
    "pathspec",
    "textual",
    "tomlkit",
    "xml",
    "yaml",
}
LOADED_ON_FIRST_USE = {
    "domain.edits",
    "features.critique.critic",
    "features.language_servers.pool",
    "features.orchestration.checks.cluster",
    "features.orchestration.environments.lending.rules",
    "features.shipping.committing",
    "features.shipping.pull_requests",
    "permissions.shell",
    "process.sandbox.diagnosis",
    "providers.failures",
    "tools.project_map",
}
PROGRAM = """
import sys
from tui_agent.cli.main import run
assert run(["--print", "Hi"]) == 0
print(*sys.modules)
"""


def test_a_one_shot_loads_nothing_large_that_it_does_not_use(repo, model):
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM], input="", capture_output=True, text=True, check=True
    )

    loaded = set(ran.stdout.split())
    assert "httpx2" in loaded
    assert not UNUSED & loaded
    for name in (f"tui_agent.{each}" for each in LOADED_ON_FIRST_USE):
        assert find_spec(name)
        assert name not in loaded


@given(st.lists(st.tuples(st.sampled_from(["a", "no", "b-c"]), st.text("aa00  ,.'/()-#:["))))
def test_plain_front_matter_is_read_as_yaml_would_read_it(fields):
    front = "".join(f"{key}: x{value}\n" for key, value in [("name", " y"), *fields])

    if front_matter._PLAIN_FIELDS.fullmatch(front):
        assert front_matter._fields(front, None, 1) == yaml.load(front, yaml.BaseLoader)
