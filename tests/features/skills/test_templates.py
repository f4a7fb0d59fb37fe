import subprocess
from pathlib import Path

import pytest

from tui_agent.config.front_matter import Document
from tui_agent.features.skills.loading import Skill
from tui_agent.features.skills.templates import fill_template


async def fill(body, line="", *, is_skill=False, first=0, **fields):
    async def run(command):
        return subprocess.check_output(["/bin/sh", "-c", command], text=True).strip()

    document = Document(Path("/x/SKILL.md"), fields, body)
    return await fill_template(Skill("x", "", document, True, is_skill, first, ()), line, run)


@pytest.mark.parametrize(
    "body",
    [
        "```markdown\nNow: !`echo ran`\n```",
        "~~~\n!`echo ran`\n~~~",
        "1. Write:\n\n   ```\n   !`echo ran`\n   ```",
        "````markdown\n```!\necho ran\n```\n````",
        "<example>\n```\n!`echo ran`\n```\n</example>",
        "> ```\n> !`echo ran`\n> ```",
        "Write:\n\n    !`echo ran`",
        "Write `` !`echo ran` `` there.",
        "<!-- Once:\n!`echo ran` -->",
        "```\n!`echo ran`",
    ],
)
async def test_an_example_is_not_run(body):
    assert await fill(f"`a` !`echo 1`\n```!\necho 2\n```\n{body}") == f"`a` 1\n2\n{body}"


@pytest.mark.parametrize(
    ("body", "line", "expected"),
    [
        ("Fix.", "it's $5\n  now", "Fix.\n\nit's $5\n  now"),
        ("Fix $0.", "a b c", "Fix a.\n\na b c"),
        ("Fix $1.", "12", "Fix $1.\n\n12"),
        ("$0|$1|", "a", "a||"),
        ("$0|$1|$2", r"don't C:\a\d+ won't", r"don't|C:\a\d+|won't"),
        ("$0|$1", """"a b" 'it's c'""", "a b|it's c"),
        ("${ARGUMENTS}", "$0 !`echo ran`", "$0 !`echo ran`"),
        ("$TITLE $HOME", 'TITLE="a b" more', 'a b $HOME\n\nTITLE="a b" more'),
        (r"\$ARGUMENTS", "a", "$ARGUMENTS\n\na"),
    ],
)
async def test_arguments_always_arrive(body, line, expected):
    assert await fill(body, line) == expected


@pytest.mark.parametrize(
    "written", ["$ARGUMENTS", '"$ARGUMENTS"', "'$ARGUMENTS'", '"$(echo $ARGUMENTS)"']
)
async def test_arguments_stay_text_inside_any_quotes(written):
    line = "it's $(pwd) `pwd` a\"b;pwd"
    assert await fill(f"!`echo {written}`", line) == line


async def test_a_skills_own_shell_code_keeps_its_variables():
    body = "```sh\nawk '{print $1}'\n```"
    assert await fill(body, "a b", is_skill=True) == f"{body}\n\na b"


async def test_declared_arguments_go_by_name():
    assert await fill("$issue on $branch", "7 main", arguments=["issue", "branch"]) == "7 on main"
