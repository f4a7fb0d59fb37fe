"""The Inbox pane. It knows no feature: each item is drawn and answered from its fields."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import get_args

from rich.segment import Segment
from textual.app import ComposeResult

from tui_agent.domain.commands.session import AnswerItem
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.session import InboxItemClosed, InboxItemOpened
from tui_agent.domain.inbox import Answer, Choice, InboxItem, ItemKind
from tui_agent.domain.signals import Signal
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import IN_REVIEW
from tui_agent.domain.text import counted, one_line
from tui_agent.ui.controller import UiController
from tui_agent.ui.keymap import canonical
from tui_agent.ui.pane import FAR
from tui_agent.ui.panes.list_pane import ListPane, rule
from tui_agent.ui.rendering.diff import render_diff
from tui_agent.ui.rendering.lines import Line, hang, render_text, shorten, span, width_of
from tui_agent.ui.rendering.markdown import render_code, render_markdown
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.widgets.rows import Row, RowList, spread

_URGENCY: tuple[ItemKind, ...] = get_args(ItemKind)
_LOOKS = {
    "permission": ("?", "warning"),
    "question": ("?", "primary"),
    "budget": ("$", "warning"),
    "conflict": ("✗", "warning"),
    "failure": ("✗", "error"),
    "report": ("◆", "accent"),
}
_SPARE_KEYS = "123456789abcdefhilmopqrstuvwz"


def by_urgency(state: SessionState) -> list[list[InboxItem]]:
    """Requests for permission that differ only in who asks form one group."""
    groups: dict[object, list[InboxItem]] = {}
    for item in sorted(
        state.inbox.values(), key=lambda i: (not i.blocking, _URGENCY.index(i.kind))
    ):
        action = item.data.get("action", item.title)
        same = (action, item.topic, item.detail, item.reason, item.choices, item.task_id)
        groups.setdefault(same if item.kind == "permission" else item.id, []).append(item)
    return list(groups.values())


def keyed_choices(item: InboxItem) -> dict[str, Choice]:
    """A choice that has no key of its own, or one that is taken, gets a spare one."""
    own = {canonical(choice.key) for choice in item.choices if choice.key}
    spare = (key for key in _SPARE_KEYS if key not in own)
    keyed: dict[str, Choice] = {}
    for choice in item.choices:
        key = canonical(choice.key) if choice.key else ""
        keyed[key if key and key not in keyed else next(spare, choice.id)] = choice
    return keyed


class InboxPane(ListPane):
    """The list of requests and questions that wait for the user, and the keys that answer them."""

    DEFAULT_CSS = """
    InboxPane.-entered > #list { height: auto; max-height: 30%; }
    InboxPane > #choices { display: none; height: auto; max-height: 50%; }
    InboxPane.-entered > #choices { display: block; }
    """

    empty_text = "Requests and reports arrive here."

    def __init__(self, controller: UiController) -> None:
        super().__init__(controller)
        self._choices = RowList(self._choice_rows, id="choices")
        self._alike: dict[str, list[InboxItem]] = {}
        self._shown = ""
        self._guarded_until = 0.0
        self._between_requests = False  # Nobody chose the row, so the cursor goes to a request.
        self._answer_key = ""  # The key that has just allowed a call.
        self._repeatable_key = ""  # That key, which answers the next such request at once.
        self._ticked: set[str] = set()
        self._answering: set[str] = set()

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._choices

    @property
    def item(self) -> InboxItem | None:
        """The one that the user can see, and so the only one that a key may answer."""
        return self.session.state.inbox.get(self._shown)

    @property
    def is_empty(self) -> bool:
        return not self.session.state.inbox

    @property
    def count(self) -> int:
        return len(self.session.state.inbox)

    @property
    def caption(self) -> str:
        label = self.controller.keymap.label
        if self.is_entered and (below := self.details.lines_below):
            return f"{counted(below, 'more line')} · {label('pane.page_down')}"
        if not self.is_entered and self.session.state.asking_agents:
            return f"{label('app.inbox')} to answer"
        return super().caption

    def rows(self, width: int, palette: Palette) -> Iterator[Row]:
        self._alike = {group[0].id: group for group in by_urgency(self.session.state)}
        for item, *others in self._alike.values():
            if not self.passes(item.kind, item.title, item.detail):
                continue
            glyph, colour = _LOOKS.get(item.kind, ("•", "muted"))
            times = [Segment(f"×{len(others) + 1}", palette.bold)] if others else []
            lines = [spread([span(item.title)], times, width - 2)]
            if item.blocking and item.syntax in ("bash", "text") and not self.is_entered:
                gist = one_line(item.detail, width)
                lines += [shorten([span(gist, palette.muted)], width - 2)] if gist else []
            yield Row(hang(lines, Segment(f"{glyph} ", getattr(palette, colour))), item.id)

    def page(self, width: int, palette: Palette) -> list[Line]:
        if not (item := self.item):
            return []
        cut_short = width_of([span(item.title)]) > width - 2
        title = render_text(item.title, width, palette.bold) if cut_short else []
        notes = [item.explanation] if item.reason else []
        if others := self._alike.get(item.id, [])[1:]:
            names = ", ".join(_asker(self.session.state, each) for each in others)
            notes.append(f"Your answer also goes to {names}, asking the same.")
        reason = [line for note in notes for line in render_text(note, width, palette.muted)]
        detail = _detail(item.detail, item.syntax, width, palette)
        return [rule(width, palette), *title, *reason, *detail]

    def hints(self) -> list[tuple[str, str]]:
        if not (item := self.item):
            return []
        enter = "send" if item.multiple else "review" if self._in_review(item) else ""
        own = [(key, choice.label.partition(":")[0]) for key, choice in keyed_choices(item).items()]
        opening = [(self.controller.keymap.label("pane.open"), enter)] if enter else []
        if item.kind == "permission":  # Its numbered choices are rarer, and would not fit.
            own = [(key, label) for key, label in own if not key.isdigit()]
        return opening + (own if len(own) <= 3 else [])

    def receive(self, update: Record | Signal) -> None:
        if isinstance(update, Record) and isinstance(
            update.event, InboxItemOpened | InboxItemClosed
        ):
            self.outdate()

    def draw_page(self) -> None:
        if self._shown != self.list.selected:
            self._between_requests = True
        if self._between_requests and not self._is_request(self.list.selected):
            self.list.select(next(filter(self._is_request, self.list.keys), ""))
        if self._shown != self.list.selected:
            # It came under the cursor by itself, so a key now was meant for the one before.
            self._show_item(self.list.selected, guard_seconds=self.controller.key_guard_seconds)
        super().draw_page()
        self._choices.redraw()
        self.call_after_refresh(self.changed)  # The caption depends on the page's new height.

    def cursor_moved(self) -> None:
        self._between_requests = False
        if self._shown != self.list.selected:
            self._show_item(self.list.selected, guard_seconds=0)
        self.draw_page()

    def entered(self) -> None:
        super().entered()
        self.move(-FAR)
        self._guarded_until = 0

    def move(self, rows: int) -> None:
        """Pages scroll what the item says, and so do the arrows when it is the only one."""
        if 1 < abs(rows) < FAR:
            self.details.move(max(self.details.size.height - 1, 1) * (1 if rows > 0 else -1))
        elif len(self.list.keys) == 1:
            self.details.move(rows)
        else:
            super().move(rows)

    def press(self, key: str) -> bool:
        item = self.item
        if item is None or (choice := keyed_choices(item).get(key)) is None:
            return False
        is_permission = item.kind == "permission"
        if time.monotonic() >= self._guarded_until or (
            is_permission and key == self._repeatable_key
        ):
            self._answer_key = key if is_permission and choice.id == "allow" else ""
            if item.multiple:
                self._ticked ^= {choice.id}
                self._choices.redraw()
            else:
                self._answer(item, [choice])
        return True

    def activate(self) -> None:
        if not (item := self.item):
            return
        if item.multiple and self._ticked:
            self._answer(item, [choice for choice in item.choices if choice.id in self._ticked])
        elif self._in_review(item):
            self.controller.focus("review", item.task_id)
        elif item.choices:
            self.controller.say(f"Press a choice's key: {', '.join(keyed_choices(item))}.")

    def on_row_list_clicked(self, event: RowList.Clicked) -> None:
        if event.rows is self._choices:
            event.prevent_default()
            self.press(self._choices.selected)

    def on_row_list_resized(self) -> None:
        self.changed()

    def _show_item(self, item_id: str, guard_seconds: float) -> None:
        self._shown, self._ticked = item_id, set()
        if self._is_request(item_id):
            self._repeatable_key, self._answer_key = self._answer_key, ""
        self._guarded_until = time.monotonic() + guard_seconds
        self.details.scroll_home(animate=False, immediate=True)

    def _is_request(self, item_id: str) -> bool:
        item = self.session.state.inbox.get(item_id)
        return item is not None and item.blocking

    def _in_review(self, item: InboxItem) -> bool:
        tasks = self.session.state.reviewable
        return any(task.id == item.task_id and task.status in IN_REVIEW for task in tasks)

    def _choice_rows(self, width: int, palette: Palette) -> Iterator[Row]:
        if not (item := self.item) or not item.choices:
            return
        yield Row([rule(width, palette, "any of these" if item.multiple else "")])
        for key, choice in keyed_choices(item).items():
            box = ("☑ " if choice.id in self._ticked else "☐ ") if item.multiple else ""
            mark = span(f"{key}  {box}", palette.primary + palette.bold)
            label = choice.label + ("…" if choice.text_prompt else "")
            yield Row(hang(render_text(label, width - len(mark.text)), mark), key)

    def _answer(self, item: InboxItem, choices: list[Choice]) -> None:
        alike = self._alike.get(item.id, [item])

        async def ask_and_send() -> None:
            try:
                words: str | None = ""
                if asks := next((each for each in choices if each.text_prompt), None):
                    question, initial = asks.text_prompt, asks.initial_text
                    words = await self.controller.ask(question, initial, hint=item.title)
                if words is not None:
                    answer = Answer(",".join(choice.id for choice in choices), words.strip())
                    await self._send_to(alike, answer)
                    if item.kind == "failure" and self._in_review(item) and self.is_entered:
                        self.controller.focus("review", item.task_id)
            finally:
                self._answering.discard(item.id)

        if item.id not in self._answering:
            self._answering.add(item.id)
            self.controller.spawn(ask_and_send())

    async def _send_to(self, items: list[InboxItem], answer: Answer) -> None:
        session = self.session
        await session.send(AnswerItem(items[0].id, answer))
        for item in items[1:]:
            with suppress(Refusal):  # A rule that the first answer saved may have settled it.
                await session.send(AnswerItem(item.id, answer))


def _asker(state: SessionState, item: InboxItem) -> str:
    agent = state.agents.get(item.agent_id)
    return agent.spec.name if agent else item.agent_id


@lru_cache(8)
def _detail(text: str, syntax: str, width: int, palette: Palette) -> list[Line]:
    """All of it, wrapped: nobody should approve what they could not read."""
    if not text:
        return []
    if syntax == "markdown":
        return render_markdown(text, width, palette)
    if syntax == "diff":
        return render_diff(text, width, palette)
    if syntax == "text":
        return render_text(text, width)
    return render_code(text, width, palette, syntax, words=True)
