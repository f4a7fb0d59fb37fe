"""What each agent last saw of each file, so that none writes over a change it has not seen."""

from pathlib import Path

from tui_agent.domain.events import Record
from tui_agent.domain.events.files import FileSeen
from tui_agent.domain.text import encodable
from tui_agent.store.journal import Journal
from tui_agent.workspace.reading import Version


class Readings:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._digests: dict[tuple[str, str], str] = {}
        journal.fold(self._apply)

    async def note(self, reader: str, path: Path, version: Version | None) -> None:
        digest = version.digest if version else ""
        if self._digests.get((reader, _key(path)), "") != digest:
            await self._journal.record(FileSeen(reader, _key(path), digest))

    def is_stale(self, reader: str, path: Path, version: Version) -> bool:
        seen = self._digests.get((reader, _key(path)))
        return bool(seen and version.digest) and seen != version.digest

    def _apply(self, record: Record) -> None:
        if isinstance(seen := record.event, FileSeen):
            self._digests[seen.reader, seen.path] = seen.digest


def _key(path: Path) -> str:
    return encodable(str(path.resolve()))
