import os
import time
from pathlib import Path

from tests.support.repository import git
from tests.support.shell import needs_sandbox, run
from tui_agent.git.repository import Repository


async def test_a_folder_that_a_killed_process_left_goes_and_one_in_use_stays(repo, tmp_path):
    repository = Repository(repo, tmp_path / "store")
    async with repository.scratch_index() as env:
        in_use = Path(env["GIT_COMMON_DIR"])
        (left := in_use.with_name("left")).mkdir()
        (left / "refs").symlink_to(repo / ".git/refs")
        os.utime(left, (time.time() - 25 * 3600,) * 2)

        await repository.snapshot()

        assert list(in_use.parent.iterdir()) == [in_use]
    assert not in_use.exists()
    assert git(repo, "rev-parse", "--verify", "HEAD")


@needs_sandbox
async def test_a_sandboxed_command_cannot_write_where_our_git_reads_its_settings(
    open_session, model, repo, tmp_path
):
    session = await open_session(permission_mode="bypass")
    async with Repository(repo, tmp_path / "store").scratch_index() as env:
        result = await run(session, model, f"touch {env['GIT_COMMON_DIR']}/made")

        assert not Path(env["GIT_COMMON_DIR"], "made").exists()
    assert "run it again with `escalate`" in result
