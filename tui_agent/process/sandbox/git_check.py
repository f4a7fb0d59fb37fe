"""Refusing a git command that would have to change a file which the sandbox keeps read-only.

Git would change every other file, and leave the checkout half way between two commits. So this
works out which files the command would write, and runs it only if none of them is protected. It
protects nothing itself: the sandbox does that.

It runs as a script inside the sandbox, so it imports only the standard library.
Usage: git_check.py GIT PROTECTED_PATH... -- ARGUMENT...
"""

import os
import re
import shlex
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

_GLOBALS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_STRATEGY = "-X --strategy --strategy-option --cleanup"
# The options whose value may be the next word.
_WITH_VALUE = {
    "switch": "-c -C --create --force-create --orphan --conflict",
    "checkout": "-b -B --orphan --conflict --pathspec-from-file",
    "restore": "-s --source --conflict --pathspec-from-file",
    "merge": f"-m -F -s --message --file --into-name {_STRATEGY}",
    "pull": f"-s --depth --deepen --upload-pack {_STRATEGY}",
    "rebase": f"-s -x -C --onto --exec --empty --whitespace {_STRATEGY}",
    "cherry-pick": f"-m --mainline {_STRATEGY}",
    "revert": f"-m --mainline {_STRATEGY}",
    "stash": "-m --message --pathspec-from-file",
    "clean": "-e --exclude",
    "rm": "--pathspec-from-file",
    "apply": "-p -C --directory --exclude --include --whitespace",
    "am": "-p -C --directory --exclude --include --whitespace",
}
_NAMES = ("--name-only", "--no-renames", "-z")
_REFUSAL = (
    "git {command} was not run, and no file was changed: it would have to change {paths}, which "
    "the sandbox protects because settings there decide what runs later. Run the same command "
    "with `escalate` so that the user can approve it, or ask the user to run it.{instead}"
)


