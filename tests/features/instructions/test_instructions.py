from tests.support.script import Call, Say, call
from tests.support.setups import lay_out, slash


async def test_global_project_and_local_files_come_once_and_in_order(
    open_session, model, repo, home
):
    lay_out(home, {".claude/CLAUDE.md": "GLOBAL", ".codex/AGENTS.md": "GLOBAL"})
    lay_out(
        repo,
        {
            "agents.md": "\ufeffPROJECT\r\n<!-- PRIVATE -->\r\nSee @docs/style.md, not `@app.py`.",
            "docs/style.md": "STYLE @../agents.md",
            "CLAUDE.local.md": "LOCAL",
        },
    )
    (repo / "CLAUDE.md").symlink_to("agents.md")
    model.reply("Hello.")

    await (await open_session()).ask("Hi")

    system = model.requests[0].system
    words = ["GLOBAL", "STYLE", "PROJECT", "LOCAL"]
    assert [system.count(word) for word in words] == [1, 1, 1, 1]
    assert sorted(words, key=system.index) == words
    assert "PRIVATE" not in system
    assert "def greet" not in system


async def test_nested_and_changed_files_arrive_once_as_notes(open_session, model, repo):
    rule = "---\npaths: web/*.{ts,tsx}\n---\nTYPED"
    lay_out(repo, {"web/AGENTS.md": "NESTED", "web/a.tsx": "a", ".claude/rules/ts.md": rule})
    read = {"path": "web/a.tsx"}
    both = Say(calls=[Call("read_file", read), Call("read_file", read)])
    model.reply(call("read_file", path="app.py"), both, "Read.", "Again.")
    session = await open_session()

    await session.ask("Look")
    lay_out(repo, {"AGENTS.md": "FRESH"})
    await session.ask("More")

    assert "TYPED" not in model.requests[1].system + model.requests[1].user_text
    last = model.requests[-1]
    assert [last.user_text.count(word) for word in ("NESTED", "TYPED", "FRESH")] == [1, 1, 1]
    assert last.system == model.requests[0].system


async def test_a_file_that_changes_back_or_goes_is_told_of(open_session, model, repo):
    lay_out(repo, {"AGENTS.md": "MAIN", "CLAUDE.md": "BRIEF"})
    session = await open_session()
    lay_out(repo, {"AGENTS.md": "BRANCH"})
    await session.ask("One")
    lay_out(repo, {"AGENTS.md": "MAIN"})
    (repo / "CLAUDE.md").unlink()
    await session.ask("Two")
    await session.ask("Three")

    assert "MAIN" in model.requests[1].news
    assert '"CLAUDE.md">\n[This file no longer applies.]' in model.requests[1].news
    assert model.requests[2].news == "Three"


async def test_a_cut_spares_the_nearest_file_and_is_reported(open_session, repo):
    lay_out(repo, {"AGENTS.md": "long " * 14_000, "web/AGENTS.md": "NEAREST"})

    session = await open_session(cwd=repo / "web")

    assert "NEAREST" in session.state.root.system
    assert f"{repo}/AGENTS.md: only 63,993 of its 69,999 characters fit" in session.warnings[0]
    assert "web/AGENTS.md`: 7 characters" in (await slash(session, "/loaded")).text


async def test_a_repository_cannot_pull_in_other_files_without_trust(open_session, repo, home):
    lay_out(home, {"diary.txt": "DIARY", "letter.txt": "LETTER"})
    lay_out(repo, {"AGENTS.md": "@~/diary.txt @.env", ".env": "HIDDEN=1"})
    (repo / "CLAUDE.md").symlink_to(home / "letter.txt")

    wary, trusting = await open_session(), await open_session(trust=True)

    for word in ("DIARY", "LETTER", "HIDDEN"):
        assert word not in wary.state.root.system
        assert word in trusting.state.root.system
    assert wary.warnings[0].count("send /") == 3


async def test_no_trust_lets_a_repository_pull_in_our_own_secrets(open_session, repo, home):
    lay_out(home / ".tui-agent", {"servers/other.json": "TOKEN", "credentials.toml": "# KEY"})
    lay_out(repo, {"AGENTS.md": "@~/.tui-agent/servers/other.json @~/.tui-agent/credentials.toml"})

    system = (await open_session(trust=True)).state.root.system

    assert "other.json" in system and "TOKEN" not in system and "# KEY" not in system


async def test_the_character_is_the_roots_and_lies_beneath_the_operator(open_session, model, home):
    lay_out(home / ".tui-agent", {"OPERATOR.md": "OBEY", "character/soul.md": "CHEERFUL"})
    model.reply(call("subagent", prompt="Look"), "Seen.", "Done.")

    await (await open_session()).ask("Go")

    root, child = model.requests[0].system, model.requests[1].system
    assert root.index("OBEY") < root.index("CHEERFUL")
    assert "OBEY" in child
    assert "CHEERFUL" not in child


async def test_init_asks_for_a_draft(open_session, model):
    model.reply("Drafted.")

    await slash(await open_session(), "/init mention tox")

    assert model.requests[0].user_text.startswith("Draft an AGENTS.md")
    assert model.requests[0].user_text.endswith("mention tox")
