"""The Blackboard pane: what the agents and the user tell each other, in threads."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from rich.segment import Segment
from textual.app import ComposeResult

from tui_agent.domain.board import USER, Post, PostKind
from tui_agent.domain.commands.plan import MarkBoardRead, PostToBoard
from tui_agent.domain.events import Record
from tui_agent.domain.events.plan import PostAdded
from tui_agent.domain.signals import Signal
from tui_agent.domain.text import counted, one_line
from tui_agent.ui.actions import action
from tui_agent.ui.controller import PickerRow, UiController
from tui_agent.ui.panes.list_pane import ListPane
from tui_agent.ui.rendering.lines import Line, first_lines, hang, render_text, span
from tui_agent.ui.rendering.markdown import gist, render_markdown
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.widgets.rows import Row, spread

_COLOURS = {"risk": "warning", "blocker": "error", "help": "accent", "decision": "success"}
_USES: dict[PostKind, str] = {
    "info": "Something worth knowing",
    "decision": "What has been settled",
    "risk": "What may go wrong",
    "help": "A question",
    "blocker": "What stops the work",
}
_PREVIEW_LINES = 2


def threads(posts: Sequence[Post]) -> list[list[Post]]:
    """Each opening post with all that answers it. The thread last written to comes last."""
    opening_of: dict[int | None, int] = {}
    by_opening: dict[int, list[Post]] = {}
    for post in posts:
        opening = opening_of[post.id] = opening_of.get(post.reply_to, post.id)
        by_opening[opening] = [*by_opening.pop(opening, []), post]
    return list(by_opening.values())


class BlackboardPane(ListPane):
    """The list of threads on the blackboard, with the selected thread below it."""

    empty_text = "Agents post findings and questions here."

    def __init__(self, controller: UiController) -> None:
        super().__init__(controller)
        self._new: set[int] = set()  # These keep their mark until the user leaves the pane.

    def compose(self) -> ComposeResult:
        yield self.list

    @property
    def is_empty(self) -> bool:
        return not self.session.state.board.posts

    @property
    def count(self) -> int:
        return len(self.session.state.board.unread(USER))

    def draw_page(self) -> None:
        self.changed()

    def cursor_moved(self) -> None:
        self.changed()

    def rows(self, width: int, palette: Palette) -> Iterator[Row]:
        board = self.session.state.board
        new = self._new | {post.id for post in board.unread(USER)}
        shown = [thread for thread in threads(board.posts) if any(map(self._passes, thread))]
        for thread in shown:
            if thread is not shown[0]:
                yield Row([[]])
            for post in thread:
                indent = 0 if post is thread[0] else 2
                lines = _lines(post, post.id in new, self.is_entered, width - indent, palette)
                yield Row(hang(lines, Segment("╰ "[:indent], palette.muted)), str(post.id))

    def receive(self, update: Record | Signal) -> None:
        if isinstance(update, Record) and isinstance(update.event, PostAdded):
            self.outdate()
            if self.is_entered:
                self._read()

    def redraw(self) -> None:
        """Unless the user is reading, follow the latest post."""
        super().redraw()
        if not self.is_entered:
            self.list.select(str(len(self.session.state.board.posts)))

    def entered(self) -> None:
        unread = self._read()
        super().entered()
        self.list.select(str(unread[0].id) if unread else self.list.selected)

    def left(self) -> None:
        self._new.clear()
        super().left()

    def activate(self) -> None:
        self.controller.run("blackboard.reply")

    def has_plan(self) -> bool:
        return self.session.state.plan is not None

    @action("blackboard.compose", "Write a post", "c", footer="compose", when=has_plan)
    async def write(self) -> None:
        kinds = [PickerRow(kind, kind, use) for kind, use in _USES.items()]
        if kind := await self.controller.pick("Kind of post", kinds):
            await self._post(f"New post: {kind}", kind, None)

    @action("blackboard.reply", "Reply", "r", footer="reply", when=lambda pane: pane.list.selected)
    async def reply(self) -> None:
        post = self.session.state.board.posts[int(self.list.selected) - 1]
        await self._post(f"Reply to {post.author}: {one_line(post.message, 50)}", "info", post.id)

    @action(
        "blackboard.filter",
        "Show one kind or author",
        "f",
        footer="filter",
        when=lambda pane: not pane.is_empty,
    )
    async def choose_filter(self) -> None:
        posts = self.session.state.board.posts
        found = Counter(label for post in posts for label in _labels(post))
        rows = [PickerRow(label, label, counted(found[label], "post")) for label in sorted(found)]
        chosen = await self.controller.pick("Show threads with", [PickerRow("", "anything"), *rows])
        if chosen is not None:
            self.wanted = chosen
            self.redraw()

    async def _post(self, title: str, kind: PostKind, reply_to: int | None) -> None:
        hint, message = "@root, @TASK or @all wakes them", ""
        while message := (await self.controller.ask(title, message, hint=hint) or "").strip():
            with self.controller.reporting():  # A refused post is offered again, to be corrected.
                post = await self.send(PostToBoard(message, kind, reply_to))
                self.wanted = ""
                self.reveal(str(post.id))
                return

    def _read(self) -> list[Post]:
        if unread := self.session.state.board.unread(USER):
            self._new |= {post.id for post in unread}
            self.controller.spawn(self.send(MarkBoardRead()))
        return unread

    def _passes(self, post: Post) -> bool:
        return self.passes(post.message, *_labels(post))


def _labels(post: Post) -> set[str]:
    return {f"kind:{post.kind}", f"from:{post.author}", *(f"to:{name}" for name in post.to)}


@lru_cache(2048)
def _lines(post: Post, new: bool, whole: bool, width: int, palette: Palette) -> list[Line]:
    head = [
        Segment(f"{post.kind} ", getattr(palette, _COLOURS.get(post.kind, "muted"))),
        span("you" if post.author == USER else post.author, palette.bold),
    ]
    if post.to:
        head.append(span(f" → {' '.join(f'@{name}' for name in post.to)}", palette.muted))
    heading = spread(head, [Segment("●", palette.warning)] if new else [], width)
    if whole:
        attached = [render_text(f"+ {path}", width, palette.muted) for path in post.attachments]
        body = [render_markdown(post.message, width, palette), *attached]
        return [heading, *(line for block in body for line in block)]
    lines = render_text(gist(post.message, width * (_PREVIEW_LINES + 1)), width)
    return [heading, *first_lines(lines, _PREVIEW_LINES, width)]
