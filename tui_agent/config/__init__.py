"""Settings, paths and the files that ship with the program."""
