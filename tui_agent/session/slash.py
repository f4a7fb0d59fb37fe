"""The registry of a session's slash commands, which decides what a typed line means."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from tui_agent.domain.commands.slash import LineKind, LineSender, SlashInfo, SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.fuzzy import similar_names
from tui_agent.domain.prefixed_names import find_named
from tui_agent.domain.typed_lines import is_shell_line, split_command, split_first_word

SlashHandler = Callable[[str], Awaitable[SlashReply]]

# A user's own command with one of these names wins, and ours becomes `/builtin:NAME`.
_OVERRIDABLE = {
    *("btw", "grep", "effort"),
    *("commit", "branch", "pr"),
    *("init", "help", "stop", "retry", "inbox", "answer", "plan", "dispatch"),
    *("cancel", "board", "review", "approve", "reject", "dismiss", "merge", "unmerge"),
}

# Nobody watches a schedule, and the model can propose one, so it decides and permits nothing.
_FOR_SCHEDULES = {"help", "plan", "inbox", "review", "diff", "cost", "context", "compact"}
# A chat's peer runs their own session, but changes no setting, rule, mode or stored memory.
_FOR_CHATS = _FOR_SCHEDULES | {
    *("stop", "retry", "answer", "dispatch", "cancel", "board", "skills", "rename"),
    *("approve", "reject", "dismiss", "merge", "unmerge", "critique", "grep", "btw"),
}

# Commands that a surface carries out itself. They are listed so that the others can say where.
_IN_A_TERMINAL = ("exit", "quit", "new", "clear", "sessions", "resume", "serve")
_ON_THE_FULL_SCREEN = (
    *("agent-notes", "hide", "narrower", "paste", "wider", "worktree", "zoom"),
    *("connect", "copy", "editor", "fork", "history", "keymap", "open", "palette", "root"),
    *("status", "suspend", "takeup", "theme", "tree", "trust", "unfold", "watch", "welcome"),
)
_ELSEWHERE = {
    **dict.fromkeys(_IN_A_TERMINAL, "the full-screen interface and in --plain"),
    **dict.fromkeys(_ON_THE_FULL_SCREEN, "the full-screen interface"),
}

# One wrong or swapped letter in four scores 0.75, and `/health` against `/help` scores 0.6.
_TYPO_CUTOFF = 0.75


class SlashCommand(Struct, frozen=True):
    """`run` gets whatever follows the name."""

    info: SlashInfo
    run: SlashHandler


class SlashCommands:
    def __init__(self) -> None:
        self._fixed: list[SlashCommand] = []
        self._sources: list[Callable[[], Iterable[SlashCommand]]] = []

    def add(self, name: str, summary: str, run: SlashHandler, hint: str = "") -> None:
        self._fixed.append(SlashCommand(SlashInfo(name, summary, hint), run))

    def add_source(self, source: Callable[[], Iterable[SlashCommand]]) -> None:
        """Add commands that come and go, such as skills and the prompts of MCP servers."""
        self._sources.append(source)

    def listed(self, sender: LineSender = "user") -> list[SlashInfo]:
        commands = sorted(self._by_name().items())
        return [command.info for _, command in commands if self._may_run(sender, command)]

    def classify(self, line: str, sender: LineSender = "user") -> LineKind:
        """Raises `Refusal` for a command that `sender` may not run. An unknown one is a command."""
        if is_shell_line(line):
            if sender != "user":
                raise Refusal(f"A {sender} cannot run a !command. Ask the agent to run it.")
            return "shell"
        if (words := split_command(line)) is None:
            return "prompt"
        name, rest = words
        if (command := self.find(name)) is None:
            is_prompt = self._is_path(name) or (rest and self._is_route(name))
            return "prompt" if is_prompt else "command"
        if not self._may_run(sender, command):
            raise Refusal(f"A {sender} cannot run /{name}. Type it in tui-agent itself.")
        return "command"

    def command_in(self, line: str, sender: LineSender) -> SlashCommand | None:
        """The command that the line names, or None for a prompt. Refuses what could not run."""
        words = split_command(line)
        return (
            self.require(words[0]) if self.classify(line, sender) == "command" and words else None
        )

    def find(self, name: str) -> SlashCommand | None:
        commands = self._by_name()
        commands |= {f"custom:{n}": each for n, each in commands.items() if each.info.custom}
        commands |= {f"builtin:{each.info.name}": each for each in self._fixed}
        if command := commands.get(name) or commands.get(name.lower()):
            return command
        custom = {each.info.name: each for each in commands.values() if each.info.custom}
        return find_named(name, custom) if "/" not in name else None

    def builtin_spelling(self, name: str) -> str:
        """What to type for a built-in command, which a user's own command may have displaced."""
        return f"/builtin:{name}" if f"builtin:{name}" in self._by_name() else f"/{name}"

    def require(self, name: str) -> SlashCommand:
        if command := self.find(name):
            return command
        if place := _ELSEWHERE.get(name.lower()):
            raise Refusal(f"/{name} works only in {place}.")
        advice = "To send the line as a prompt, begin it with another word."
        if near := self._similar(name):
            advice = f"Did you mean /{near[0]}? {advice}"
        raise Refusal(f"There is no command /{name}. {advice}")

    async def run(self, line: str) -> SlashReply:
        name, rest = split_first_word(line.removeprefix("/"))
        return await self.require(name).run(rest.strip())

    def _similar(self, name: str) -> list[str]:
        return similar_names(name.lower(), [*self._by_name(), *_ELSEWHERE], 1)

    def _is_path(self, name: str) -> bool:
        """Whether a word that names no command is like `/tmp`, `/app.py` or `/*`."""
        if not name or name.lower() in _ELSEWHERE:
            return False
        if os.path.lexists(f"/{name}"):
            return True
        return not (re.fullmatch(r"[\w:-]+", name) or self._is_near_miss(name))

    def _is_route(self, name: str) -> bool:
        """Whether a sentence's first word is like `/health`: plain, and close to no command."""
        if not re.fullmatch(r"[\w-]+", name):
            return False
        return not similar_names(name.lower(), [*self._by_name(), *_ELSEWHERE], 1, _TYPO_CUTOFF)

    def _is_near_miss(self, name: str) -> bool:
        """Whether it is a command but for a stray sign, like `/compact.` or `/help?`."""
        return self.find(name.rstrip(".,;!?")) is not None

    def _may_run(self, sender: LineSender, command: SlashCommand) -> bool:
        if sender == "user" or command.info.custom:
            return True
        allowed = _FOR_CHATS if sender == "chat" else _FOR_SCHEDULES
        return any(each.run is command.run and each.info.name in allowed for each in self._fixed)

    def _by_name(self) -> dict[str, SlashCommand]:
        """Of a custom and a built-in command with one name, the loser gets a prefix."""
        commands = {command.info.name: command for source in self._sources for command in source()}
        for fixed in self._fixed:
            name = fixed.info.name
            rival, commands[name] = commands.get(name), fixed
            yields = name in _OVERRIDABLE
            if rival and (rival.info.custom or yields):
                commands[name], loser = (rival, fixed) if yields else (fixed, rival)
                alias = f"{'builtin' if yields else 'custom'}:{name}"
                commands[alias] = SlashCommand(replace(loser.info, name=alias), loser.run)
        return commands
