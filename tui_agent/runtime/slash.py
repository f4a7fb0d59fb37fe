"""The slash commands that work on every surface."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from tui_agent.domain.commands.slash import SlashInfo, SlashReply
from tui_agent.domain.errors import Refusal

SlashHandler = Callable[[str], Awaitable[SlashReply]]


@dataclass(frozen=True)
class SlashCommand:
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
        """For commands that come and go. They never replace one that was added by name."""
        self._sources.append(source)

    def listed(self) -> list[SlashInfo]:
        return [command.info for _, command in sorted(self._by_name().items())]

    async def run(self, line: str) -> SlashReply:
        name, *rest = line.removeprefix("/").split(maxsplit=1) or [""]
        commands = self._by_name()
        if name not in commands:
            near = [f" Did you mean /{match}?" for match in get_close_matches(name, commands, 1)]
            raise Refusal(f"There is no command /{name}.{''.join(near)}")
        return await commands[name].run("".join(rest).strip())

    def _by_name(self) -> dict[str, SlashCommand]:
        found = [command for source in self._sources for command in source()]
        return {command.info.name: command for command in (*found, *self._fixed)}
