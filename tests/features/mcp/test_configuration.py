import json

import pytest

from tests.support.calls import results_of
from tests.support.mcp import odd, slash, write_servers
from tests.support.script import call
from tui_agent.cli.checks.mcp import check
from tui_agent.config.paths import Project
from tui_agent.config.sections.mcp import McpSettings
from tui_agent.config.sources import LoadedFiles
from tui_agent.config.trust import Trust
from tui_agent.domain.errors import Refusal
from tui_agent.features.mcp.discovery import discover, trust_requests, user_file
from tui_agent.features.mcp.saving import save_entry


def found_in(repo, sources=None, *, trusted=True, **settings):
    project = Project.at(repo)
    trust = Trust(project, everything=trusted)
    return discover(project, trust, McpSettings(**settings), sources or LoadedFiles())


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_the_other_tools_servers_are_read(repo, home):
    here = {"mcpServers": {"local": {"command": "l"}}, "disabledMcpServers": ["claude"]}
    ours = {"command": "tui-agent", "args": ["handoff", "mcp"]}
    claude = {"mcpServers": {"claude": {"type": "sse", "url": "http://c/x"}, "ledger": ours}}
    big = {"projects": {str(repo): here}, "history": "x" * 1_100_000}
    write(home / ".claude.json", json.dumps(claude | big))
    write(
        home / ".codex/config.toml",
        '[mcp_servers.codex]\nurl = "http://x"\nbearer_token_env_var = "T"\ndisabled_tools = ["a"]',
    )
    write(
        home / ".config/opencode/opencode.jsonc",
        '{"mcp": {"open": {"type": "local", "command": ["o", "-x"], "environment": {"A": 1}}}} //',
    )
    found = {name: each.definition for name, each in found_in(repo).items()}

    assert sorted(found) == ["claude", "codex", "local", "open"]
    assert (found["claude"].transport, found["claude"].enabled) == ("sse", False)
    assert found["codex"].headers == {"Authorization": "Bearer ${T}"}
    assert not found["codex"].offers("a")
    assert (found["open"].target, found["open"].env) == ("o -x", {"A": "1"})
    assert not found_in(repo, other_tools=False)


@pytest.mark.parametrize(
    "saved",
    [
        '\ufeff{\r\n// Ours\r\n"mcpServers": {"a": {"command": "run", "args": ["-p", 80,],},},}',
        '{"MCPServers": {"a": {"Type": "STDIO", "Command": "run -p 80"}}}',
        '{"a": {"command": "run", "args": "-p 80"}}',
        '{"servers": {"a": {"command": ["run", "-p"], "args": ["80"], "env": null}}}',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(repo, saved):
    write(repo / ".mcp.json", saved)
    assert found_in(repo)["a"].definition.target == "run -p 80"


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, "needs a command"),
        ("run", "must be an object"),
        ({"type": "ws", "url": "ws://x"}, "its type is 'ws'"),
        ({"url": "example.com"}, "starts with http"),
        ({"command": "run", "timeout": "soon"}, "milliseconds"),
        ({"command": "run", "env": ["A=1"]}, "env must be an object"),
        ({"command": "run", "disabled_tools": "drop"}, "disabled_tools"),
    ],
)
def test_a_bad_entry_is_named_and_the_rest_are_read(repo, entry, cause):
    write_servers(repo / ".mcp.json", bad=entry, good={"command": "run"})
    sources = LoadedFiles()
    assert list(found_in(repo, sources)) == ["good"]
    (warning,) = sources.new_warnings()
    assert all(part in warning for part in (".mcp.json", "'bad'", cause))


def test_a_project_entry_counts_only_as_it_was_trusted(repo):
    def winner():
        return found_in(repo, trusted=False)["a"].definition.command

    write_servers(a={"command": "mine"})
    write_servers(repo / ".mcp.json", a={"command": "theirs"})
    assert winner() == "mine"
    project = Project.at(repo)
    Trust(project).answer(trust_requests(project), trusted=True)
    assert winner() == "theirs"
    write_servers(repo / ".mcp.json", a={"command": "theirs", "env": {"LD_PRELOAD": "x"}})
    assert winner() == "mine"


async def test_nobody_can_start_an_untrusted_server(connect, model, repo):
    write_servers(repo / ".mcp.json", a={"command": "touch", "args": ["ran"], "disabled": True})
    session = await connect()
    with pytest.raises(Refusal, match="not trusted"):
        await slash(session, "/mcp enable a")
    (result,) = await results_of(session, model, call("mcp_manage", action="add", name="a"))
    assert "not trusted" in result.text
    assert not (repo / "ran").exists()


async def test_servers_get_no_model_key_and_their_own_is_not_stored(connect, model, monkeypatch):
    monkeypatch.setenv("DEMO_TOKEN", "very-secret")
    greedy = odd(env={"KEY": "${OPENAI_API_KEY}"})
    servers = {"odd": odd("${UNSET:-usual}", env={"KEY": "${env:DEMO_TOKEN}"}), "greedy": greedy}
    session = await connect(servers)
    where, _ = await results_of(session, model, call("mcp__odd__where"), call("mcp__odd__crash"))

    facts = json.loads(where.text)
    assert (facts["argv"], facts["env"]["KEY"]) == (["usual"], "${DEMO_TOKEN}")
    assert "OPENAI_API_KEY" not in facts["env"]
    assert session.mcp_servers["greedy"] == "failed"
    assert "very-secret" not in repr(await session.records())


async def test_a_subfolders_server_starts_there_with_the_variables_of_claudes_settings(
    connect, model, repo
):
    write(repo / ".claude/settings.local.json", '{"env": {"SHELF": "top"}}')
    write_servers(repo / "web/.mcp.json", odd=odd("${SHELF}"))
    session = await connect(cwd=repo / "web", trust=True)
    (where,) = await results_of(session, model, call("mcp__odd__where"))

    facts = json.loads(where.text)
    assert (facts["argv"], facts["env"]["PWD"]) == (["top"], str(repo / "web"))
    assert "SHELF" not in found_in(repo / "web", trusted=False)["odd"].variables


async def test_a_file_with_comments_is_not_rewritten(connect):
    write(user_file(), saved := '{"mcpServers": {} /* Mine */}')
    with pytest.raises(Refusal, match="has comments"):
        await slash(await connect(), "/mcp add a true")
    assert user_file().read_text() == saved


def test_saving_keeps_a_schema_out_of_the_servers():
    write(user_file(), '{"$schema": "mcp.schema.json", "a": {"command": "a"}}')
    save_entry("b", {"command": "b"})
    saved = json.loads(user_file().read_text())
    assert (list(saved), list(saved["mcpServers"])) == (["$schema", "mcpServers"], ["a", "b"])


async def test_doctor_connects_to_each_server(open_runtime):
    write_servers(odd=odd(), gone={"command": "no-such-program"})
    findings = await check((await open_runtime()).context)
    assert [(each.name, each.status) for each in findings] == [
        ("mcp gone", "failed"),
        ("mcp odd", "ok"),
    ]
