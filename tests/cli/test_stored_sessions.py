import json
import shutil

from tests.support.plans import merging_root, plan_and_dispatch, task, team, write_and_report
from tests.support.repository import git
from tests.support.script import call
from tui_agent.config.paths import Project

BYPASS = ("--permission-mode", "bypass")


def session_ids(cli, *flags):
    return [row["session_id"] for row in cli("sessions", "list", "--json", *flags).json]


def test_searches_children_exports_and_deletes(cli, repo, model):
    child = write_and_report({"z.py": "zebra = 1\n"})
    model.script = team(merging_root(plan_and_dispatch(task("zoo"))), zoo=[child])
    cli("-p", *BYPASS, "Add a zoo")
    model.reply("Nothing to do.")
    cli("-p", "Is the zoo fine?")
    kept, first = session_ids(cli)

    hits = cli("sessions", "search", "zebra", "=", "1", "--json").json
    assert any(hit["agent_id"].startswith("zoo-") for hit in hits)
    assert {hit["session_id"] for hit in hits} == {first}

    assert "**User:** Add a zoo" in cli("sessions", "export", first[:6]).out
    assert cli("sessions", "export", first, "-o", "zoo.json").status == 0
    assert json.loads((repo / "zoo.json").read_text())["title"] == "Add a zoo"
    assert "exists already" in cli("sessions", "export", kept, "-o", "zoo.json").err

    assert cli("sessions", "delete", "").status == 2
    assert cli("sessions", "delete", first).status == 0
    cli("sessions", "rebuild")
    assert {hit["session_id"] for hit in cli("sessions", "search", "zoo", "--json").json} == {kept}


def test_the_agent_searches_this_project_freely_and_others_with_consent(
    cli, repo, model, tmp_path, monkeypatch
):
    cli("-p", "The port is 8417")
    (first,) = session_ids(cli)
    model.reply(call("session_search", query="port"))
    cli("-p", "What did I say?")
    assert "The port is 8417" in model.requests[-1].results[0]

    monkeypatch.chdir(tmp_path / "home")
    model.reply(call("session_search", query="port", all_projects=True))
    assert cli("-p", "And elsewhere?").status == 3
    assert "8417" not in model.requests[-1].results[0]
    assert cli("sessions", "search", "8417", "--json").json == []
    assert str(repo) in cli("sessions", "search", "8417", "--all").out
    assert "The port is 8417" in cli("sessions", "show", first).out


def test_history_follows_a_renamed_folder_but_not_a_copy(cli, repo, model, tmp_path, monkeypatch):
    cli("-p", "Remember the zebra")
    (first,) = session_ids(cli)
    monkeypatch.chdir(shutil.copytree(repo, tmp_path / "copy"))
    assert session_ids(cli) == []

    renamed = repo.rename(tmp_path / "renamed")
    monkeypatch.chdir(renamed)
    model.reply(call("write_file", path="new.txt", content="here"))
    assert cli("-p", "--continue", *BYPASS, "Go on").status == 0
    assert "Remember the zebra" in model.requests[-1].user_text
    assert (renamed / "new.txt").exists()
    assert not repo.exists()

    repo.mkdir()
    git(repo, "init", "--quiet")
    monkeypatch.chdir(repo)
    assert (session_ids(cli), session_ids(cli, "--all")) == ([], [first])


def test_saved_output_goes_with_its_session_or_with_gc(cli, repo, model):
    for _ in range(2):
        model.reply(call("bash", command="seq 9000"))
        cli("-p", *BYPASS, "--sandbox", "off", "Count")
    kept, deleted = session_ids(cli)
    output = Project.at(repo).output

    cli("sessions", "delete", deleted)
    assert [folder.name for folder in output.iterdir()] == [kept]

    assert [row["removed"] for row in cli("gc", "--json").json] == [True]
    assert not any(output.iterdir())
    assert session_ids(cli) == [kept]
