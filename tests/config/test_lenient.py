import pytest

from tui_agent.config.front_matter import read_document
from tui_agent.config.lenient import lookup, read_json
from tui_agent.domain.errors import ConfigError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_with_comments_and_trailing_commas(tmp_path, encoding):
    text = '// mine\r\n{"URL": "http://a/*b*/,]", /* two\r\nlines */ "list": [1, 2, // end\r\n],}'
    (file := tmp_path / "a.json").write_bytes(text.encode(encoding))

    assert read_json(file) == {"URL": "http://a/*b*/,]", "list": [1, 2]}
    assert lookup(read_json(file), "url") == "http://a/*b*/,]"


@pytest.mark.parametrize(
    ("read", "text", "problem"),
    [
        (read_json, '/* a\nb */ {\n"a": 1\n"b": 2}', "line 4: not valid JSON"),
        (read_json, "[]", "one JSON object"),
        (read_json, "[" * 100_000, "nested too deeply"),
        (read_document, "\n---\nname: a\n", "line 2: the front matter has no closing"),
        (read_document, "---\nname: a\ntools:\n  - [a\n---\n", "line 3: tools is not valid"),
        (read_document, "---\nname: a\ntools:\n - &a [x]\n - *a\n---\n", "line 3"),
        (read_document, "---\n# note\ntools Read\n---\n", "line 3: expected"),
        (read_document, "---\nname: a\ntools Read\n---\n", "line 3: expected"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_named_with_its_line(tmp_path, read, text, problem):
    (file := tmp_path / "file").write_text(text)

    with pytest.raises(ConfigError, match=f"{file}.*{problem}"):
        read(file)


@pytest.mark.parametrize(
    "front",
    [
        "description: Use when: tests fail",
        'Description: "Use when: tests fail"',
        "description: >\n  Use when:\n  tests fail",
        "description: Use when:\n\ttests fail",
        "description:\n  Use when: tests fail",
        "  description:Use when: tests fail # why",
    ],
)
def test_front_matter_as_people_type_it(tmp_path, front):
    text = f"\ufeff--- \n{front}\n---\nBody\n".replace("\n", "\r\n")
    (file := tmp_path / "SKILL.md").write_bytes(text.encode())

    document = read_document(file)

    assert (document.text("description"), document.body) == ("Use when: tests fail", "Body")


@pytest.mark.parametrize(
    ("front", "tools"),
    [
        ("tools: Read #, Bash", "Read"),
        ("about: when: ever\ntools: Read #Bash", "Read"),
        ("tools: Read: all #, Bash", "Read: all"),
        ("tools:\n  - Read\n  #- Bash", "[Read]"),
        ('about: "one\ntools: Bash"', ""),
        ('about: "\\UFFFFFFFF"\ntools: 007', "007"),
    ],
)
def test_front_matter_grants_only_what_yaml_reads(tmp_path, front, tools):
    (file := tmp_path / "SKILL.md").write_text(f"---\n{front}\n---\n")

    assert read_document(file).text("tools") == tools


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{\r\n"a": "caf\xe9"}', "line 2: the byte 0xE9 is not valid UTF-8"),
        (b'// C:\\x\n{"a": "C:\\dir"}', "line 2: .*backslash"),
    ],
)
def test_settings_are_never_read_as_something_else(tmp_path, content, problem):
    (file := tmp_path / "a.json").write_bytes(content)

    with pytest.raises(ConfigError, match=problem):
        read_json(file)


def test_prose_in_a_legacy_encoding_is_read(tmp_path):
    (file := tmp_path / "SKILL.md").write_bytes("日本語で答えてください。\n".encode("shift_jis"))

    assert read_document(file).body == "日本語で答えてください。"
