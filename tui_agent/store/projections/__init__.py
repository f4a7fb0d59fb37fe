"""Tables derived from the log. Each module has `TABLES` and `project(session_id, record)`."""

from collections.abc import Iterator

Statements = Iterator[tuple[str, tuple[object, ...]]]
