"""The demo: a scripted model that drives the real runtime on a scratch repository."""
