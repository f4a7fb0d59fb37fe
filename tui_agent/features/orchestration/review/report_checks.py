"""What the runtime can find wrong with a report, apart from its `verify` command."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from tui_agent.config.resources import prompt
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.commands.diagnostics import FindNewErrors
from tui_agent.domain.conflict_markers import leftover_marker
from tui_agent.domain.diagnostics import list_errors
from tui_agent.domain.errors import Refusal
from tui_agent.domain.plan import listed
from tui_agent.domain.review import Draft
from tui_agent.domain.tasks import FileChange, Task
from tui_agent.domain.text import counted
from tui_agent.features.orchestration.environments.manifests import ecosystem_of, is_lock_file
from tui_agent.files.search import name_filter
from tui_agent.git.repository import Repository
from tui_agent.session.router import Router


class NewErrorCheck:
    """The errors that a language server finds in a report, and not in the task's baseline.

    A server can be mistaken, so they never fail a task. They send a report back once, and after
    that they are only shown with it.
    """

    def __init__(self, router: Router) -> None:
        self._router = router
        self._sent_back: set[tuple[str, int]] = set()

    async def problems(self, task: Task, workspace: str, tree: str, *, wait: bool) -> list[str]:
        draft = Draft(task.id, task.attempt, tree, base=task.base)
        if errors := await self._router.send(FindNewErrors(draft, workspace, tree, wait)):
            return [f"{counted(len(errors), 'new error')} when reported:\n{list_errors(errors)}"]
        return []

    def send_back_once(self, task: Task, problems: Sequence[str]) -> None:
        if problems and (task.agent_id, task.attempt) not in self._sent_back:
            self._sent_back.add((task.agent_id, task.attempt))
            advice = prompt(__name__, "report_has_errors")
            raise Refusal("\n".join(["Not taken yet.", *problems, advice])).with_model_text(advice)


async def artifact_problems(
    repository: Repository, child: AgentSpec, tree: str, artifacts: Sequence[str]
) -> list[str]:
    problems, workspace = [], Path(child.workspace).resolve()
    for name in artifacts:
        if name.startswith(("http://", "https://")):
            continue
        path = Path(os.path.realpath(Path(child.cwd, name.replace("\0", ""))))
        if not path.is_relative_to(workspace):
            problems.append(f"The artifact {name} lies outside the workspace.")
        elif not path.exists():
            problems.append(f"The artifact {name} does not exist.")
        elif path != workspace and not await _tree_has_path(
            repository, tree, path.relative_to(workspace)
        ):
            problems.append(f"The artifact {name} is ignored by git, so it would be lost.")
    return problems


async def marker_problems(repository: Repository, task: Task, tree: str) -> list[str]:
    """The conflict markers that the child has left in its files.

    A later attempt may have begun on a new base, with conflicts for the child to resolve.
    """
    if task.attempt < 2:
        return []
    options = ("-r", "-z", "-M", "--diff-filter=MR", "-G^(<{7}|>{7}|={7}|[|]{7})")
    fields = iter((await repository.git("diff-tree", *options, task.base, tree)).fields)
    places = []
    for header in fields:
        *_, old_blob, new_blob, status = header.split()
        path = next(fields)
        path = next(fields) if status.startswith("R") else path
        old, new = [await repository.git("cat-file", "blob", each) for each in (old_blob, new_blob)]
        if line := leftover_marker(path, new.output, old.output):
            places.append(f"{path}:{line}")
    return [f"Conflict markers are left in {listed(places)}. Resolve them."] if places else []


def path_problems(task: Task, root: AgentSpec, changes: Sequence[FileChange]) -> list[str]:
    covered = path_filter(task, Path(root.workspace), Path(root.cwd))
    # Whoever may change a manifest may change the lock file that follows from it.
    touched = [path for change in changes for path in change.paths]
    allowed = {ecosystem_of(path) for path in touched if covered(path)}
    paths = (path for path in touched if not covered(path))
    outside = [path for path in paths if not (is_lock_file(path) and ecosystem_of(path) in allowed)]
    if not (task.paths and outside):
        return []
    return [f"Changed outside the task's paths ({', '.join(task.paths)}): {listed(outside)}."]


def path_filter(task: Task, root: Path, cwd: Path) -> Callable[[str], bool]:
    """Make the function that says whether a path is within the task's `paths`.

    A pattern may be a file, a folder or a glob, from the root or from where the user started.
    """
    patterns = {
        os.path.relpath(start / pattern, root) for pattern in task.paths for start in (root, cwd)
    }
    globs = [name_filter(f"/{p}" if "/" in p else f"**/{p}") for p in patterns if _is_glob(p)]

    def covered(path: str) -> bool:
        named = any(each == "." or f"{path}/".startswith(f"{each}/") for each in patterns)
        return named or any(matches(path) for matches in globs)

    return covered


def _is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[{") and "\\" not in pattern


async def _tree_has_path(repository: Repository, tree: str, path: Path) -> bool:
    found = await repository.git("rev-parse", "-q", "--verify", f"{tree}:{path}", accept=(0, 1))
    return bool(found.text)
