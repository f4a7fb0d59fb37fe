"""What a release stored must open in every later one. `released/` is only ever added to."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.store.freeze import RELEASED, migration_digests, stored_shapes
from tui_agent.config.paths import Project

pytestmark = pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda f: f.name)


def test_no_released_migration_has_changed(release):
    released = json.loads((release / "migrations.json").read_text())
    assert released.items() <= migration_digests().items()


def test_no_released_field_is_gone_and_no_new_one_is_required(release):
    now = stored_shapes()
    for name, fields in json.loads((release / "shapes.json").read_text()).items():
        assert {field.rstrip("*") for field in fields} <= {f.rstrip("*") for f in now[name]}, name
        assert {field for field in now[name] if field.endswith("*")} <= set(fields), name


def test_a_released_database_opens_whole(cli, repo, release):
    database = Project.at(repo).database
    database.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript((release / "sessions.sql").read_text(encoding="utf-8"))

    assert cli("sessions", "rebuild").status == 0

    (session,) = cli("sessions", "list", "--json").json
    assert "Finish the three stubs" in cli("sessions", "show", session["session_id"]).out
    tasks = cli("plan", "--json").json["steps"][0]["tasks"]
    assert [(each["id"], each["status"], each["attempt"]) for each in tasks] == [
        ("budget", "merged", 1),
        ("totals", "merged", 1),
        ("export", "merged", 2),
    ]
    assert cli("sessions", "search", "overspent", "--json").json
