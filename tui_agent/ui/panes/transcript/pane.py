"""The keys of the Transcript pane."""

import asyncio

from tui_agent.domain.errors import Refusal
from tui_agent.domain.file_references import file_references, may_name_a_file
from tui_agent.domain.locations import Location
from tui_agent.domain.text import one_line
from tui_agent.files.lookup import find_path
from tui_agent.ui.actions import action
from tui_agent.ui.pane import FAR
from tui_agent.ui.panes.transcript.blocks import Block, PromptBlock
from tui_agent.ui.panes.transcript.display import TranscriptDisplay
from tui_agent.ui.panes.transcript.search import TranscriptSearch
from tui_agent.ui.panes.transcript.tool_card import ToolCard
from tui_agent.ui.panes.transcript.view import TranscriptView
from tui_agent.ui.project.workspace import Workspace, workspace_of


def _browsing(pane: "TranscriptPane") -> bool:
    return not pane._typing


class TranscriptPane(TranscriptDisplay):
    """The pane that shows an agent's conversation, with keys to browse, search and copy it."""

    def entered(self) -> None:
        if self._window.cursor is None:
            self._window.place_cursor(-1)
        self._throttle.now()

    def left(self) -> None:
        self._search, self._window.cursor = None, None
        self._window.scroll(0)
        self._throttle.now()

    def move(self, rows: int) -> None:
        window = self._window
        if abs(rows) == 1:
            window.step(rows)
        elif rows == FAR:
            window.jump(1)
        elif rows == -FAR:
            self._with_all_history(lambda: window.jump(-1))
        else:
            window.scroll(rows)
            window.place_cursor(rows)
        if self.controller.place != "transcript":
            window.cursor = None
        self._throttle.now()

    def activate(self) -> None:
        if self._window.cursor is not None:
            self._window.flip(self._window.cursor)
            self._throttle.now()

    def find(self) -> None:
        self._search = search = TranscriptSearch(self._window)
        self._throttle.now()
        self._with_all_history(lambda: search.retype(search.query))

    def hints(self) -> list[tuple[str, str]]:
        return [("↑↓", "earlier, later"), ("enter", "done")] if self._typing else []

    def back(self) -> None:
        if self._search:
            self._search = None
            self._throttle.now()
        elif self._watched_spec.kind == "subagent":  # It takes no prompts, so go to its caller.
            self.controller.watch(self._watched_spec.parent_id)
        else:
            super().back()

    def press(self, key: str) -> bool:
        if not (self._search and self._search.take(key)):
            return False
        self._throttle.now()
        return True

    def unfold_all(self) -> None:
        self._window.flip_all()
        self._throttle.now()

    @action(
        "transcript.fold",
        "Fold or unfold the block",
        "space",
        footer="fold",
        when=lambda pane: pane._block and pane._block.foldable,
    )
    def fold(self) -> None:
        self.activate()

    @action(
        "transcript.agents",
        "Choose whose transcript to see",
        "a",
        footer="agents",
        when=lambda pane: not pane._typing and len(pane.session.state.agents) > 1,
    )
    def choose_agent(self) -> None:
        self.controller.run("app.watch")

    @action("transcript.find", "Find in the transcript", "/", footer="find", when=_browsing)
    def start_finding(self) -> None:
        self.find()

    @action(
        "transcript.earlier_match",
        "Go to the match before",
        "n",
        footer="earlier",
        when=lambda pane: pane._search and not pane._typing,
    )
    def earlier_match(self, direction: int = -1) -> None:
        if self._search:
            self._search.next(direction)
            self._throttle.now()

    @action(
        "transcript.later_match",
        "Go to the match after",
        "N",
        footer="later",
        when=lambda pane: pane._search and not pane._typing,
    )
    def later_match(self) -> None:
        self.earlier_match(1)

    @action(
        "transcript.copy",
        "Copy the paragraph, code or command",
        "y",
        footer="copy",
        when=lambda pane: pane._block,
    )
    def copy_block(self) -> None:
        if self._block:
            self.controller.copy(self._block.copied(whole=False))

    @action(
        "transcript.copy_whole",
        "Copy the whole reply, or the tool's output",
        "Y",
        footer="copy all",
        when=lambda pane: pane._block,
    )
    async def copy_whole(self) -> None:
        if block := self._block:
            self.controller.copy(await self._whole(block))

    @action(
        "transcript.earlier_prompt",
        "Go to your prompt before",
        "[",
        footer="prompt",
        when=_browsing,
    )
    def earlier_prompt(self) -> None:
        self._window.seek(-1, lambda block: isinstance(block, PromptBlock))
        self._throttle.now()

    @action("transcript.later_prompt", "Go to your prompt after", "]")
    def later_prompt(self) -> None:
        self._window.seek(1, lambda block: isinstance(block, PromptBlock))
        self._throttle.now()

    @action(
        "transcript.follow_call",
        "Open the block's file or path:line, or its sub-agent's transcript",
        "o",
        footer="open",
        when=lambda pane: pane._called_agent or pane._called_path or pane._names_a_file,
    )
    async def follow_call(self) -> None:
        from tui_agent.ui.project.viewer import view_file, view_references

        block, workspace = self._block, self._workspace
        if agent_id := self._called_agent:
            self.controller.watch(agent_id)
        elif isinstance(block, ToolCard) and block.path:
            path = find_path(workspace.cwd, block.path)
            await view_file(self.controller, workspace, Location(str(path), block.first_line))
        elif block:
            # A paragraph that names no file stands for its whole reply.
            texts = [await self._whole(block)]
            for text in texts if isinstance(block, ToolCard) else [block.source, *texts]:
                references = await asyncio.to_thread(list, file_references(text))
                if await view_references(self.controller, workspace, references):
                    return
            raise Refusal("This names no file that exists.")

    @action(
        "transcript.output",
        "Read the call's whole output",
        "O",
        footer="output",
        when=lambda pane: isinstance(pane._block, ToolCard) and pane._block.outcome,
    )
    async def read_output(self) -> None:
        from tui_agent.ui.project.viewer import view_text

        if card := self._block:
            title = one_line(card.copied(whole=False), 60) or "Output"
            await view_text(self.controller, self._workspace, title, await self._whole(card))

    def on_transcript_view_reference_clicked(
        self, clicked: TranscriptView.ReferenceClicked
    ) -> None:
        from tui_agent.ui.project.viewer import view_references

        self.controller.spawn(view_references(self.controller, self._workspace, clicked.references))

    async def _whole(self, block: Block) -> str:
        from tui_agent.ui.project.output import whole_output

        text, folder = block.copied(whole=True), self.controller.runtime.project.output
        if not (isinstance(block, ToolCard) and block.result):
            return text
        return await asyncio.to_thread(whole_output, text, folder)

    @property
    def _workspace(self) -> Workspace:
        return workspace_of(self.controller, self.controller.watched)

    @property
    def _names_a_file(self) -> bool:
        return self._block is not None and may_name_a_file(self._block.copied(whole=True))

    @property
    def _typing(self) -> bool:
        return self._search is not None and self._search.typing

    @property
    def _block(self) -> Block | None:
        """The one that the keys act on."""
        window = self._window
        return None if window.cursor is None or self._typing else window.blocks[window.cursor]

    @property
    def _called_agent(self) -> str:
        """Some servers use a call's id again, so such calls and agents pair up from the latest."""
        if not isinstance(card := self._block, ToolCard) or card.call.name != "subagent":
            return ""
        caller = (self.controller.watched, card.call.id)
        specs = (agent.spec for agent in self.session.state.agents.values())
        called = [spec.id for spec in specs if (spec.parent_id, spec.parent_call_id) == caller]
        calls = (each for each in self._window.blocks if isinstance(each, ToolCard))
        cards = [c for c in calls if (c.call.name, c.call.id) == (card.call.name, card.call.id)]
        return dict(zip(reversed(cards), reversed(called), strict=False)).get(card, "")

    @property
    def _called_path(self) -> str:
        return card.path if isinstance(card := self._block, ToolCard) else ""
