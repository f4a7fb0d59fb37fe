"""One module for each subcommand, with `main(argv) -> int`. Its docstring is its summary."""
