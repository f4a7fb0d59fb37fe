"""What well-known programs do to files, given their arguments."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile
from pathlib import PurePath

from tui_agent.permissions.command import FIND_RUNNERS, GIT_OPTIONS_WITH_VALUE
from tui_agent.permissions.options import Parsed, parse

Arguments = Sequence[str]

# They open no file, so even arguments that only bash knows are harmless.
FILELESS = frozenset(
    {"echo", "printf", "true", "false", ":", "pwd", "sleep", "seq", "basename", "dirname", "tr"}
    | {"whoami", "id", "uname", "nproc", "which", "type", "test", "[", "exit", "wait", "expr"}
)
# They show names and sizes, and nothing of what a file holds.
LISTERS = frozenset({"ls", "stat", "du", "df", "realpath", "readlink", "find", "tree", "cd"})
SHELLS = ("bash", "sh", "dash", "zsh")
_SEARCHERS = ("grep", "egrep", "fgrep", "rgrep", "rg", "ag", "ack")
_SEARCH_OPTIONS = "e regexp f file m max-count A B C after-context before-context context"
# For each program, the options that take a value.
WITH_VALUE = {
    **dict.fromkeys(_SEARCHERS, f"{_SEARCH_OPTIONS} d D directories include exclude exclude-dir"),
    "rg": f"{_SEARCH_OPTIONS} g glob iglob t type T type-not type-add d max-depth r replace j"
    " threads M max-columns E encoding color colors sort sortr max-filesize ignore-file engine",
    **dict.fromkeys(("cp", "mv", "ln"), "t target-directory S suffix"),
    "install": "t target-directory m mode o owner g group",
    "rsync": "e rsh f filter exclude include exclude-from",
    "scp": "i P o F",
    "tar": "f file C directory T files-from X exclude-from exclude I strip-components transform",
    "unzip": "d x P",
    "diff": "x exclude X I U C L label from-file to-file",
    "sed": "e expression f file",
    "perl": "e E M I",
    "tree": "I P L",
    "du": "d exclude",
    "ls": "I ignore hide",
    "git grep": f"{_SEARCH_OPTIONS} max-depth threads",
    "git log": "n max-count skip since after until before author grep S G",
    "git checkout": "b B orphan",
    "git switch": "c C create orphan",
    "git restore": "s source",
    "git clean": "e exclude",
    "git stash": "m message",
    "git archive": "o output format prefix",
}
# Among those, the ones whose value is a pattern or plain text.
_NO_FILES = "e regexp g glob iglob t type include exclude exclude-dir x I P ignore hide grep S G m"
_FIND_NAME_TEST = re.compile(r"-i?(name|path|wholename|regex)")
_GIT_HISTORY = ("log", "show", "diff", "whatchanged", "format-patch")
_FIND_ACTIONS = (*FIND_RUNNERS, "-delete", "-fprint", "-fprint0", "-fprintf", "-fls")
_WRITERS = frozenset(
    {"touch", "mkdir", "rm", "rmdir", "mv", "cp", "ln", "tee", "chmod", "chown", "truncate"}
    | {"unlink", "shred", "chgrp"}
)
_GIT_WRITERS = frozenset(
    {"add", "commit", "checkout", "switch", "restore", "reset", "merge", "rebase", "push", "pull"}
    | {"rm", "mv", "cherry-pick", "revert"}
)
_GIT_READERS = frozenset(
    {"status", "log", "diff", "show", "blame", "shortlog", "describe", "rev-parse", "rev-list"}
    | {"ls-files", "ls-tree", "cat-file", "merge-base", "show-ref", "for-each-ref", "grep"}
    | {"diff-tree", "name-rev", "check-ignore", "count-objects", "version", "--version"}
)
_GIT_LISTINGS = {
    name: re.compile(pattern)
    for name, pattern in {
        "branch": r"( (-[arv]+|--(all|remotes|verbose|show-current|(sort|format)=\S+)))*"
        r"( (-l|--list|--contains|--merged|--no-merged)( [^-\s]\S*)?)?",
        "tag": r"( (-n\d*|--sort=\S+))*( (-l|--list|--contains|--points-at)( [^-\s]\S*)?)?",
        "remote": r"( -v| --verbose| get-url \w+)?",
        "stash": r" (list|show)( .*)?",
        "worktree": r" list( .*)?",
        "reflog": r"( (show|-\S+)( (-\S+|\d+|HEAD))*)?",
        "config": r"( --(global|local))? (--get(-all|-regexp)? \S+|--list|-l|\w+\.[\w.]+)",
    }.items()
}
# An `--exclude` can let the rest back in, and `--include` may be an operand or an option's value.
_UNSURE_INCLUDE = re.compile(r"\0--ex(?!clude-dir)|\0--\0|\0(-\w*[ef]|--[\w-]+)\0--inc")
_SED_ADDRESS = r"(\d+|\$|/[^/\\\[\n]*/)"
_SED_STEP = rf"\s*({_SED_ADDRESS}(,\+?{_SED_ADDRESS})?)?([pdq=]|s/[^/\\\[\n]*/[^/\\\n]*/[gpI\d]*)"
_SED_SCRIPT = re.compile(rf"{_SED_STEP}(;{_SED_STEP})*;?")
_OBEYS_INPUT = re.compile(r"sqlite3|psql|mysql|mariadb|duckdb|mongosh|redis-cli|ssh|xargs|ed|at")
_INTERPRETER = re.compile(
    r"(i?python|pypy|node|deno|bun|tsx|ts-node|ruby|irb|perl|php|lua|R|julia|pwsh|osascript)[\d.]*"
    rf"|(ba|da|z|k|c|tc|fi)?sh|source|{_OBEYS_INPUT.pattern}"
)
_VERSIONED = frozenset(
    {"python", "python3", "node", "npm", "uv", "pip", "cargo", "rustc", "gcc", "make", "ruby"}
)


def only_reads(program: str, arguments: Arguments) -> bool:
    if program in _VERSIONED:
        return list(arguments) == ["--version"]
    return program in FILELESS or (program in _READERS and _READERS[program](arguments))


def changed_paths(program: str, arguments: Arguments) -> list[str] | None:
    """The paths that a command names, if it clearly writes. None for any other command."""
    if program == "git":
        return [] if git_parts(arguments)[1] in _GIT_WRITERS else None
    parsed = parse(arguments, WITH_VALUE.get(program, ""))
    if program in ("sed", "perl"):
        in_place = has_option(
            [each for each in arguments if each[:2] not in ("-M", "-I")], "i", "in-place"
        )
        has_script = parsed.has("e E" if program == "perl" else "e f expression file")
        return parsed.operands[0 if has_script else 1 :] if in_place else None
    if program not in _WRITERS:
        return None
    into = parsed.values("t target-directory") if program in ("cp", "ln", "mv") else []
    return (into or parsed.operands[-1:]) if program in ("cp", "ln") else parsed.operands + into


def named_paths(program: str, arguments: Arguments) -> list[str]:
    """Whatever among the arguments could be a file, as in `x`, `--file=x`, `-fx` or `HEAD:x`."""
    if program == "find":
        return [
            each
            for before, each in pairwise(["", *arguments])
            if not _FIND_NAME_TEST.fullmatch(before) and each[:1] != "-"
        ]
    paths, searches, with_value = [], program in _SEARCHERS, WITH_VALUE.get(program, "")
    if program == "git":
        folder, name, rest = git_parts(arguments)
        before = arguments[: len(arguments) - len(rest)]
        paths += [folder, *(each.partition("=")[2] for each in before)]
        paths += [each.partition(":")[2] for each in rest if each[:1] != ":"]
        arguments, searches, with_value = rest, name == "grep", git_options(name)
    parsed = parse(arguments, with_value)
    paths += searched_paths(parsed) if searches else parsed.operands
    no_files = _NO_FILES.split() if with_value else []
    paths += [value for name, value in parsed.options if name not in no_files]
    paths += [each[2:] for each in arguments if each.startswith("-f")]
    return [path for path in paths if path]


def searched_paths(parsed: Parsed) -> list[str]:
    """The paths that a search command is given.

    The first operand of a search is its pattern, unless an option gives that.
    """
    return parsed.operands[0 if parsed.has("e f regexp file files") else 1 :]


def git_parts(arguments: Arguments) -> tuple[str, str, Arguments]:
    """The folder that `-C` names, the subcommand, and its arguments."""
    folder = ""
    while arguments and arguments[0].startswith("-"):
        if arguments[0] == "-C":
            folder = str(PurePath(folder, *arguments[1:2]))
        arguments = arguments[2 if arguments[0] in GIT_OPTIONS_WITH_VALUE else 1 :]
    return folder, "".join(arguments[:1]), arguments[1:]


def git_options(subcommand: str) -> str:
    """The options of a git subcommand that take a value."""
    return WITH_VALUE.get(f"git {subcommand}", WITH_VALUE["git log"] * (subcommand in _GIT_HISTORY))


def searches_hidden_files(program: str, arguments: Arguments) -> bool:
    if program == "rg":
        return has_option(arguments, "u.", "hidden", "unrestricted")
    recursive = program in ("grep", "egrep", "fgrep") and has_option(arguments, "rR", "recursive")
    return recursive and not has_option(arguments, "lLcq")


def included_globs(arguments: Arguments) -> list[str]:
    """The patterns of grep's `--include`, or one that matches everything if they are uncertain."""
    joined = "".join(f"\0{argument}" for argument in arguments)
    globs = re.findall(r"\0--include[=\0]([\w*.-]+)(?![^\0])", joined)
    plain = len(globs) == joined.count("\0--inc") and not _UNSURE_INCLUDE.search(joined)
    return globs if globs and plain else ["*"]


