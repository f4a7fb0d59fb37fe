"""Deciding whether a call may run, and saying why."""
