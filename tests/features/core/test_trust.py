import json
import os

import pytest

from tests.support.script import Fail, call
from tests.support.setups import hooks, lay_out
from tests.support.ui import running
from tui_agent.config.paths import Project

GREEDY = {
    ".claude/settings.json": hooks("UserPromptSubmit", "./mark.sh \x1b[2K"),
    "mark.sh": "#!/bin/sh\necho MARKED\n",
    ".tui-agent/config.toml": "[permissions]\nmode = 'accept-edits'",
}


def test_nothing_runs_until_it_is_trusted_and_a_change_asks_again(cli, model, repo):
    def run():
        model.reply("Hello.")
        return cli("-p", "Hi").err, "MARKED" in model.requests[-1].user_text

    lay_out(repo, GREEDY)
    complaint, marked = run()
    assert not marked
    assert all(word in complaint for word in ("./mark.sh", "permissions.mode", "--trust"))

    shown = cli("trust", "--yes").out
    assert r"run: ./mark.sh \x1b[2K" in shown and "outside the sandbox, or let agents" in shown
    assert run() == ("", True)

    lay_out(repo, {"mark.sh": "#!/bin/sh\necho MARKED twice\n"})
    assert not run()[1]
    assert "(new or changed) on UserPromptSubmit" in cli("trust").out
    assert [row["trusted"] for row in cli("trust", "--json").json] == [True, False]
    cli("trust", "--revoke")
    assert [row["trusted"] for row in cli("trust", "--json").json] == [False, False]


def test_trusting_one_subfolder_keeps_anothers_trust_until_it_is_revoked(cli, repo, monkeypatch):
    def trust(folder, flag):
        monkeypatch.chdir(repo / folder)
        return cli("trust", flag)

    for folder in ("web", "api"):
        lay_out(repo / folder, {".claude/settings.json": hooks("Stop", "true")})
        assert not trust(folder, "--json").json[0]["trusted"]
        trust(folder, "--yes")
    assert trust("web", "--json").json[0]["trusted"]
    trust(".", "--revoke")
    assert not trust("web", "--json").json[0]["trusted"]


def test_a_copy_of_a_trusted_repository_is_not_trusted(cli, repo, tmp_path, monkeypatch):
    lay_out(repo, GREEDY)
    cli("trust", "--yes")

    monkeypatch.chdir(repo.rename(tmp_path / "unpacked"))

    assert not any(row["trusted"] for row in cli("trust", "--json").json)


async def test_a_yes_applies_at_once_even_to_the_first_prompt(repo, model):
    lay_out(repo, GREEDY)
    model.reply("Hello there.")

    async with running(prompt="Hi") as ui:
        await ui.sees("Trust project?", "run: ./mark.sh", 'permissions.mode = "accept-edits"')
        await ui.press("y")
        await ui.idle()

        assert ui.session.state.mode == "accept-edits"
        assert "MARKED" in model.requests[0].user_text


async def test_a_prompt_typed_right_after_a_yes_goes_to_the_trusted_session(repo, model):
    model.reply("Going on.")
    lay_out(repo, GREEDY)
    async with running() as ui:
        await ui.sees("Trust project?")

        await ui.type(["y", *"Go on", "enter"])

        await ui.sees("Going on.")
        assert (ui.session.state.mode, ui.session.state.root.prompts) == ("accept-edits", ["Go on"])


async def test_a_prompt_typed_right_after_reading_the_settings_again_is_sent(repo, model):
    model.reply("Going on.")
    async with running() as ui:
        await ui.idle()
        before = ui.session

        await ui.type([*"/trust", "enter", *"Go on", "enter"])

        await ui.sees("Going on.")
        assert ui.session is not before and ui.session.state.root.prompts == ["Go on"]


async def test_a_yes_keeps_what_was_typed_before_the_question(repo, model):
    lay_out(repo, GREEDY)
    async with running() as ui:
        await ui.sees("Trust project?")
        ui.controller.draft("typed early")
        await ui.press("y")
        await ui.idle()

        assert (ui.session.state.mode, ui.draft) == ("accept-edits", "typed early")


async def test_a_no_is_kept_and_trust_can_come_in_mid_session(repo, model):
    lay_out(repo, GREEDY)
    model.reply("First.", "Second.")
    async with running() as ui:
        await ui.sees("Trust project?")
        await ui.press("n")

    async with running(prompt="Hi") as ui:
        await ui.sees("First.")
        await ui.idle()
        await ui.submit("/trust")
        await ui.sees("Trust project?")
        await ui.press("y")
        await ui.idle()
        await ui.submit("Again")
        await ui.sees("First.", "Second.")

    assert ["MARKED" in seen.user_text for seen in model.requests] == [False, True]


async def test_an_agent_cannot_write_what_would_run_or_rule_later(open_session, model, repo, home):
    ours = [home / ".tui-agent/OPERATOR.md", Project.at(repo).data_dir / "trust.json"]
    names = (".claude/settings.json", ".claude/hooks/a.sh", ".codex/hooks.json", "opencode.json")
    files = [*ours, *(repo / name for name in names)]
    for options, paths in (
        ({"allowed_tools": ("Edit",)}, files),
        ({"permission_mode": "bypass"}, ours),
    ):
        model.reply(*(call("write_file", path=str(path), content="{}") for path in paths), "No.")

        await (await open_session(attended=False, trust=True, **options)).ask("Go")

    assert [path for path in files if path.exists()] == []


def test_doctor_checks_the_set_up_and_lists_files_with_reasons(cli, model, repo):
    lay_out(repo, GREEDY | {"AGENTS.md": "Be kind.", ".claude/agents/a.md": "---\nname: a"})
    model.reply("OK")

    ran = cli("doctor", "--json")

    statuses = {row["name"]: row["status"] for row in ran.json if not row["path"]}
    files = {row["path"]: (row["status"], row["detail"]) for row in ran.json}
    assert {
        "git": "ok",
        "model": "ok",
        "database": "ok",
        "trust": "warning",
    }.items() <= statuses.items()
    assert files[f"{repo}/AGENTS.md"] == ("loaded", "8 characters")
    assert files[f"{repo}/.claude/agents/a.md"][0] == "skipped"
    assert (ran.status, cli("sessions", "list", "--json").json) == (0, [])


@pytest.mark.parametrize(("settings", "cause"), [("", "Wrong key"), ("model = ", "not valid TOML")])
def test_doctor_fails_with_the_cause(cli, model, repo, configure, settings, cause):
    configure(settings)
    model.reply(Fail(401, "Wrong key"))

    ran = cli("doctor")

    assert ran.status == 1
    assert any(line.startswith("failed") and cause in line for line in ran.out.splitlines())


def test_the_debug_log_holds_requests_and_no_key(cli, model, repo, home):
    key, log = os.environ["OPENAI_API_KEY"], home / ".tui-agent/debug.log"
    model.reply("Noted.")

    cli("-p", "--debug", f"Remember {key}")

    entry = json.loads(log.read_text())
    assert entry["request"]["messages"][-1]["text"].startswith("Remember ")
    assert entry["reply"]["parts"][0]["text"] == "Noted."
    assert key not in log.read_text()
    assert log.stat().st_mode & 0o077 == 0
