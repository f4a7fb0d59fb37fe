"""The files that the user may want to name."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tui_agent.ui.frame import Frame


async def list_files(frame: "Frame") -> list[str]:
    """Tracked and untracked files but not ignored ones, relative to the starting folder."""
    host = frame.runtime.host
    below = host.project.cwd.relative_to(host.project.root).as_posix()
    which = ("--cached", "--others", "--exclude-standard", "--deduplicate")
    listed = await host.repository.git("ls-files", "-z", *which, "--", below)
    return sorted(path.removeprefix(f"{below}/") for path in listed.fields)