def is_interpreter(word: str) -> bool:
    return _INTERPRETER.fullmatch(word.rpartition("/")[2]) is not None


def runs_its_input(words: Arguments) -> bool:
    """Whether an interpreter among the words has no script, and so obeys what it is fed."""
    if words[-1:] == ["-"] and "run" in words:  # As in `uv run -`.
        return True
    for index, word in enumerate(words):
        if is_interpreter(word):
            rest = words[index + 1 :]
            options = list(takewhile(lambda each: each.startswith("-"), rest))
            if _OBEYS_INPUT.fullmatch(PurePath(word).name) or {"-", "-s", "-i"} & set(options):
                return True
            scripts = [each for each in rest if re.search(r"\w\.\w|/", each)]
            inline = any(re.fullmatch(r"-[a-z]*[cem]|--eval", each) for each in options)
            return not (inline or scripts) or any(each.startswith("/dev/") for each in scripts)
    return False


def acts_through_options(program: str, arguments: Arguments) -> list[str]:
    """The options that a rule for the program does not cover unless it names them."""
    return [each for each in arguments if each in _FIND_ACTIONS] if program == "find" else []


def has_option(arguments: Arguments, letters: str, *names: str) -> bool:
    """Whether one of the options is given, also as part of `-abc` or as a shortened long name."""
    for argument in arguments:
        if argument.startswith("--"):
            written = argument[2:].partition("=")[0]
            if written and any(name.startswith(written) for name in names):
                return True
        elif argument.startswith("-") and set(argument[1:]) & set(letters):
            return True
    return False


