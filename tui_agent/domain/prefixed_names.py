"""Finding a skill, command or role whose name may be written with or without a plugin's prefix."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import TypeVar

T = TypeVar("T")


class SelectsByName(ABC):
    """A tool whose argument names one of several things, which a permission rule can name too."""

    @abstractmethod
    async def known_names(self) -> Collection[str]: ...


def resolve_name(written: str, known: Collection[str]) -> str | None:
    """The one known name that `written` stands for, in any letter case.

    `tidy` finds `kit:tidy` if no other plugin has one. `kit:tidy` finds a plain `tidy`, because
    files that were copied out of a plugin still refer to each other with its prefix.
    """
    if written in known:
        return written
    wanted = written.strip(" /").lower()
    found = (
        [name for name in known if name.lower() == wanted]
        or [name for name in known if name.lower().endswith(f":{wanted}")]
        or [name for name in known if name.lower() == wanted.partition(":")[2]]
    )
    return found[0] if len(found) == 1 else None


def find_named(written: str, known: Mapping[str, T]) -> T | None:
    """The entry whose name `written` stands for."""
    return known.get(resolve_name(written, known) or "")
