import pytest

from tui_agent.config.paths import Project
from tui_agent.config.sections.language_servers import LanguageServerSettings
from tui_agent.config.sections.models import ModelSettings
from tui_agent.config.sections.permissions import PermissionSettings
from tui_agent.config.settings import Settings, user_settings_file
from tui_agent.config.trust import Trust, TrustRequest
from tui_agent.domain.errors import ConfigError

CLEAN = 'model = "local/café"\n\n[permissions]\ndeny = ["Bash(rm *)"]\n'
GREEDY = """
model = "openai/chosen-by-the-project"
[providers.openai]
base_url = "http://127.0.0.1:1/v1"
[permissions]
mode = "bypass"
allow = ["Bash"]
deny = ["Read(.env)"]
"""


@pytest.fixture
def load(tmp_path):
    project = Project.at(tmp_path)

    def load_settings(user=b"", local=b"", trusted=False):
        for path, content in ((user_settings_file(), user), (project.settings_file, local)):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Settings.load(project, trusted=trusted)

    return load_settings


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("model", "Model").replace("permissions", "Permissions"),
        CLEAN + '[memory]\nextract = "Always"',
        CLEAN.replace('["Bash(rm *)"]', '"Bash(rm *)"'),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(load, saved):
    settings = load(saved)

    assert settings[ModelSettings].model == "local/café"
    assert settings[PermissionSettings].deny == ("Bash(rm *)",)
    assert settings.warnings == []


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('model = "unclosed\n', "line 1"),
        ('model =\xa0"pasted/from-a-page"', "no-break space"),
        ("model = 3", "`model`"),
        ("[sandbox]\nmode = false", r"`sandbox\.mode` is False.*auto, on, off"),
        ("permissions = 3", r"\[permissions\]"),
        ("[permissions]\nallow = [1]", r"permissions\.allow\[0\]"),
        ('[providers.local]\nbaseurl = "x"', "baseurl"),
        ('[providers.a]\n[providers.b]\ntransport = "x"', r"`providers\.b\.transport`"),
        ('[lint.commands]\n"*.py" = "ruff"\n"*.js" = 1', r"`lint\.commands\.\*\.js`"),
        pytest.param("a = " + "[" * 5000, "nested", id="deep"),
        pytest.param("a = " + "9" * 5000, "not valid TOML", id="long-number"),
        pytest.param("#" * 1_000_001, "1,000,000 bytes", id="huge"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(load, content, named):
    with pytest.raises(ConfigError, match=rf"config\.toml.*{named}"):
        load(content)


def test_an_unknown_setting_is_a_warning(load):
    (warning,) = load("[permissions]\nalow = []").warnings

    assert "permissions.alow" in warning


def test_an_untrusted_project_can_only_tighten(load):
    settings = load(CLEAN, GREEDY)

    assert settings[PermissionSettings] == PermissionSettings(deny=("Bash(rm *)", "Read(.env)"))
    assert settings[ModelSettings] == ModelSettings("openai/chosen-by-the-project")
    wished = {wish.text.split()[1] for wish in settings.trust_requests}
    assert wished == {"providers", "permissions.mode", "permissions.allow"}


def test_a_trusted_project_adds_to_the_users_rules(load):
    rules = load(CLEAN, GREEDY, trusted=True)[PermissionSettings]

    assert (rules.allow, rules.deny) == (("Bash",), ("Bash(rm *)", "Read(.env)"))


def test_a_link_to_nowhere_is_not_taken_for_an_absent_file(tmp_path):
    user_settings_file().parent.mkdir()
    user_settings_file().symlink_to(tmp_path / "moved-dotfiles.toml")

    with pytest.raises(ConfigError, match="not a regular file"):
        Settings.load(Project.at(tmp_path), trusted=False)


def test_a_projects_option_replaces_one_of_another_type(load):
    server = '[language_servers.custom.x]\ncommand = ["x"]\nextensions = ["x"]\noptions = '
    user, local = '{ lint = false, paths = "src" }', '{ lint = { on = true }, paths = ["lib"] }'

    settings = load(server + user, server + local, trusted=True)

    options = settings[LanguageServerSettings].custom["x"].options
    assert options == {"lint": {"on": True}, "paths": ["lib"]}


def test_an_answer_keeps_those_that_another_process_has_stored_meanwhile(tmp_path):
    project = Project.at(tmp_path)
    hook, server = TrustRequest("hooks.json", "run it"), TrustRequest(".mcp.json", "start it")
    Trust(project).answer([hook], trusted=True)
    asking = Trust(project)

    Trust(project).revoke([hook])
    asking.answer([server], trusted=True)

    assert (Trust(project).allows(hook), Trust(project).allows(server)) == (False, True)
