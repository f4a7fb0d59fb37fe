"""Events of the file tools."""

from tui_agent.domain.events import Event


class FileSeen(Event, frozen=True):
    """An agent read or wrote this content. An empty `digest` means that the file is gone."""

    reader: str
    path: str
    digest: str
