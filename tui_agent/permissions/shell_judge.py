"""Judging a shell line: each of its commands, each redirect, and the files that they name."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from textwrap import shorten

from msgspec.structs import replace

from tui_agent.config.secrets import USER_SECRETS
from tui_agent.domain.access import Grant, Mode, RunCommand, Scope
from tui_agent.domain.text import one_line
from tui_agent.permissions import programs
from tui_agent.permissions.builtin_deny import forbidden_effect
from tui_agent.permissions.command import ShellCommand
from tui_agent.permissions.decision import (
    Decision,
    by_rule,
    read_only_refusal,
    strictest,
    whole_tool,
)
from tui_agent.permissions.network import needs_network
from tui_agent.permissions.paths import PathJudge
from tui_agent.permissions.reach import is_known
from tui_agent.permissions.rules import Rule, RuleBook
from tui_agent.permissions.shell import ShellLine, analyse
from tui_agent.permissions.suggestions import command_rule, exact_rule
from tui_agent.permissions.sweeps import MAX_FOLDERS, SweepJudge
from tui_agent.permissions.words import MAX_MATCHES

_NO_RULE = "no rule allows "
_NAMED_WIDTH = 60
_READS = Decision("allow", "it only reads")
_CONFINED = Decision("allow", "the sandbox confines it")


@dataclass
class LineJudge:
    rules: RuleBook
    paths: PathJudge
    scope: Scope
    mode: Mode
    sandboxed: bool
    sweeps: bool = True  # Whether to list the files that commands reach without naming them.

    def judge(self, need: RunCommand) -> Decision:
        text = need.command.strip(" \t\n")
        line = analyse(text)
        if harm := forbidden_effect(text, line, self.scope.cwd):
            return Decision("deny", f"it would {harm}, which is never allowed")
        self._folders = self._folders_visited(line)
        self._permit = self._permit_for_all(text)
        reading = [self._only_reads(command) for command in line.commands]
        harmless = line.understood and all(reading) and not line.writes
        parts = [*self._objections(text, line), *self._redirects(line)]
        whole_line = (exact_rule(text),)
        for index, (command, reads) in enumerate(zip(line.commands, reading, strict=True)):
            fed = line.feeds(index)
            offer = command_rule(command, text, fed=fed) if line.understood else whole_line[0]
            parts += self._reader(command) if reads else self._other(command, offer, fed)
        if not line.understood:
            unclear = self._judge_without_rule("the line uses shell syntax that rules cannot judge")
            parts = [each for each in parts if not _offers_command(each)]
            parts.append(replace(unclear, always=whole_line))
        elif any(each.always == whole_line for each in parts):
            # The one rule for the whole line replaces those for its commands.
            parts = [replace(p, always=whole_line) if _offers_command(p) else p for p in parts]
        if self.sweeps and all(each.verdict != "deny" for each in parts):
            parts += SweepJudge(self.paths, self.scope, self._folders).objections(line)
        if need.escalate and self.sandboxed:
            parts.append(self._escalation())
        decision = strictest(parts or [_READS])
        if decision.verdict == "ask":
            decision = replace(decision, reason=_every_reason([decision, *parts]))
        return replace(decision, grant=self._grant(decision, parts, harmless))

    @property
    def _read_only(self) -> bool:
        return self.scope.read_only or self.mode == "plan"

    @property
    def _is_confined(self) -> bool:
        return self.sandboxed and (self.scope.is_childs or self._read_only)

    @property
    def _is_auto(self) -> bool:
        """Whether it is `auto` mode alone that lets commands run unasked in the sandbox."""
        return self.mode == "auto" and self.sandboxed and not self._is_confined

    def _grant(self, decision: Decision, parts: list[Decision], harmless: bool) -> Grant:
        """The access that the line gets in the sandbox.

        It gets the network only if the user or a rule approved the whole line.
        """
        ruled = any(each.rule for each in parts) and _CONFINED.reason not in (
            each.reason for each in parts
        )
        vouched = decision.verdict == "ask" or ruled or self._permit is not None
        if self._read_only:
            return Grant(writes=False, network=vouched and harmless)
        return Grant(writes=vouched or not harmless, network=vouched)

    def _permit_for_all(self, text: str) -> Decision | None:
        if self.scope.approved:
            return Decision("allow", "the user has approved it")
        if self.mode == "bypass":
            return Decision("allow", "the mode is bypass")
        return by_rule(
            self.rules, ("allow",), "Bash", lambda r: whole_tool(r) or r.is_exactly(text)
        )

    def _judge_without_rule(self, reason: str, *always: str, leaves: bool = False) -> Decision:
        """The decision on a part that may change something and has no rule of its own.

        A part that `leaves` the workspace, for the network or another folder, asks in `auto` mode.
        """
        if self._read_only:
            return _CONFINED if self.sandboxed else read_only_refusal(self.scope.read_only)
        confined = self._is_confined or (self._is_auto and not leaves)
        return self._permit or (_CONFINED if confined else Decision("ask", reason, always))

    def _escalation(self) -> Decision:
        if self._read_only:
            return read_only_refusal(self.scope.read_only)
        if self.mode == "bypass" and not self.scope.isolated:
            return Decision("allow", "the mode is bypass")
        return Decision("ask", "it would run outside the sandbox")

    def _objections(self, text: str, line: ShellLine) -> Iterator[Decision]:
        forms = {
            text,
            *(form for each in line.commands + line.suspects for form in each.texts_for_deny_rules),
        }
        if ruled := by_rule(
            self.rules, ("deny", "ask"), "Bash", lambda rule: any(map(rule.matches_command, forms))
        ):
            yield ruled

    def _redirects(self, line: ShellLine) -> Iterator[Decision]:
        for word in line.reads:
            yield from self._reads([word.text], self._permit, contents=True)
        for path in (folder / word.text for word in line.writes for folder in self._folders):
            if self._read_only:
                yield read_only_refusal(self.scope.read_only)
            elif objection := self.paths.objection(path, self.scope, self.mode, writes=True):
                yield objection
            else:
                decision = self.paths.judge(path, self.scope, self.mode, writes=True)
                reason = f"it writes to {one_line(path.name)}"
                allowed = decision.verdict == "allow"
                yield (
                    replace(decision, rule=None)
                    if allowed
                    else self._judge_without_rule(reason, *decision.always, leaves=True)
                )

    def _reader(self, command: ShellCommand) -> Iterator[Decision]:
        permit = self._own_rule(command) or self._permit
        yield permit or _READS
        if command.program not in programs.FILELESS:
            arguments = self._arguments(command) or []
            named = programs.named_paths(command.program, arguments)
            yield from self._reads(named, permit, contents=command.program not in programs.LISTERS)
            if programs.searches_hidden_files(command.program, arguments):
                yield from self._judge_unnamed_secrets(named, command, permit)

    def _other(self, command: ShellCommand, offer: str | None, fed: bool) -> Iterator[Decision]:
        program = command.program
        arguments = self._arguments(command) or [
            each for word in command.words[1:] for each in word.guesses(self.scope.cwd)
        ]
        changed = programs.changed_paths(program, arguments)
        offered = [offer] if offer else []
        reason = _NO_RULE + _first_words(command.written)
        leaving = self._reason_for_leaving(command, arguments) if self._is_auto else ""
        unruled = self._judge_without_rule(leaving or reason, *offered, leaves=bool(leaving))
        if self._read_only:
            yield unruled if changed is None else read_only_refusal(self.scope.read_only)
        else:
            unruled = self._own_rule(command, fed=fed) or unruled
            yield unruled
        for path in (folder / name for name in changed or () for folder in self._folders):
            if objection := self.paths.objection(path, self.scope, self.mode, writes=True):
                yield objection
        if changed is None or program in ("cp", "mv"):
            named = programs.named_paths(program, arguments)
            for name in named:
                # For an unknown program, as in `kubectl get secrets`, a word is seldom a folder.
                word = "/" not in name and os.path.isdir(self.scope.cwd / name)  # noqa: PTH112
                # The sandbox hides these, and a yes to a question would uncover them.
                hidden = unruled is _CONFINED and name not in command.arguments and _is_secret(name)
                for decision in self._reads([name], _READS, contents=True):
                    if decision.rule:
                        if is_known(program) or not word:
                            yield decision
                    elif decision.verdict == "deny" or not hidden:
                        yield decision

    def _reason_for_leaving(self, command: ShellCommand, arguments: list[str]) -> str:
        """Why the command needs more than the workspace, or nothing if it does not say so."""
        program = command.program
        if needs_network(program, arguments):
            return f"{program} uses the network"
        changed = programs.changed_paths(program, arguments) or ()
        for name in (*changed, *programs.named_paths(program, arguments)):
            for path in (folder / name for folder in self._folders):
                writes = name in changed
                if str(path) != os.devnull and (writes or os.path.lexists(path)):
                    decision = self.paths.judge(path, self.scope, self.mode, writes=writes)
                    if decision.verdict == "ask" and not self.paths.is_inside(path, self.scope):
                        return decision.reason
        return ""

    def _reads(
        self, names: list[str], permit: Decision | None, *, contents: bool
    ) -> Iterator[Decision]:
        """Yield the decisions on reading the named files.

        If the command has a `permit`, only objections to the file itself count.
        """
        for path in {folder / name for name in names for folder in self._folders}:
            if not os.path.lexists(path) or str(path) == os.devnull:
                continue
            decision = self.paths.judge(path, self.scope, self.mode, writes=False)
            if decision.verdict == "allow":
                continue
            if self.paths.objection(path, self.scope, self.mode, writes=False):
                if contents or decision.rule or not path.is_relative_to(self.scope.workspace):
                    yield decision
            elif not (permit or (self.sandboxed and self.scope.is_childs)):
                yield decision

    def _judge_unnamed_secrets(
        self, names: list[str], command: ShellCommand, permit: Decision | None
    ) -> Iterator[Decision]:
        """Yield the decisions on secrets that a recursive search would print without naming them.

        The user's rules for such files are applied by `SweepJudge`.
        """
        # An option's value is among the names, and must not hide that the default is searched.
        named = {start / name for name in names for start in self._folders}
        globs = programs.included_globs(command.arguments)
        for folder in set(filter(os.path.lexists, named)) or self._folders:
            with suppress(OSError, ValueError):
                for path in islice(folder.iterdir(), MAX_MATCHES):
                    if not (any(fnmatchcase(path.name, glob) for glob in globs) or path.is_dir()):
                        continue
                    found = self.paths.objection(path, self.scope, self.mode, writes=False)
                    if found and not (found.rule or permit or self._is_confined):
                        reason = f"it searches {path.name}, which may hold secrets"
                        yield Decision("ask", reason, (exact_rule(command.written),))

    def _own_rule(self, command: ShellCommand, *, fed: bool = False) -> Decision | None:
        """The decision of a rule that matches the command, if there is one.

        `Bash(python -)` does not cover whatever program is fed to it. `Bash(python *)` does.
        """
        obeys = fed and programs.runs_its_input([word.text for word in command.words])
        acting = programs.acts_through_options(command.program, command.arguments)

        def matches(rule: Rule) -> bool:
            named = all(option in (rule.pattern or "") for option in acting)
            named &= not obeys or (rule.pattern or "*").endswith("*")
            return named and any(map(rule.matches_command, command.texts_for_allow_rules))

        return by_rule(self.rules, ("allow",), "Bash", matches)

    def _only_reads(self, command: ShellCommand) -> bool:
        if command.variables or not command.words:
            return not command.variables
        name = command.words[0].text
        if name in programs.FILELESS:
            return True
        arguments = self._arguments(command)
        return arguments is not None and programs.only_reads(name, arguments)

    def _arguments(self, command: ShellCommand) -> list[str] | None:
        """The command's arguments with patterns expanded, since a file's name can be an option."""
        arguments: list[str] = []
        for word in command.words[1:]:
            for folder in self._folders if word.pattern else self._folders[:1]:
                if (values := word.values(folder)) is None:
                    return None
                arguments += values
        return arguments

    def _folders_visited(self, line: ShellLine) -> list[Path]:
        """Every folder in which a command of the line might run.

        Any `cd` may fail or be skipped, so a relative path is judged from each of these.
        """
        folders = [self.scope.cwd]
        for command in line.commands:
            arguments = command.arguments
            if command.program == "git" and "-C" in arguments[:2]:
                arguments = arguments[arguments.index("-C") + 1 :][:1]
            elif command.program not in ("cd", "pushd"):
                continue
            target = arguments[-1] if arguments else Path.home()
            folders = list(dict.fromkeys([*folders, *(folder / target for folder in folders)]))
            if len(folders) > MAX_FOLDERS or any(word.pattern for word in command.words[:2]):
                line.understood = False
                break
        return folders


def _first_words(command: str) -> str:
    text = one_line(command, 10 * _NAMED_WIDTH)
    width = max(_NAMED_WIDTH, len(text.partition(" ")[0]) + 2)
    return shorten(text, width, placeholder=" …", break_on_hyphens=False)


def _every_reason(parts: list[Decision]) -> str:
    """The reasons of all the parts that ask, with the commands that lack a rule in one list."""
    reasons = dict.fromkeys(each.reason for each in parts if each.verdict == "ask")
    commands = [each.removeprefix(_NO_RULE) for each in reasons if each.startswith(_NO_RULE)]
    others = [each for each in reasons if not each.startswith(_NO_RULE)]
    return ", and ".join([*others, _NO_RULE + ", nor ".join(commands)] if commands else others)


def _is_secret(name: str) -> bool:
    """Whether it is among the user's secrets, which a command without network cannot see."""
    path = Path(os.path.normpath(name))
    return any(path.is_relative_to(Path.home() / each) for each in USER_SECRETS)


def _offers_command(decision: Decision) -> bool:
    return "".join(decision.always).startswith("Bash(")
