"""Finding what ships with the program: prompts, data folders and drop-in modules."""

import importlib
import pkgutil
import sys
from functools import cache
from pathlib import Path
from string import Template
from types import ModuleType

_PACKAGE = Path(__file__).parent.parent


def bundled(name: str) -> Path:
    """The folder of the bundled `themes`, `keymaps` or `skills`, installed or in a checkout."""
    installed = _PACKAGE / "_data"
    return (installed if installed.is_dir() else _PACKAGE.parent) / name


def prompt(module: str, name: str, /, **values: object) -> str:
    """The text of `prompts/NAME.md` beside `module`, with its `$placeholders` filled in."""
    text = _prompt_text(module, name)
    return Template(text).substitute(values) if values else text


@cache
def _prompt_text(module: str, name: str) -> str:
    folder = Path(str(sys.modules[module].__file__)).parent / "prompts"
    return (folder / f"{name}.md").read_text(encoding="utf-8").strip()


@cache
def modules_in(package: str) -> tuple[ModuleType, ...]:
    """Import a drop-in folder in name order, so that a new file needs no registering line."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    names = sorted(module.name for module in found if not module.name.startswith("_"))
    return tuple(importlib.import_module(f"{package}.{name}") for name in names)
