"""The session switcher, which also searches every message."""
