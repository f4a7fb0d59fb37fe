"""Keep what this version stores, for the tests in this folder. Run it once for each release.

python -m tests.store.freeze
"""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec

import tui_agent
from tests.store.project_sample import ARCHIVE, pack
from tui_agent.cli.demo.playthrough import play_through
from tui_agent.cli.demo.scratch_project import demo_project
from tui_agent.config.paths import Project
from tui_agent.store.codec import event_types
from tui_agent.store.database import MIGRATIONS

RELEASED = Path(__file__).with_name("released")
PACKAGE = Path(tui_agent.__file__).parent


def stored_shapes():
    """The fields of each stored type, with those that have no default marked by a star."""
    _, components = msgspec.json.schema_components(list(event_types().values()))
    return {
        name: [field + "*" * (field in schema["required"]) for field in schema["properties"]]
        for name, schema in sorted(components.items())
    }


def migration_digests():
    return {
        "/".join(script.parts[-3:]): hashlib.sha256(script.read_bytes()).hexdigest()[:16]
        for script in sorted(PACKAGE.glob("**/migrations/*.sql"))
    }


def demo_database():
    """As SQL: the schema, and the events of one run of the demo."""
    with demo_project(pace=0) as options:
        assert play_through(options) == 0
        with closing(sqlite3.connect(Project.at(options.cwd).database)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            columns = ["seq", "session_id", "agent_id", "type", "version", "at", "payload"]
            values = " || ', ' || ".join(f"quote({column})" for column in columns)
            rows = connection.execute(f"SELECT {values} FROM events ORDER BY seq").fetchall()
    schema = [script.read_text() for script in sorted(MIGRATIONS.glob("*.sql"))]
    events = [f"INSERT INTO events VALUES ({row});" for (row,) in rows]
    text = "\n".join([*schema, f"PRAGMA user_version = {version};", "BEGIN;", *events, "COMMIT;\n"])
    return text.replace(str(options.cwd.parent), "/scratch")


def _one_line_each(table):
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in table.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    folder = RELEASED / tui_agent.__version__
    folder.mkdir(parents=True)
    (folder / "sessions.sql").write_text(demo_database(), encoding="utf-8")
    (folder / "shapes.json").write_text(_one_line_each(stored_shapes()))
    (folder / "migrations.json").write_text(_one_line_each(migration_digests()))
    pack(folder / ARCHIVE)
