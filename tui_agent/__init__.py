"""A terminal IDE around a multi-agent coding runtime."""

__version__ = "0.1.0"