class GitCommandLine:
    """A git command line, and questions about the repository that it would run in."""

    def __init__(self, git: str, words: list[str]) -> None:
        self._git, self.folder = [git], Path.cwd()
        self.name, self.arguments = self._split(words)
        seen = set[str]()
        while self.name not in (*_CHANGES, *seen) and (alias := self.config(f"alias.{self.name}")):
            seen.add(self.name)
            if not alias.startswith("!"):
                self.name, self.arguments = self._split([*shlex.split(alias), *self.arguments])
        self.options: dict[str, str] = {}
        self.operands: list[str] = []
        self.paths: list[str] = []  # What follows `--`.
        self._parse(_WITH_VALUE.get(self.name, "").split())

    def _split(self, words: list[str]) -> tuple[str, list[str]]:
        at = 0
        while at < len(words) and words[at].startswith("-"):
            at += 2 if words[at] in _GLOBALS_WITH_VALUE else 1
        self._git += words[:at]
        for option, value in pairwise(words[:at]):
            self.folder /= value if option == "-C" else ""
        return "".join(words[at : at + 1]), words[at + 1 :]

    def _parse(self, with_value: list[str]) -> None:
        words = iter(self.arguments)
        for word in words:
            if word == "--":
                self.paths = list(words)
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                self.options[name] = next(words, "") if name in with_value and not equals else value
            elif word.startswith("-") and word != "-":
                for after, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in with_value:
                        self.options[f"-{letter}"] = word[after:] or next(words, "")
                        break
                    self.options[f"-{letter}"] = ""
            else:
                self.operands.append("@{-1}" if word == "-" else word)
        if listed := self.value("--pathspec-from-file"):
            file = self.folder / listed
            text = os.fsdecode(_read_input() if listed == "-" else file.read_bytes())
            self.paths += filter(None, text.split("\0" if "\0" in text else "\n"))

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def value(self, *names: str) -> str:
        return next((self.options[name] for name in names if name in self.options), "")

    def ask(self, *arguments: str, stdin: bytes = b"") -> str:
        """Run git and return its output, or "" if it fails.

        The real command will report the error.
        """
        settings = ("diff.relative=false", "core.quotePath=false", "log.showSignature=false")
        argv = [*self._git, *(word for each in settings for word in ("-c", each)), *arguments]
        env = os.environ | {"LC_ALL": "C"}
        return os.fsdecode(subprocess.run(argv, input=stdin, env=env, capture_output=True).stdout)

    def names(self, *arguments: str) -> set[str]:
        return set(self.ask(*arguments).split("\0")) - {""}

    def config(self, name: str) -> str:
        return self.ask("config", "--get", name).strip()

    def enabled(self, option: str, *settings: str) -> bool:
        if self.has(f"--no-{option}") or self.value(f"--{option}") == "false":
            return False
        configured = next(filter(None, map(self.config, settings)), "false")
        return self.has(f"--{option}") or configured.lower() not in ("false", "no", "off", "0")

    def resolve(self, revision: str) -> str:
        return self.ask("rev-parse", "--quiet", "--verify", revision).strip()

    def state(self, name: str) -> str:
        """The content of a file in the git folder, or "" if there is none."""
        file = self.place("--git-path", name)
        return os.fsdecode(file.read_bytes()).strip() if file.is_file() else ""

    def place(self, *question: str) -> Path:
        named = self.ask("rev-parse", *question).removesuffix("\n")
        return self.folder / named

    def between(self, *revisions: str) -> set[str]:
        return self.names("diff", *_NAMES, *revisions, "--")

    def unlike(self, revision: str, *paths: str) -> set[str]:
        """The working files that differ from a commit, or with "" from the index."""
        # Git also rewrites a file that was only touched.
        self.ask("update-index", "-q", "--unmerged", "--refresh")
        return self.names("diff", *_NAMES, *filter(None, [revision]), "--", *paths)

    def touched_by(self, *commits: str) -> set[str]:
        options = ("--no-walk", "--format=", "--root", "-m")
        return self.names("log", *options, *_NAMES, *commits, "--") if commits else set()

    def files(self, *arguments: str) -> set[str]:
        return self.names("ls-files", "-z", "--full-name", *arguments)


def _read_input() -> bytes:
    """Read standard input, and leave it in place for git to read again."""
    import tempfile

    content = sys.stdin.buffer.read()
    with tempfile.TemporaryFile() as copy:
        copy.write(content)
        copy.flush()
        copy.seek(0)
        os.dup2(copy.fileno(), 0)
    os.lseek(0, 0, os.SEEK_SET)
    return content


def _remote_branch(git: GitCommandLine, name: str) -> str:
    """The branch that git would guess is meant by a name which is no local one."""
    found = git.ask("for-each-ref", "--format=%(refname)", f"refs/remotes/*/{name}").split()
    return found[0] if found and not git.resolve(name) else ""


def _switch(git: GitCommandLine) -> set[str]:
    first = "".join(git.operands[:1])
    target = (_remote_branch(git, first) or first) if first else "HEAD"
    if git.name == "checkout":
        revision = target if first and git.resolve(target) else ""
        if paths := [*git.operands[bool(revision) :], *git.paths]:
            changed = git.unlike(revision, *paths)
            # A file that the commit lacks is left alone.
            overlay = revision and not git.has("--no-overlay")
            return changed - (
                git.between("--diff-filter=D", "HEAD", revision) if overlay else set()
            )
    elif git.has("--orphan"):
        return git.files(":/")
    forced = git.has("-f", "--force", "--discard-changes")
    if git.has("-m", "--merge") and git.between("HEAD", target) & git.unlike("HEAD"):
        forced = True  # Git then resets the files, and merges the local changes back in.
    return git.unlike(target) if forced else git.between("HEAD", target)


