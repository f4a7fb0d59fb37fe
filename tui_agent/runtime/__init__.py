"""Wires the rooms together, and routes the surfaces' commands to their handlers."""
