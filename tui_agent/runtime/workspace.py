"""What surfaces ask about a session's surroundings: branch, trust, handoffs and character."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from tui_agent.compat.locations import entries
from tui_agent.config.checkouts import is_checkout
from tui_agent.config.files import read_text
from tui_agent.config.sections.instructions import InstructionSettings
from tui_agent.config.sections.mcp import McpSettings
from tui_agent.config.trust import TrustRequest
from tui_agent.domain.commands.session import AnswerItem
from tui_agent.domain.errors import Refusal
from tui_agent.domain.inbox import Answer
from tui_agent.domain.state import SessionState
from tui_agent.features.handoff.offers import TAKE, first_offer
from tui_agent.features.instructions import character
from tui_agent.features.trust_requests import all_trust_requests
from tui_agent.runtime.runtime import Runtime
from tui_agent.runtime.session import Session


async def branch_label(runtime: Runtime) -> str:
    """The branch's name, with a star if files have changed."""
    status = await runtime.context.repository.git("status", "--porcelain=v2", "--branch", "-z")
    head = "# branch.head "
    name = next(each for each in status.fields if each.startswith(head))
    dirty = any(not each.startswith("#") for each in status.fields)
    return name.removeprefix(head) + "*" * dirty


async def branch_files(runtime: Runtime) -> list[Path]:
    """The files that git rewrites when it switches the branch, stages a change or commits."""
    git_dir = (await runtime.context.repository.location()).git_dir
    return [git_dir / "HEAD", git_dir / "index"]


async def file_changes(runtime: Runtime, workspace: Path) -> dict[str, str]:
    """Git's letter for each file that differs from the last commit, by its path in `workspace`.

    `?` is for an untracked file, and `U` for one in conflict.
    """
    repository = runtime.context.repository
    if workspace != repository.root:
        repository = await runtime.shared.worktrees.open(workspace)
    elif not is_checkout(workspace):
        return {}
    status = await repository.git("status", "--porcelain", "-z", "--no-renames", "-uall")
    return {
        each[3:]: "U" if "U" in each[:2] or each[:2] in ("AA", "DD") else min(each[:2].strip())
        for each in status.fields
    }


def is_trusted(runtime: Runtime) -> bool:
    return runtime.context.trust.allows(*all_trust_requests(runtime.project))


async def trust_requests(runtime: Runtime) -> list[TrustRequest]:
    """What the folder asks to run or allow. With `--trust` there is nothing to ask."""
    if runtime.context.trust.everything:
        return []
    return list(await asyncio.to_thread(all_trust_requests, runtime.project))


def require_idle_for_reload(sessions: Iterable[Session]) -> None:
    if any(session.busy for session in sessions):
        raise Refusal("Settings cannot change under a running agent. Wait for it, or stop it.")


async def has_new_trust_requests(runtime: Runtime) -> bool:
    return any(map(runtime.context.trust.is_new, await trust_requests(runtime)))


async def wait_for_mcp_servers(runtime: Runtime) -> None:
    """Wait up to `mcp.wait` seconds for those that are connecting."""
    await runtime.shared.mcp_servers.settled(runtime.settings[McpSettings].wait)


def handoff_acceptance(state: SessionState) -> AnswerItem | None:
    """The command that takes up the latest work that another agent left, if there is any."""
    item = first_offer(state)
    return AnswerItem(item.id, Answer(TAKE.id)) if item else None


def character_folder(runtime: Runtime) -> Path:
    return character.character_folder(runtime.settings[InstructionSettings])


def character_greeting(runtime: Runtime) -> str:
    """The text of `INIT.md` in the character folder, if there is one."""
    folder = character_folder(runtime)
    name = entries(folder).get("init.md")
    return read_text(folder / name).strip() if name else ""