def _sets_upstream(git: GitCommandLine) -> bool:
    """Whether the command would store an upstream in git's configuration.

    Git stores a new branch's upstream after changing the files, and gives up if it cannot.
    """
    if git.name not in ("switch", "checkout") or len(git.operands) != 1 or git.paths:
        return False
    if git.has("--no-track", "--detach", "-d", "--orphan"):
        return False
    start, automatic = git.operands[0], git.config("branch.autoSetupMerge")
    if git.has("-t", "--track"):
        return True
    if git.has("-b", "-B", "-c", "-C", "--create", "--force-create"):
        full = git.ask("rev-parse", "--symbolic-full-name", start)
        tracked = full.startswith("refs/remotes/") or (automatic == "always" and bool(full))
        return tracked and automatic != "false"
    return automatic != "false" and bool(_remote_branch(git, start))


def _restore(git: GitCommandLine) -> set[str]:
    staged = git.has("-S", "--staged")
    if staged and not git.has("-W", "--worktree"):
        return set()
    source = git.value("-s", "--source") or ("HEAD" if staged else "")
    return git.unlike(source, *git.operands, *git.paths)


def _reset(git: GitCommandLine) -> set[str]:
    target = git.operands[0] if git.operands else "HEAD"
    if git.has("--hard"):
        return git.unlike(target)
    if git.has("--merge"):
        return git.between("--cached", target)
    return git.between("HEAD", target) if git.has("--keep") else set()


def _files_of_merge(git: GitCommandLine, heads: list[str]) -> set[str]:
    changed = git.unlike("HEAD") if git.enabled("autostash", "merge.autoStash") else set()
    for head in heads:
        different = git.between("HEAD", head)
        related = git.ask("merge-base", "HEAD", head)
        changed |= different & git.between(f"HEAD...{head}") if related else different
    return changed


def _merge(git: GitCommandLine) -> set[str]:
    if git.has("--abort"):
        return git.between("--cached", "HEAD")
    return (
        set() if git.has("--continue", "--quit") else _files_of_merge(git, git.operands or ["@{u}"])
    )


def _files_of_rebase(git: GitCommandLine, upstream: str, onto: str, branch: str) -> set[str]:
    """The files that a rebase would change.

    A rebase checks out `onto`, and then passes through each commit that it replays.
    """
    changed = git.unlike("HEAD") if git.enabled("autostash", "rebase.autoStash") else set()
    changed |= git.between("HEAD", branch)
    up_to_date = git.ask("merge-base", upstream, branch).strip() == git.resolve(onto)
    anyway = ("-i", "--interactive", "-f", "--force-rebase", "--no-ff", "-x", "--exec", "--root")
    if up_to_date and not git.has(*anyway, "--signoff", "--autosquash"):
        return changed
    replayed = git.ask("rev-list", "--no-merges", branch, *([f"^{upstream}"] if upstream else []))
    return changed | git.between("HEAD", onto) | git.touched_by(*replayed.split())


def _files_of_continuation(git: GitCommandLine, todo: str, *origins: str) -> set[str] | None:
    """The files that continuing a stopped rebase or cherry-pick changes.

    None if one is starting.
    """
    if git.has("--abort"):
        origin = next(filter(None, map(git.state, origins)), "HEAD")
        return git.unlike(origin) if git.name == "rebase" else git.between("--cached", origin)
    if git.has("--continue", "--skip"):
        left = git.touched_by(*re.findall(r"(?m)^[a-z]+ ([0-9a-f]{4,})\b", git.state(todo)))
        return left | (git.unlike("HEAD") if git.has("--skip") else set())
    return set() if git.has("--quit", "--edit-todo", "--show-current-patch") else None


def _rebase(git: GitCommandLine) -> set[str]:
    origins = ("rebase-merge/orig-head", "rebase-apply/orig-head")
    if (
        changed := _files_of_continuation(git, "rebase-merge/git-rebase-todo", *origins)
    ) is not None:
        return changed
    operands = ["", *git.operands] if git.has("--root") else git.operands or ["@{u}"]
    upstream, branch = [*operands, "HEAD"][:2]
    onto = git.value("--onto") or upstream or branch
    if git.has("--keep-base"):
        onto = git.ask("merge-base", upstream, branch).strip()
    return _files_of_rebase(git, upstream, onto, branch)


