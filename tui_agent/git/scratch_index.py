"""Letting git work on a checkout's files with a private index, and without converting them."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from tui_agent.git.scratch_folders import scratch_folder

NO_CONVERSION = "* -text -crlf -ident !eol !working-tree-encoding\n"
_PLAIN_INDEX = {"core.splitIndex": "false", "index.sparse": "false", "core.ignoreStat": "false"}


class Location(Struct, frozen=True):
    """A checkout's folders. Git reads settings and refs there, and writes objects to `store`."""

    root: Path
    git_dir: Path
    common_dir: Path
    private: bool  # The git folder is ours, because the root is no repository.
    store: Path
    object_format: str = "sha1"
    borrowed: tuple[Path, ...] = ()  # The folders of the objects that are only read.

    @property
    def environment(self) -> dict[str, str]:
        return {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_CONFIG_PARAMETERS": _quoted("lfs.storage", self.store / "lfs"),
            **borrowing(self.store / "objects", self.borrowed),
        }

    @property
    def index(self) -> Path:
        return self.git_dir / "index"


def borrowing(objects: Path, borrowed: Sequence[Path]) -> dict[str, str]:
    """The environment in which git writes to `objects`, and also reads the `borrowed` folders."""
    paths = (
        '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"' if os.pathsep in path else path
        for path in map(str, borrowed)
    )
    return {
        "GIT_OBJECT_DIRECTORY": str(objects),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(paths),
    }


@contextmanager
def without_conversion(
    location: Location, attributes: str = NO_CONVERSION
) -> Iterator[dict[str, str]]:
    """The environment in which files and blobs have the same bytes. Filters such as LFS stay on.

    Only `info/attributes` outranks a project's `.gitattributes`, and that file is the user's. So
    git is shown a folder of links to the real one, with an `info` of our own. Other
    `attributes` turn off other conversions instead.
    """
    with scratch_folder() as name:
        folder, info = Path(name), location.common_dir / "info"
        for entry in location.common_dir.iterdir():
            if entry != info:
                (folder / entry.name).symlink_to(entry)
        (folder / "info").mkdir()
        (folder / "info" / "exclude").symlink_to(info / "exclude")
        theirs = (info / "attributes").read_bytes() if (info / "attributes").exists() else b""
        (folder / "info" / "attributes").write_bytes(theirs + b"\n" + attributes.encode())
        env = location.environment
        plain = (_quoted(*pair) for pair in _PLAIN_INDEX.items())
        settings = " ".join([env["GIT_CONFIG_PARAMETERS"], *plain])
        yield env | {"GIT_COMMON_DIR": name, "GIT_CONFIG_PARAMETERS": settings}


@asynccontextmanager
async def scratch_index(location: Location) -> AsyncIterator[dict[str, str]]:
    """The environment for a private copy of the index, whose cached stats keep git quick."""
    with without_conversion(location) as env:
        copy = Path(env["GIT_COMMON_DIR"], "scratch-index")
        with suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.copy2, location.index, copy)
        whole = f"{env['GIT_CONFIG_PARAMETERS']} {_quoted('core.sparseCheckout', 'false')}"
        yield env | {"GIT_INDEX_FILE": str(copy), "GIT_CONFIG_PARAMETERS": whole}


def _quoted(key: str, value: object) -> str:
    return "'" + f"{key}={value}".replace("'", "'\\''") + "'"
