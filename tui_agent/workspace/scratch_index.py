"""Letting git work on a checkout's files with a private index, and without converting them."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_NO_CONVERSION = "* -text -crlf -ident !eol !working-tree-encoding\n"
_PLAIN_INDEX = {"core.splitIndex": "false", "index.sparse": "false", "core.ignoreStat": "false"}


@dataclass(frozen=True)
class Location:
    root: Path
    git_dir: Path
    common_dir: Path
    private: bool  # The git folder is ours, because the root is no repository.

    @property
    def environment(self) -> dict[str, str]:
        return {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)}

    @property
    def index(self) -> Path:
        return self.git_dir / "index"


@contextmanager
def unconverted(location: Location) -> Iterator[dict[str, str]]:
    """The environment in which files and blobs have the same bytes. Filters such as LFS stay on.

    Only `info/attributes` outranks a project's `.gitattributes`, and that file is the user's. So
    git is shown a folder of links to the real one, with an `info` of our own.
    """
    with tempfile.TemporaryDirectory(prefix="tui-agent-git-") as name:
        folder, info = Path(name), location.common_dir / "info"
        for entry in location.common_dir.iterdir():
            if entry != info:
                (folder / entry.name).symlink_to(entry)
        (folder / "info").mkdir()
        (folder / "info" / "exclude").symlink_to(info / "exclude")
        theirs = (info / "attributes").read_bytes() if (info / "attributes").exists() else b""
        (folder / "info" / "attributes").write_bytes(theirs + b"\n" + _NO_CONVERSION.encode())
        stored = {} if (folder / "lfs").exists() else {"lfs.storage": location.common_dir / "lfs"}
        settings = " ".join(_quoted(*pair) for pair in (_PLAIN_INDEX | stored).items())
        yield location.environment | {"GIT_COMMON_DIR": name, "GIT_CONFIG_PARAMETERS": settings}


@asynccontextmanager
async def scratch_index(location: Location) -> AsyncIterator[dict[str, str]]:
    """A copy of the index brings along the cached file stats that keep git quick."""
    with unconverted(location) as env:
        copy = Path(env["GIT_COMMON_DIR"], "scratch-index")
        with suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.copy2, location.index, copy)
        whole = f"{env['GIT_CONFIG_PARAMETERS']} {_quoted('core.sparseCheckout', 'false')}"
        yield env | {"GIT_INDEX_FILE": str(copy), "GIT_CONFIG_PARAMETERS": whole}


def _quoted(key: str, value: object) -> str:
    return "'" + f"{key}={value}".replace("'", "'\\''") + "'"
