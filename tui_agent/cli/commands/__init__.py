"""One module for each subcommand, with `main(argv) -> int`. Its docstring is its summary."""

from pathlib import Path


def subcommands() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}
