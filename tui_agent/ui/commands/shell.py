"""The user's own shell commands in the transcript."""

from collections.abc import Iterable

from tui_agent.domain.events.user_shell import ShellRan
from tui_agent.ui.panes.transcript.blocks import Block, Look
from tui_agent.ui.panes.transcript.timeline import blocks_of
from tui_agent.ui.panes.transcript.tool_card import ToolCard
from tui_agent.ui.rendering.lines import Line


class _OwnCommand(ToolCard):
    """It starts unfolded: the user ran it to see its output."""

    def render(self, look: Look) -> list[Line]:
        return super().render(look._replace(unfolded=not look.unfolded))


@blocks_of.register
def _shell(event: ShellRan) -> Iterable[Block]:
    card = _OwnCommand(event.call)
    card.finish(event.result, 0)
    yield card
