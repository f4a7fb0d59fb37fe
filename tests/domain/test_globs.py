import random

import pytest
from pathspec import GitIgnoreSpec

from tests.support.repository import git, write
from tui_agent.domain.globs import expand_choices, path_patterns


def test_patterns_match_what_pathspec_matches():
    dice = random.Random(1)
    segments = ["**", "**", "*", "a", "b", "a*", "*a*b", "*a*a*", "?*[ab]*b", "a\\**"]

    def joined(parts, most):
        return "/".join(dice.choices(parts, k=dice.randint(1, most)))

    for _ in range(500):
        line = dice.choice(["", "/"]) + joined(segments, 6) + dice.choice(["", "", "/"])
        ours, theirs = path_patterns([line]), GitIgnoreSpec.from_lines([line])
        for path in (joined(["a", "b", "ab", "aab", "baba", "a*"], 7) for _ in range(20)):
            assert ours.match_file(path) == theirs.match_file(path), (line, path)


def test_many_wildcards_get_an_answer():
    assert not path_patterns(["*_" * 30 + "*.py"]).match_file("x_" * 100 + ".txt")
    assert not path_patterns(["**/a/" * 30 + "b"]).match_file("a/" * 100 + "c")
    assert path_patterns(["**/a/" * 30 + "b"]).match_file("a/" * 100 + "b")


def test_choices_are_expanded_up_to_a_limit():
    assert expand_choices("{a,b}.{c,d}") == ["a.c", "a.d", "b.c", "b.d"]
    with pytest.raises(ValueError, match="256 choices"):
        expand_choices("{a,b}" * 40)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("pattern", "path"),
    [("a/[[]id]/**", "a/[id]/b"), ("[a&&b||c~~]", "&"), ("[+--]", ","), ("\\[[]a[]", "[[")],
)
def test_punctuation_in_a_set_is_literal_and_warns_of_nothing(pattern, path):
    assert path_patterns([pattern]).match_file(path)
    assert not path_patterns([pattern]).match_file("z")


@pytest.mark.parametrize(
    "line", ["[user-id]", "[!z-a]", "[a-cz-x]", "\\[z-a]", "!", "build\\", "[", "/", "\\"]
)
def test_a_line_that_git_tolerates_matches_what_git_matches(repo, line):
    names = [*"abdiruxz-", "[z-a]", "build", "kept.log"]
    write(repo, {".gitignore": f"{line}\n*.log\n"})

    ignored = git(repo, "check-ignore", "--", *names).split()

    assert list(path_patterns([line, "*.log"]).match_files(names)) == ignored
