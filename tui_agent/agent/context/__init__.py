"""Keeping what an agent's model sees inside its context window."""
