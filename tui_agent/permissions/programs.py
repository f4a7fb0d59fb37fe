"""What well-known programs do to files, given their arguments."""

import re
from collections.abc import Callable, Sequence

from tui_agent.permissions.command import FIND_RUNNERS

Arguments = Sequence[str]

# They open no file, so even arguments that only bash knows are harmless.
FILELESS = frozenset(
    {"echo", "printf", "true", "false", ":", "pwd", "sleep", "seq", "basename", "dirname", "tr"}
    | {"whoami", "id", "uname", "nproc", "which", "type", "test", "[", "exit", "wait", "expr"}
)
# They show names and sizes, and nothing of what a file holds.
LISTERS = frozenset({"ls", "stat", "du", "df", "realpath", "readlink", "find", "tree", "cd"})
_FIND_ACTIONS = (*FIND_RUNNERS, "-delete", "-fprint", "-fprint0", "-fprintf", "-fls")
_WRITERS = frozenset(
    {"touch", "mkdir", "rm", "rmdir", "mv", "cp", "ln", "tee", "chmod", "chown", "truncate"}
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
_VERSIONED = frozenset(
    {"python", "python3", "node", "npm", "uv", "pip", "cargo", "rustc", "gcc", "make", "ruby"}
)


def only_reads(program: str, arguments: Arguments) -> bool:
    if program in _VERSIONED:
        return list(arguments) == ["--version"]
    return program in FILELESS or (program in _READERS and _READERS[program](arguments))


def changed_paths(program: str, arguments: Arguments) -> list[str] | None:
    """The paths that a command which plainly writes names. None for any other command."""
    paths = operands(arguments)
    if program == "git":
        return [] if paths[:1] and paths[0] in _GIT_WRITERS else None
    if program == "sed":
        return paths[1:] if has_option(arguments, "i", "in-place") else None
    if program not in _WRITERS:
        return None
    return paths[-1:] if program in ("cp", "ln") else paths


def named_paths(program: str, arguments: Arguments) -> list[str]:
    """Whatever among the arguments could be a file, as in `x`, `--file=x`, `-fx` or `HEAD:x`."""
    paths = operands(arguments)
    searches = program in ("grep", "egrep", "fgrep", "rg")
    if searches and not has_option(arguments, "ef", "regexp", "file", "files"):
        paths = paths[1:]
    for argument in arguments:
        if argument.startswith("--"):
            paths.append(argument.partition("=")[2])
        elif argument.startswith("-f"):
            paths.append(argument[2:])
        elif program == "git":
            paths.append(argument.partition(":")[2])
    return [path for path in paths if path]


def searches_hidden_files(program: str, arguments: Arguments) -> bool:
    if program == "rg":
        return has_option(arguments, "u.", "hidden", "unrestricted")
    recursive = program in ("grep", "egrep", "fgrep") and has_option(arguments, "rR", "recursive")
    return recursive and not has_option(arguments, "lLcq")


def included_globs(arguments: Arguments) -> list[str]:
    """The names that grep's `--include` limits it to. Unless that is certain, all of them."""
    joined = "".join(f"\0{argument}" for argument in arguments)
    globs = re.findall(r"\0--include[=\0]([\w*.-]+)(?![^\0])", joined)
    plain = len(globs) == joined.count("\0--inc") and not _UNSURE_INCLUDE.search(joined)
    return globs if globs and plain else ["*"]


def acts_through_options(program: str, arguments: Arguments) -> list[str]:
    """The options that a rule for the program does not cover unless it names them."""
    return [each for each in arguments if each in _FIND_ACTIONS] if program == "find" else []


def operands(arguments: Arguments) -> list[str]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    before = [each for each in arguments[:end] if each == "-" or not each.startswith("-")]
    return [*before, *arguments[end + 1 :]]


def has_option(arguments: Arguments, letters: str, *names: str) -> bool:
    """Letters may be bundled, and long names cut short."""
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
    "uniq": lambda arguments: len(operands(arguments)) < 2,
    "tree": _without("oR"),
    "file": _without("C", "compile"),
    "rg": _without("z", "pre", "hostname-bin", "search-zip"),
    "find": lambda arguments: not acts_through_options("find", arguments),
    "git": _git_reads,
    "sed": _sed_reads,
    "awk": _awk_reads,
}