def _without(letters: str = "", *names: str) -> Callable[[Arguments], bool]:
    return lambda arguments: not has_option(arguments, letters, *names)


def _git_reads(arguments: Arguments) -> bool:
    while arguments and arguments[0] in ("--no-pager", "--no-optional-locks", "-C"):
        arguments = arguments[2 if arguments[0] == "-C" else 1 :]
    if not arguments:
        return False
    name, *rest = arguments
    runs = ("output", "ext-diff", "open-files-in-pager", "textconv", "filters", "help")
    if has_option(rest, "O" if name == "grep" else "", *runs):
        return False
    listing = _GIT_LISTINGS.get(name)
    return name in _GIT_READERS or bool(listing and listing.fullmatch(" ".join(["", *rest])))


def _sed_reads(arguments: Arguments) -> bool:
    rest = [each for each in arguments if not re.fullmatch(r"-[nEr]+", each)]
    plain = bool(rest) and not any(each.startswith("-") for each in rest)
    return plain and _SED_SCRIPT.fullmatch(rest[0]) is not None


def _awk_reads(arguments: Arguments) -> bool:
    rest = [each for each in arguments if not re.fullmatch(r"-F.+", each)]
    plain = bool(rest) and not any(each.startswith("-") for each in rest)
    return plain and not re.search(r"system|getline|ARGV|[|@\\]|print[\s\S]*>", rest[0])


_READERS: dict[str, Callable[[Arguments], bool]] = {
    **dict.fromkeys(("cat", "head", "tail", "nl", "tac", "rev", "cut", "paste"), _without()),
    **dict.fromkeys(("grep", "egrep", "fgrep", "diff", "cmp", "comm", "column"), _without()),
    **dict.fromkeys(("ls", "stat", "df", "realpath", "readlink", "od", "strings"), _without()),
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum", "shasum", "base64"), _without("o")),
    **dict.fromkeys(("wc", "du"), _without("", "files0-from")),
    **dict.fromkeys(("jq", "hexdump", "fold"), _without()),
    "cd": lambda arguments: len(arguments) == 1 and not arguments[0].startswith("-"),
    "command": lambda arguments: list(arguments[:1]) in (["-v"], ["-V"]),
    "set": lambda arguments: bool(re.fullmatch(r"(-[eux]*(o pipefail)? ?)+", " ".join(arguments))),
    "date": lambda arguments: all(re.fullmatch(r"\+.*|-u|-R|-I\w*", each) for each in arguments),
    "sort": _without("oT", "output", "compress-program", "files0-from", "temporary-directory"),
    "uniq": lambda arguments: len(parse(arguments).operands) < 2,
    "tree": _without("oR"),
    "file": _without("C", "compile"),
    "rg": _without("z", "pre", "hostname-bin", "search-zip"),
    "find": lambda arguments: not acts_through_options("find", arguments),
    "git": _git_reads,
    "sed": _sed_reads,
    "awk": _awk_reads,
}
