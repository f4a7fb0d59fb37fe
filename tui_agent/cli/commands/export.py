"""List a session's saved work, or export some of it as a patch or a branch."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tui_agent.cli.arguments import Parser, non_empty
from tui_agent.cli.stored_sessions import find_with_saved_work, repository_of, with_log
from tui_agent.cli.terminal import print_exactly, say, say_json, warn
from tui_agent.config.paths import Project, starting_folder
from tui_agent.domain.errors import ConfigError, Refusal
from tui_agent.domain.saved_work import SavedWork, saved_work
from tui_agent.domain.text import one_line
from tui_agent.features.saved_work.upgrade import carry_over
from tui_agent.git.exporting import as_one_step, as_patch, make_branch
from tui_agent.git.repository import Repository
from tui_agent.git.saved_work import WorktreeSaver
from tui_agent.git.worktrees import Worktrees, is_ready
from tui_agent.process.orphans import end_orphans
from tui_agent.store.leases import LeaseHeld, Leases, session_lease
from tui_agent.store.log import EventLog


def main(argv: Sequence[str]) -> int:
    parser = Parser(prog="tui-agent export", description=__doc__)
    add = parser.add_argument
    add(
        "name",
        nargs="?",
        type=non_empty,
        help="TASK, TASK@ATTEMPT or checkpoint@N; without it, they are listed",
    )
    add(
        "--session",
        type=non_empty,
        metavar="ID",
        help="a session's id, or the start of it (default: the latest)",
    )
    add("--json", action="store_true", help="list as JSON")
    target = parser.add_mutually_exclusive_group().add_argument
    target(
        "-o",
        "--output",
        type=non_empty,
        metavar="FILE",
        help="save the patch, instead of printing it",
    )
    target("--branch", metavar="NAME", help="make a branch with one commit on top of HEAD")
    arguments = parser.parse_args(argv)
    if not arguments.name and (arguments.output, arguments.branch) != (None, None):
        raise ConfigError("Name the work to export. `tui-agent export` lists it.")
    with_log(partial(_run, arguments))
    return 0


async def _run(arguments: argparse.Namespace, log: EventLog) -> None:
    project = Project.at(starting_folder())
    repository = repository_of(project)
    for problem in await carry_over(project, log, repository):
        warn(problem)
    session_id = await find_with_saved_work(log, repository, arguments.session)
    if arguments.name:
        await _save_worktrees(project, log, repository, session_id)
    refs = await (await repository.store()).refs(session_id)
    refs = {name.partition("/")[2]: commit for name, commit in refs.items()}
    saved = saved_work(await log.read(session_id), refs)
    gone = await repository.missing(tree for each in saved for step in each.steps for tree in step)
    saved = [each for each in saved if not any(gone.intersection(step) for step in each.steps)]
    if arguments.name:
        if not (work := next((each for each in saved if each.name == arguments.name), None)):
            raise Refusal(
                f"Session {session_id} has no saved work named {arguments.name!r}. "
                "`tui-agent export` lists what is saved."
            )
        await _export(repository, work, arguments)
    elif arguments.json:
        say_json(
            [{"name": each.name, "status": each.status, "title": each.title} for each in saved]
        )
    else:
        width = max((len(each.name) for each in saved), default=0)
        rows = (f"{w.name:{width}}  {w.status:10}  {one_line(w.title)}" for w in saved)
        say("\n".join(rows) or f"Session {session_id} has no saved work.")


async def _save_worktrees(
    project: Project, log: EventLog, repository: Repository, session_id: str
) -> None:
    """A child that was stopped in mid-work has files that no ref holds yet."""
    saver = WorktreeSaver(repository, Worktrees(repository, *project.all_worktrees))
    try:
        async with Leases(log.database) as leases:
            await end_orphans((await leases.acquire(session_lease(session_id))).orphans)
            for path in (project.worktrees_for(session_id) / session_id).glob("*/"):
                if is_ready(path) and await saver.latest(path):
                    await saver.save(path)
    except LeaseHeld:
        warn("The session is running, so its work is exported as it was last saved.")
    except (Refusal, OSError) as error:
        warn(f"A worktree cannot be read, so its work is exported as it was last saved. {error}")


async def _export(repository: Repository, work: SavedWork, arguments: argparse.Namespace) -> None:
    step = await as_one_step(repository, work.steps)
    if not await repository.changed_paths(*step):
        raise Refusal(f"{work.name} changed no file, so there is nothing to export.")
    if arguments.branch is not None:
        await make_branch(repository, step, arguments.branch, one_line(work.title))
        say(f"Made the branch {arguments.branch}.")
        return
    patch = await as_patch(repository, step)
    if arguments.output not in (None, "-"):
        try:
            with Path(arguments.output).open("xb") as file:
                file.write(patch)
        except OSError as error:
            raise Refusal(f"Cannot save {arguments.output}: {error.strerror}.") from None
        say(f"Saved as {arguments.output}.")
    else:
        print_exactly(patch)
