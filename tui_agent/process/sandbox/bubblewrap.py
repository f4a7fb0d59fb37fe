"""Turning a confinement into options for Linux's bubblewrap."""

from pathlib import Path

from tui_agent.process.sandbox.confinement import Confinement

PRIVATE_TEMP = "/dev/shm"  # Part of the fresh /dev, and gone when the command ends.
_ROOT = Path("/")


def options(confinement: Confinement) -> list[str]:
    layers = dict(confinement.layers())
    # The root comes first, since a later mount of it would cover the fresh /dev and /proc.
    mounted: dict[Path, str] = {_ROOT: layers.pop(_ROOT, "read-only")}
    argv = [*_mount(_ROOT, mounted[_ROOT]), "--dev", "/dev", "--proc", "/proc"]
    for path, access in layers.items():
        outer = next((above for above in path.parents if above in mounted), None)
        if outer and access != "writable" and mounted[outer] == "writable":
            # Renaming a folder above it would carry it off. A mount point cannot be renamed.
            for between in reversed(path.parents[: path.parents.index(outer)]):
                argv += ["--bind", str(between), str(between)]
                mounted[between] = mounted[outer]
        argv += _mount(path, access)
        mounted[path] = access
    argv += ["--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    return [*argv, *([] if confinement.network else ["--unshare-net"]), "--"]


def _mount(path: Path, access: str) -> list[str]:
    if access == "hidden":
        return ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", "/dev/null", str(path)]
    writable = "--dev-bind" if path.is_relative_to("/dev") else "--bind"
    return [writable if access == "writable" else "--ro-bind", str(path), str(path)]
