"""Real bash against the analysis. Every command here is a marker that only notes its own name."""

import random
import shutil
import subprocess

import pytest

from tui_agent.permissions.shell import analyse

MARKERS = tuple(f"m{number}" for number in range(1, 30))
SHAPES = (
    *("L; L", "L && L", "L || L", "L | L", "L |& L", "L & L", "L\nL", "(L)", "{ L; }", "! L"),
    *("if L; then L; else L; fi", "for v in W; do L; done", "L # W", "L >out", "L 2>&1", "L <<<W"),
    *("v=W; L", "v=W C", "time C", "command C", "env C", "timeout 5 C", "nice -n 1 C", "eval W"),
    *("bash -c 'L'", "echo W | xargs C", "[ W = W ]", "test W W", "printf W W", "export v=W"),
    *("C <<E\nW\nE", "C <<'E'\nW\nE\nL", "C <<-E\n\tW\n\tE", "C <<E | C\nW\nE", "C >out W"),
    *("C\n\\\nC", "C \\\n W", "f() { L; }; f", "[[ W -eq 1 ]]", "case W in *) L;; esac"),
)
WORDS = (
    *("a", "m1", "'m2 x'", '"a b"', "$v", '"$v"', "${v}", "$(L)", '"$(L)"', "`C`", '"`C`"', "<(C)"),
    *("${v:-`C`}", "${v#$(C)}", "$((1))", "'$(m3)'", '"\\$(m3)"', "\\;", "a#b", "{a,b}", "-v"),
    *(
        "'x[$(m3)]'",
        "$'\\x41'",
        "WW",
        "\\ ",
        "''",
        '"a\\"b"',
        "{}",
        "=",
        "\"$(cat <<'E'\nW\nE\n)\"",
    ),
)
NOISE = (*"\\\n\t #;&|'\"`$(){}<>![]=", "\\\n", " \\\n", "\r", "\xa0", "m3", " m3 ", "\nE\n")


def grow(shape, chance, depth):
    def part(letter):
        if letter == "L":
            return grow(
                chance.choice(SHAPES) if depth and chance.random() < 0.5 else "C", chance, 0
            )
        if letter == "C":
            return grow(chance.choice(MARKERS[3:]) + " W" * chance.randrange(3), chance, depth)
        if letter == "W":
            return grow(chance.choice(WORDS), chance, 0) if chance.random() < 0.6 else "a"
        return letter

    return "".join(map(part, shape))


def random_line(chance):
    line = grow(chance.choice(SHAPES), chance, 1)
    for _ in range(chance.choice((0, 1, 1, 2))):
        at = chance.randrange(len(line) + 1)
        line = line[:at] + chance.choice((*NOISE, "")) + line[at + chance.randrange(2) :]
    return line


@pytest.fixture
def really_run(tmp_path):
    """Runs a line where no other program can be found. Returns the markers and the files made."""
    tools, folder, log = tmp_path / "bin", tmp_path / "work", tmp_path / "log"
    tools.mkdir()
    for name in MARKERS:
        (tools / name).write_text(f"#!/bin/sh\necho {name} >>{log}\n")
        (tools / name).chmod(0o755)
    for name in ("bash", "cat", "env", "nice", "timeout", "xargs"):
        if found := shutil.which(name):
            (tools / name).symlink_to(found)

    def run(line):
        folder.mkdir()
        log.write_text("")
        subprocess.run(
            [tools / "bash", "-c", "--", line],
            cwd=folder,
            env={"PATH": str(tools)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        made = {path.name for path in folder.iterdir()}
        shutil.rmtree(folder)
        return set(log.read_text().split()), made

    return run


def check_lines(really_run, seed, count):
    chance, believed = random.Random(seed), 0
    for line in (random_line(chance) for _ in range(count)):
        found = analyse(line)
        if found.understood:
            believed += 1
            ran, made = really_run(line)
            # A wrapper or shell with unknown options is listed itself, and so is never let through.
            listed = {command.program for command in found.commands}
            if not listed & {"bash", "env", "nice", "timeout", "xargs", "command", "time"}:
                assert ran <= listed, repr(line)
                assert made <= {word.text for word in found.writes}, repr(line)
    return believed


def test_bash_runs_and_writes_nothing_that_the_analysis_did_not_list(really_run):
    assert check_lines(really_run, seed=1, count=1500) > 300


@pytest.mark.parametrize(
    "line",
    [
        "m1 <<E\n`m2`\nE",
        "m1 <<-E\n\t$(m2)\n\tE",
        "m1 ${v:-`m2`}",
        "v=a; m1 ${v#$(m2)}",
        "m1\n\\\nm2",
        "m\\\n2",
        "[ -v 'x[$(m2)]' ]",
        "printf -v 'x[$(m2)]' a",
        "v=m2; $v",
    ],
)
def test_a_line_whose_tree_hides_a_command_is_not_believed(really_run, line):
    assert "m2" in really_run(line)[0]
    assert not analyse(line).understood


def test_a_comparison_that_bash_takes_for_a_redirect_is_not_believed(really_run):
    assert really_run("[ a >= b ]")[1] == {"="}
    assert not analyse("[ a >= b ]").understood


@pytest.mark.parametrize(
    ("line", "programs"),
    [
        ("git commit -m \"$(cat <<'EOF'\nFix `x`; $5\n\nMore.\nEOF\n)\"", ["git", "cat"]),
        ("cat > a.py <<'EOF'\nprint(1)\nEOF\npython a.py", ["cat", "python"]),
        ("python - <<'EOF' 2>&1\nprint(1)\nEOF", ["python"]),
        ("pytest -q \\\n  tests 2>&1 | tail -n 20  # the end", ["pytest", "tail"]),
        ('for f in *.py; do wc -l "$f"; done', ["wc"]),
        ('[ -f a ] && grep -E "^a.*b$" a || echo "none: $?"', ["[", "grep", "echo"]),
        ("CI=1 timeout -s KILL 5m nice 'np'm test", ["npm"]),
        ("bash -c 'cd src && make'", ["cd", "make"]),
        ("git show HEAD@{1} HEAD~2 --format=%h -- é.py >/dev/null", ["git"]),
        (r"find . \( -name '*.py' -o -name a \) -exec wc {} \;", ["find"]),
    ],
)
def test_everyday_lines_are_understood(line, programs):
    found = analyse(line)

    assert found.understood
    assert [command.program for command in found.commands] == programs