def _pull(git: GitCommandLine) -> set[str]:
    """Fetch, and return the files that the pull would change.

    What is coming is known only after a fetch, which changes no working file.
    """
    git.ask("fetch", *git.operands[:1], *(spec.partition(":")[0] for spec in git.operands[1:]))
    heads = re.findall(r"(?m)^([0-9a-f]+)\t\t", git.state("FETCH_HEAD"))
    branch = git.ask("branch", "--show-current").strip()
    if heads and (git.has("-r") or git.enabled("rebase", f"branch.{branch}.rebase", "pull.rebase")):
        return _files_of_rebase(git, heads[0], heads[0], "HEAD")
    return _files_of_merge(git, heads)


def _pick(git: GitCommandLine) -> set[str]:
    changed = _files_of_continuation(git, "sequencer/todo", "sequencer/head")
    return git.touched_by(*git.operands) if changed is None else changed


def _stash(git: GitCommandLine) -> set[str]:
    action, *rest = git.operands or ["push"]
    if action in ("push", "save"):
        paths = [*(rest if action == "push" else []), *git.paths] or [":/"]
        changed = git.names("diff", *_NAMES, "--cached", "--", *paths)
        if not git.has("-S", "--staged"):
            changed |= git.unlike("HEAD", *paths)
        if git.has("-a", "--all"):
            changed |= git.files("--others", "--", *paths)
        elif git.has("-u", "--include-untracked"):
            changed |= git.files("--others", "--exclude-standard", "--", *paths)
        return changed
    if action not in ("pop", "apply", "branch"):
        return set()
    stash = "".join(rest[action == "branch" :][:1]) or "0"
    stash = f"stash@{{{stash}}}" if stash.isdecimal() else stash
    changed = git.between(f"{stash}^", stash) | git.touched_by(f"{stash}^3")
    return changed | (git.between("HEAD", f"{stash}^") if action == "branch" else set())


def _clean(git: GitCommandLine) -> set[str]:
    if git.has("-n", "--dry-run"):
        return set()
    flags = [flag for flag in ("-d", "-x", "-X") if git.has(flag)]
    flags += ["-e", git.value("-e", "--exclude")] if git.has("-e", "--exclude") else []
    said = git.ask("clean", "--dry-run", *flags, "--", *git.operands, *git.paths)
    prefix = git.ask("rev-parse", "--show-prefix").removesuffix("\n")
    return {prefix + name for name in re.findall(r"(?m)^Would remove (.*)", said)}


def _remove_or_move(git: GitCommandLine) -> set[str]:
    named = [*git.operands, *git.paths]
    if git.has("--cached", "-n", "--dry-run") or not named:
        return set()
    if git.name == "rm":
        return git.files("--", *named)
    *sources, destination = named
    prefix = git.ask("rev-parse", "--show-prefix").removesuffix("\n")
    arrivals = {str(Path(prefix, destination, Path(source).name)) for source in sources}
    return git.files("--", *sources) | arrivals


def _apply(git: GitCommandLine) -> set[str]:
    if git.has("--abort"):
        return git.between("--cached", "ORIG_HEAD")
    only_reads = git.has("--check", "--stat", "--numstat", "--summary") and not git.has("--apply")
    resumes = git.has("--continue", "--resolved", "-r", "--skip", "--quit", "--show-current-patch")
    if only_reads or resumes or git.has("--cached"):
        return set()
    files = [name for name in (*git.operands, *git.paths) if name != "@{-1}"]
    patch = b"" if files else _read_input()
    top: list[str] = []
    if git.name == "am":  # Unlike `apply`, it also changes files outside the current folder.
        top = ["-C", str(git.place("--show-toplevel"))]
        files = [str(git.folder / name) for name in files]
    passed = [f"-p{git.value('-p')}"] if git.has("-p") else []
    filters = ("--directory", "--exclude", "--include")
    passed += [f"{name}={git.value(name)}" for name in filters if git.has(name)]
    # Only the new name of a renamed file is listed, so the reverse is read too.
    rows = [
        git.ask(*top, "apply", "--numstat", "-z", *passed, *reverse, "--", *files, stdin=patch)
        for reverse in ([], ["--reverse"])
    ]
    return {row.split("\t", 2)[-1] for row in "".join(rows).split("\0") if row}


