"""Finding the installed plugins, and letting each one set itself up."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tui_agent.config.paths import Project
from tui_agent.config.sources import LoadedFiles
from tui_agent.config.trust import Trust, TrustRequest
from tui_agent.features.plugins.api import Additions, Plugin

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "tui_agent.plugins"
KIND = "plugin"
PluginSetup = Callable[[Plugin], object]


def load_plugins(
    project: Project, sources: LoadedFiles, trust: Trust, given: Sequence[PluginSetup]
) -> Additions:
    """An installed plugin that fails adds nothing. One of `given` raises, for its caller to see."""
    additions = Additions()
    for folder, entry in installed_plugins():
        label = folder / entry.name
        if (request := _trust_request(project, folder, entry)) and not trust.allows(request):
            sources.skipped(KIND, label, "it waits for trust", quietly=True)
            continue
        try:
            entry.load()(Plugin(own := Additions()))
        except (Exception, SystemExit) as error:
            sources.skipped(KIND, label, f"{entry.value} failed: {error!r}.")
        else:
            additions.include(own)
            sources.loaded(KIND, label, entry.value)
    for setup in given:
        setup(Plugin(additions))
    return additions


def trust_requests(project: Project) -> list[TrustRequest]:
    requests = (_trust_request(project, folder, entry) for folder, entry in installed_plugins())
    return [request for request in requests if request]


def _trust_request(project: Project, folder: Path, entry: "EntryPoint") -> TrustRequest | None:
    """Ask for trust in a plugin inside the repository, unless it is installed beside us."""
    if not folder.is_relative_to(project.root) or Path(__file__).is_relative_to(folder.parent):
        return None
    return TrustRequest.of(project, folder, f"run the plugin {entry.name}: {entry.value}")


def installed_plugins() -> list[tuple[Path, "EntryPoint"]]:
    """Return each plugin's metadata folder and entry point, in the order of their names."""
    return _scan(tuple(sys.path))


@cache
def _scan(search_path: tuple[str, ...]) -> list[tuple[Path, "EntryPoint"]]:
    from importlib.metadata import distributions

    found: dict[str, tuple[Path, EntryPoint]] = {}
    for distribution in distributions(path=list(search_path)):
        with suppress(OSError, ValueError, TypeError):  # One damaged package hides no other.
            if GROUP not in (distribution.read_text("entry_points.txt") or ""):
                continue  # Parsing every package's entry points would slow each start.
            for entry in distribution.entry_points.select(group=GROUP):
                # Trust is stored under this folder, for which there is no public attribute.
                folder = Path(str(vars(distribution)["_path"])).resolve()
                found.setdefault(entry.name, (folder, entry))
    return [found[name] for name in sorted(found)]
