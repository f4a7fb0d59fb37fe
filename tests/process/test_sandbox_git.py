"""In the sandbox, git does all of its work or none."""

import shutil

import pytest

from tests.support.repository import commit, git, write
from tests.support.shell import needs_sandbox, run

pytestmark = needs_sandbox
SETTINGS = ".claude/settings.json"


@pytest.fixture
async def shell(repo, open_session, model):
    """The branch `other` changes the settings and a.txt, and `plain` only a.txt."""
    commit(repo, {SETTINGS: "{}\n", "a.txt": "main\n"})
    for branch, files in {"other": {SETTINGS: "{ }\n"}, "plain": {}}.items():
        git(repo, "switch", "-qc", branch)
        commit(repo, {"a.txt": f"{branch}\n", **files})
        git(repo, "switch", "-q", "main")
    session = await open_session(permission_mode="bypass")
    return lambda command, **arguments: run(session, model, command, **arguments)


def state(repo):
    asked = [("status", "--porcelain=v2", "--branch"), ("diff",), ("branch", "-v")]
    return [git(repo, *question) for question in asked]


async def refuses_all(shell, repo, *commands):
    before = state(repo)
    told = await shell(
        "; ".join(f"{each} 2>&1 | grep -c 'was not run.*escalate'" for each in commands)
    )
    assert dict(zip(commands, told.split(), strict=False)) == dict.fromkeys(commands, "1")
    assert state(repo) == before


async def test_what_would_change_a_protected_file_changes_nothing(shell, repo):
    write(repo, {"sub/list": "../.claude\n"})
    git(repo, "config", "alias.co", "checkout -q")
    git(repo, "remote", "add", "origin", ".")
    git(repo, "update-ref", "refs/remotes/origin/far", "plain")

    await refuses_all(
        shell,
        repo,
        "git switch -qc new other",
        "git -C .claude co other",
        "git checkout other -- .",
        "git restore --source other .",
        "git reset --hard other",
        "git merge -m words other",
        "git pull . other",
        "git rebase other",
        "git cherry-pick main..other",
        "git rm -r .",
        "git -C sub rm -r --pathspec-from-file list",
        "git diff main other | git apply",
        "git format-patch --stdout main..other | git -C .claude am",
        "git switch far",
    )
    write(repo, {SETTINGS: "{  }\n", "a.txt": "edited\n", ".mcp.json": "{}"})
    await refuses_all(shell, repo, "git stash", "git checkout .", "git clean -fdq")


async def test_other_commands_run_and_escalating_finishes_the_job(shell, repo):
    write(repo, {SETTINGS: "{  }\n"})

    told = await shell(
        "git diff main plain | git apply && git stash -q -- a.txt && git merge -q plain; cat a.txt"
    )

    assert told.strip() == "plain"
    git(repo, "restore", ".")
    await shell("git switch other", escalate="It changes the settings")
    assert (git(repo, "status", "--short"), (repo / SETTINGS).read_text()) == ("", "{ }\n")


async def test_unchecked_git_cannot_change_them_either_and_the_model_is_told(shell, repo):
    told = await shell(f"{shutil.which('git')} switch other")

    assert "may have changed the others" in told
    assert (repo / SETTINGS).read_text() == "{}\n"