def _bisect(git: GitCommandLine) -> set[str]:
    """The files that a bisection could change.

    Any commit between the known ones may be checked out.
    """
    action, *named = git.operands or ["log"]
    if action == "reset":
        return git.between("HEAD", *named[:1] or [git.state("BISECT_START") or "HEAD"])
    if action in ("log", "view", "visualize", "terms"):
        return set()
    known = git.ask("for-each-ref", "--format=%(objectname)", "refs/bisect").split()
    known += [*filter(git.resolve, named), "HEAD"]
    oldest = git.ask("merge-base", "--octopus", *known).strip()
    return git.touched_by(*known, f"^{oldest}")


def _read_tree(git: GitCommandLine) -> set[str]:
    if not git.has("-u") or git.has("--prefix", "-n", "--dry-run") or not git.operands:
        return set()
    tree = git.operands[-1]
    return git.unlike(tree) if git.has("--reset") else git.between("--cached", tree)


def _checkout_index(git: GitCommandLine) -> set[str]:
    overwrites = git.has("-f", "--force") and not git.has("--prefix", "--temp")
    return git.unlike("", *git.operands, *git.paths) if overwrites else set()


# The files that each command would write or remove, from the top of the checkout.
_CHANGES = {
    "switch": _switch,
    "checkout": _switch,
    "restore": _restore,
    "reset": _reset,
    "merge": _merge,
    "rebase": _rebase,
    "pull": _pull,
    "cherry-pick": _pick,
    "revert": _pick,
    "stash": _stash,
    "clean": _clean,
    "rm": _remove_or_move,
    "mv": _remove_or_move,
    "apply": _apply,
    "am": _apply,
    "bisect": _bisect,
    "read-tree": _read_tree,
    "checkout-index": _checkout_index,
}


def refusal(git: GitCommandLine, protected: list[Path]) -> str:
    """The reason why the command must not run, or "" if it may."""
    if git.name not in _CHANGES or git.has("-h", "--help"):
        return ""
    if not (named := git.ask("rev-parse", "--show-toplevel").removesuffix("\n")):
        return ""
    top = Path(named)
    # What did not exist when the sandbox started is not read-only in it.
    locked = [p.resolve() for p in protected if p.exists() and not os.access(p, os.W_OK)]
    config = git.place("--git-path", "config").resolve()
    inside = [path for path in locked if path.is_relative_to(top) and path != config]
    blocked = []
    for name in sorted(_CHANGES[git.name](git)) if inside else ():
        path = Path(os.path.normpath(top / name))
        if any(path.is_relative_to(each) or each.is_relative_to(path) for each in inside):
            blocked.append(name)
    if blocked:
        paths = ", ".join(blocked[:5]) + (" and more" if blocked[5:] else "")
        return _REFUSAL.format(command=git.name, paths=paths, instead="")
    if config in locked and _sets_upstream(git):
        instead = " If the branch needs no upstream, add --no-track instead."
        return _REFUSAL.format(command=git.name, paths=".git/config", instead=instead)
    return ""


def main() -> None:
    program, *words = sys.argv[1:]
    divider = words.index("--")
    protected, words = list(map(Path, words[:divider])), words[divider + 1 :]
    try:
        reason = refusal(GitCommandLine(program, words), protected)
    except (OSError, ValueError) as error:
        reason = f"git was not run, since the sandbox cannot tell what it would change: {error}"
    if reason:
        sys.exit(f"tui-agent: {reason}")
    # Python ignores these signals, and git would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *words])


if __name__ == "__main__":
    main()
