"""The prompt and its keys."""

import asyncio
from collections.abc import Coroutine
from functools import cached_property
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from tui_agent.domain.agents import ROOT, Delivery
from tui_agent.domain.errors import Refusal
from tui_agent.domain.text import one_line, printable
from tui_agent.ui.actions import action
from tui_agent.ui.controller import PickerRow, UiController
from tui_agent.ui.early_prompt import PLACEHOLDER, SIGN
from tui_agent.ui.prompt.completion import Completions
from tui_agent.ui.prompt.editor import PromptEditor
from tui_agent.ui.prompt.history import PromptDrafts, PromptHistory
from tui_agent.ui.prompt.sending import PromptSender
from tui_agent.ui.slash import run_slash

if TYPE_CHECKING:
    from tui_agent.domain.state import SessionState

_SAVE_DRAFT_AFTER = 2.0


class PromptBox(Horizontal):
    """The prompt: its editor, completions, history and saved draft."""

    def __init__(self, controller: UiController) -> None:
        super().__init__()
        self.editor = PromptEditor()
        self.completions = Completions(controller, self)
        self.sender = PromptSender(controller)
        self._controller = controller
        self._sign = Static(SIGN, id="sign", markup=False)
        self._state: SessionState | None = None  # Of the session that the text belongs to.
        self._pasting = asyncio.Lock()
        self._pasted = False  # Whether the last attempt to paste an image worked.
        self._saving: asyncio.TimerHandle | None = None

    def compose(self) -> ComposeResult:
        yield from (self._sign, self.editor)

    @cached_property
    def history(self) -> PromptHistory:
        return PromptHistory(self._controller.runtime.project.data_dir)

    @cached_property
    def _drafts(self) -> PromptDrafts:
        return PromptDrafts(self._controller.runtime.project.data_dir)

    @property
    def text(self) -> str:
        """With the pastes unfolded."""
        return self.editor.pastes.unfold(self.editor.text)

    def type(self, text: str) -> None:
        self.editor.type(text)
        self.edited()

    def edited(self) -> None:
        self.completions.follow(self.editor.before_cursor)

    def paste(self, text: str) -> None:
        if not text:  # What a terminal pastes when the clipboard holds only an image.
            self._controller.run("prompt.paste_image")
            return
        self.editor.type(self.editor.pastes.fold(text))
        self.completions.close()

    def set(self, text: str) -> None:
        self.editor.set(printable(text))
        self.completions.close()

    def add(self, text: str) -> None:
        self.set(f"{self.text.rstrip()} {text}" if self.text.strip() else text)

    def discard(self) -> None:
        self.history.add(self.text)
        self.set("")

    async def deliver(self, text: str, delivery: Delivery = "steer") -> None:
        """Text that is refused comes back to the prompt."""
        self.history.add(text)
        try:
            await self.sender.send(text, delivery)
        except Refusal:
            self.set("\n".join(filter(None, [text, self.text])))
            raise

    def session_changed(self) -> None:
        """What was typed before the first session opened belongs to it."""
        if self._state:
            self.leave()
            self.set("")
        self._state = self._controller.session.state
        if draft := self._drafts.load(self._state.session_id):
            self.set(draft + self.text)

    def leave(self) -> None:
        """A session without a prompt is never opened again, so its draft joins the history."""
        if self._state and not self._state.title:
            self.discard()
        self._save_draft()
        self._state = None

    def on_text_area_changed(self) -> None:
        if self._saving is None:
            loop = asyncio.get_running_loop()
            self._saving = loop.call_later(_SAVE_DRAFT_AFTER, self._save_draft)

    def draw(self) -> None:
        controller, label = self._controller, self._controller.keymap.label
        self.display = controller.place == "prompt" or bool(self.editor.text)
        hints = f"/ commands · @ files · ! shell · {label('prompt.new_line')} new line"
        sign = SIGN
        if controller.watched != ROOT:
            name = controller.session.state.agents[controller.watched].spec.name
            sign = f"{one_line(name, 24)} {SIGN}"
            hints = f"{label('app.root')} back to the main agent"
        elif controller.ready.is_set() and controller.session.state.root.busy:
            hints = f"{label('prompt.send')} steers · {label('prompt.queue')} queues a follow-up"
        if self._sign.content != sign:
            self._sign.update(sign)
        if str(self.editor.placeholder) != (placeholder := f"{PLACEHOLDER} · {hints}"):
            self.editor.placeholder = Content(placeholder)

    def _completing(self) -> bool:
        return self.completions.chosen is not None

    @action("prompt.complete", "Take the offered command or file", "tab", when=_completing)
    def complete(self) -> None:
        if suggestion := self.completions.chosen:
            self.editor.replace_before_cursor(len(self.completions.word), f"{suggestion.text} ")
            self.completions.close()

    @action("prompt.send", "Send, or steer the running agent", "enter")
    def submit(self) -> Coroutine[Any, Any, None] | None:
        suggestion, word = self.completions.chosen, self.completions.word
        # A mistyped command is reported, and never swapped for a loose match.
        if suggestion and (
            self.completions.moved or word[0] == "@" or suggestion.text.startswith(word)
        ):
            self.complete()
            if suggestion.text != word and not suggestion.complete:
                return None
        return self._send("steer")

    @action(
        "prompt.queue",
        "Send once the agent has finished its turn",
        "tab",
        "alt+enter",
        when=lambda box: box.editor.text and box.sender.busy,
    )
    def queue(self) -> Coroutine[Any, Any, None] | None:
        return self._send("follow_up")

    @action("prompt.new_line", "Start a new line", "ctrl+j", "shift+enter")
    def new_line(self) -> None:
        self.type("\n")

    @action("prompt.interrupt", "Interrupt the agent on screen; twice rewinds", "escape")
    async def escape(self) -> None:
        controller, twice = self._controller, self._controller.dispatcher.repeated
        if self._completing():
            controller.dispatcher.forget()
            self.completions.close()
        elif self.sender.busy:
            controller.dispatcher.forget()
            await self.interrupt()
        elif controller.watched != ROOT:
            controller.dispatcher.forget()
            controller.watch(ROOT)
        elif controller.dispatcher.overshot:
            controller.dispatcher.forget()
        elif twice and self.editor.text:
            controller.dispatcher.forget()
            self.discard()
        elif twice:
            await run_slash(controller, "/rewind")

    async def interrupt(self, *, everyone: bool = False) -> None:
        if unsent := await self.sender.interrupt(everyone=everyone):
            self.set("\n".join(filter(None, [*unsent, self.text])))

    @action("prompt.up", "Move up, or recall an earlier prompt", "up")
    def go_up(self) -> None:
        self._step(-1)

    @action("prompt.down", "Move down, or recall a later prompt", "down")
    def go_down(self) -> None:
        self._step(1)

    @action("prompt.history", "Search earlier prompts", "ctrl+r", slash="history")
    async def search_history(self) -> None:

        rows = [PickerRow(entry, one_line(entry, 400)) for entry in self.history.entries]
        if chosen := await self._controller.pick("Earlier prompts", rows):
            self.discard()
            self.set(chosen)

    @action("prompt.editor", "Write the prompt in your editor", "ctrl+g", slash="editor")
    async def open_editor(self) -> None:
        self.set((await self._controller.edit_text(self.text)).rstrip("\n"))

    @action(
        "prompt.paste_image",
        "Attach the image in the clipboard",
        "ctrl+v",
        "alt+v",
        slash="paste",
        gives_way=True,
    )
    async def paste_image(self) -> None:
        from tui_agent.ui.prompt.images import PastedImages

        images = PastedImages(self._controller.runtime.project.data_dir)
        async with self._pasting:
            self._pasted = False
            self._controller.clear_messages()
            label = await asyncio.to_thread(images.take_from_clipboard)
            self._pasted = True
        gap = " " if self.editor.before_cursor[-1:].strip() else ""
        self.editor.type(f"{gap}{label} ")
        self.completions.close()

    @action("prompt.page_up", "Scroll the transcript up", "pageup")
    def page_up(self) -> None:
        self._controller.page_transcript(down=False)

    @action("prompt.page_down", "Scroll the transcript down", "pagedown")
    def page_down(self) -> None:
        self._controller.page_transcript(down=True)

    @action("prompt.leave", "Go into the transcript")
    def enter_transcript(self) -> None:
        self._controller.focus("transcript")

    @action("prompt.next_pane", "Go to the next pane", "tab", when=lambda box: not box.editor.text)
    def next_pane(self) -> None:
        self._controller.cycle_focus(1)

    def _step(self, rows: int) -> None:
        if self._completing():
            self.completions.move(rows)
        elif not self.editor.move_row(rows):
            recalled = self.history.step(-rows, self.text)
            if recalled is not None:
                self.set(recalled)

    def _send(self, delivery: Delivery) -> Coroutine[Any, Any, None] | None:
        if self._pasting.locked():
            return self._send_after_paste(delivery)
        text = self.text.strip()
        self.set("")
        self._save_draft()
        return self.deliver(text, delivery) if text else None

    async def _send_after_paste(self, delivery: Delivery) -> None:
        """Enter came before the clipboard answered. Without its image, the prompt is not sent."""
        async with self._pasting:
            pasted = self._pasted
        if pasted and (sending := self._send(delivery)):
            await sending

    def _save_draft(self) -> None:
        if self._saving:
            self._saving.cancel()
            self._saving = None
        if self._state:
            self._drafts.save(self._state.session_id, self.text)
