"""The command line. It imports the rest of the program late, so that `--help` is instant."""
