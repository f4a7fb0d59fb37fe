"""The description of one sandbox: the paths and the network that its program may reach."""

import os
from functools import cached_property
from pathlib import Path
from typing import Literal

from tui_agent.domain.base import Data

Access = Literal["writable", "read-only", "hidden", "visible"]


class Confinement(Data, frozen=True, cache_hash=True, dict=True):
    """The paths and the network access that a sandboxed program gets.

    Any other path is read-only. Among nested paths the deepest decides, and among equal ones the
    strictest.
    """

    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    network: bool = False
    visible: tuple[Path, ...] = ()  # Read-only even inside a hidden folder.

    @property
    def paths(self) -> tuple[Path, ...]:
        return *self.writable, *self.read_only, *self.hidden, *self.visible

    def present(self) -> frozenset[Path]:
        """The paths that exist now.

        This is checked at each start, since they can appear at any time.
        """
        return frozenset(path for name, path in self._by_name.items() if os.access(name, os.F_OK))

    @cached_property
    def _by_name(self) -> dict[bytes, Path]:
        """Converting a `Path` takes as long as looking it up, and there are about a hundred."""
        return {os.fsencode(path): path for path in self.paths}

    def among(self, present: frozenset[Path]) -> "Confinement":
        def real(paths: tuple[Path, ...]) -> tuple[Path, ...]:
            return tuple(path.resolve() for path in paths if path in present)

        writable, read_only, hidden = map(real, (self.writable, self.read_only, self.hidden))
        return Confinement(writable, read_only, hidden, self.network, real(self.visible))

    def layers(self) -> list[tuple[Path, Access]]:
        """The places where access changes, outermost first."""
        wanted: dict[Path, Access] = dict.fromkeys(self.writable, "writable")
        wanted |= dict.fromkeys(self.visible, "visible")
        wanted |= dict.fromkeys(self.read_only, "read-only")
        wanted |= dict.fromkeys(self.hidden, "hidden")
        layers: dict[Path, Access] = {}
        for path in sorted(wanted):
            around = next((layers[above] for above in path.parents if above in layers), "read-only")
            if wanted[path] != around and (around, wanted[path]) != ("hidden", "read-only"):
                layers[path] = wanted[path]
        return list(layers.items())
