"""A field under the diff, so that the code stays in view while the user writes about it."""

from collections.abc import Callable
from functools import partial

from textual.content import Content

from tui_agent.domain.text import one_line
from tui_agent.ui.pane import Pane
from tui_agent.ui.widgets.text_field import TextField

FieldListener = Callable[[str], object]


class CommentField(TextField):
    """The text field below the diff, used for comments, feedback and searches."""

    def __init__(self, pane: Pane) -> None:
        super().__init__()
        self.own_keys["enter"] = partial(self.close, accepted=True)
        self.own_keys["escape"] = partial(self.close, accepted=False)
        self._pane = pane
        self.display = False
        self._accept: FieldListener | None = None
        self._cancel: FieldListener | None = None

    def ask(
        self,
        title: str,
        text: str,
        hint: str,
        accept: FieldListener,
        cancel: FieldListener | None = None,
    ) -> None:
        self._accept, self._cancel = accept, cancel
        self.border_title, self.placeholder = Content(f" {one_line(title, 120)} "), Content(hint)
        self.text, self.display = text, True
        self.move_cursor(self.document.end)
        self.screen.set_focus(self, scroll_visible=False)

    def close(self, *, accepted: bool) -> None:
        if not self.display:
            return
        if self.screen.focused is self:
            self.screen.set_focus(self._pane, scroll_visible=False)
        self.display = False
        if listener := self._accept if accepted else self._cancel:
            with self._pane.controller.reporting():
                listener(self.text.strip())
        self._pane.changed()
