"""Recognising lock files and generated files, which a reviewer seldom wants to read."""

import re
from collections.abc import Sequence

from tui_agent.git.repository import Repository

_NAME = re.compile(
    r".*\.(lock|lockb|lockfile|lock\.(hcl|json))|.*-lock\.(json|yaml)|npm-shrinkwrap\.json"
    r"|pylock(\..+)?\.toml|go(\.work)?\.sum|Package\.resolved|\.pnp\..*"
    r"|.*\.min\.(js|css)|.*\.(js|css)\.map|.*\.pb\.\w+|.*_pb2(_grpc)?\.pyi?|.*[._]generated\.\w+"
)
_HEADER = re.compile(rb"(?im)^\W*(@generated\b|.*\bgenerated\b.*\bdo not edit\b)")
_HEADER_BYTES = 500


async def declared_generated(repository: Repository, paths: Sequence[str]) -> dict[str, bool]:
    """What `linguist-generated` says, for the paths that have that attribute.

    The attributes are those of the user's files, so a child's change cannot fold itself.
    """
    values = await repository.attribute("linguist-generated", paths)
    return {
        path: value not in ("unset", "false")
        for path, value in values.items()
        if value != "unspecified"
    }


def looks_generated(path: str, old_content: bytes) -> bool:
    """Whether the file's name says so, or the header that it had before the change."""
    name = path.rpartition("/")[2]
    return bool(_NAME.fullmatch(name) or _HEADER.search(old_content[:_HEADER_BYTES]))
