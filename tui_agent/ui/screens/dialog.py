"""A box over the panes, with a title above and its keys below."""

import asyncio
from collections.abc import Iterable
from typing import ClassVar, TypeVar, cast

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from tui_agent.domain.text import one_line
from tui_agent.ui.controller import HasController, UiController
from tui_agent.ui.widgets.key_row import hint_line

T = TypeVar("T")


class Dialog(ModalScreen[T]):
    """The base class of the dialogs.

    Compose with `yield self.box(...)`. Esc, or a click outside, dismisses it with None.
    """

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 60%; }
    Dialog > .box {
        width: 90; max-width: 96%; height: auto; max-height: 90%; padding: 0 1;
        background: $background; border: round $primary;
        border-title-style: bold; border-subtitle-align: right;
    }
    Dialog Input, Dialog Input:focus, Dialog OptionList, Dialog OptionList:focus {
        background: $background; background-tint: transparent;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "cancel", priority=True)]

    @property
    def controller(self) -> UiController:
        return cast(HasController, self.app).controller

    def box(self, title: str, hints: Iterable[tuple[str, str]], *children: Widget) -> Vertical:
        box = Vertical(*children, classes="box")
        box.border_title = Content(one_line(title, 120))
        box.border_subtitle = hint_line(hints)
        return box

    async def press(self, event: events.Key) -> bool:
        """Act on a key before the next one is taken. False leaves it to Textual's queues.

        What is typed after a key that closes the dialog must reach the screen behind it.
        """
        if not (bound := self.active_bindings.get(event.key)):
            return False
        await self.catch_up()
        return await self.app.run_action(bound.binding.action, bound.node)

    async def catch_up(self) -> None:
        """Wait until the focused widget has taken the keys that are still in its queue."""
        typed = asyncio.Event()
        if self.focused and self.focused.call_later(typed.set):
            await typed.wait()

    def close(self, result: T | None = None) -> None:
        """Unlike `dismiss`, it is safe when a second key arrives before the dialog is gone."""
        if self.is_active:
            self.dismiss(result)

    def action_cancel(self) -> None:
        self.close()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.close()
