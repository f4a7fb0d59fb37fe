"""A tool call: one line, with its live output, its diff or its failure beneath."""

import json
import re

from rich.segment import Segment
from rich.style import Style

from tui_agent.domain.messages import ToolCall, ToolResult
from tui_agent.domain.text import one_line
from tui_agent.process.capture import SPILL_NOTE, as_shown
from tui_agent.ui.panes.transcript.blocks import Block, RenderOptions, more
from tui_agent.ui.rendering.diff import render_diff
from tui_agent.ui.rendering.lines import Line, clean, hang, shorten, span, width_of, wrap
from tui_agent.ui.rendering.markdown import render_code, render_markdown
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.rendering.terminal_output import coloured_lines

OUTPUT_LINES = 4
DIFF_LINES = 16
MESSAGE_LINES = 8
LIVE_CHARACTERS = 20_000
_LIVE_LINES = 40
_NAME_WIDTH = 11
_FILE_TOOLS = ("read_file", "write_file", "edit_file")
_MESSAGE_ARGUMENTS = {"report": "summary", "board_post": "message", "task_review": "feedback"}
_STOPPED = {
    "denied": "denied",
    "unanswered": "not answered",
    "interrupted": "interrupted",
    "unknown": "outcome unknown",
}


class ToolCard(Block):
    """The block that shows one tool call and its result."""

    foldable = compact = True

    def __init__(self, call: ToolCall) -> None:
        super().__init__("")
        self.call = call
        self.result: ToolResult | None = None
        self.result_seq = 0
        self._started = False
        self._output = ""

    def start(self) -> None:
        self._started = True
        self.version += 1

    def add_output(self, text: str) -> None:
        self._output = (self._output + text)[-LIVE_CHARACTERS:]
        self.version += 1

    def finish(self, result: ToolResult, seq: int) -> None:
        self.result, self.result_seq, self._output = result, seq, ""
        self.version += 1

    @property
    def command(self) -> str:
        return str(self.call.input.get("command", ""))

    @property
    def path(self) -> str:
        """The file that the call read or changed."""
        arguments = self.call.input if self.call.name in _FILE_TOOLS else {}
        return str(arguments.get("path") or arguments.get("file_path") or "")

    @property
    def first_line(self) -> int:
        """Where in that file the call began."""
        hunk = re.search(r"^@@ \S+ \+(\d+)", self.result.diff if self.result else "", re.MULTILINE)
        offset = self.call.input.get("offset")
        return int(hunk[1]) if hunk else offset if isinstance(offset, int) else 1

    @property
    def outcome(self) -> str:
        return (self.result.diff or self.result.text) if self.result else self._output

    @property
    def source(self) -> str:
        return (
            f"{self.call.name} {self.command or self.call.subject}\n{self._message}\n{self.outcome}"
        )

    @property
    def _message(self) -> str:
        """What the call says to another agent."""
        return str(self.call.input.get(_MESSAGE_ARGUMENTS.get(self.call.name, "")) or "")

    def copied(self, *, whole: bool) -> str:
        """The command or path; or what came of the call."""
        return self.outcome if whole else self.command or self.call.subject

    def render(self, options: RenderOptions) -> list[Line]:
        inner = options._replace(width=options.width - 4)
        body = self._unfolded_body(inner) if options.unfolded else self._folded_body(inner)
        bar = Segment("  │ ", options.palette.faint)
        return [self._heading(options), *hang(body, bar, bar)]

    def _heading(self, options: RenderOptions) -> Line:
        palette = options.palette
        glyph, style, words = self._state(palette)
        verdict = shorten(
            [span(words, style if glyph in "✗⊘" else palette.muted)], options.width // 3
        )
        name = span(f"{self.call.name:<{_NAME_WIDTH}} ", palette.bold)
        room = options.width - width_of(verdict)
        subject = one_line(self.command, options.width) or self.call.subject
        subject = "" if subject in (words, one_line(self._message)) else subject
        left = shorten([Segment(f"{glyph} ", style), name, span(subject)], room - 2)
        return [*left, Segment(" " * (room - width_of(left))), *verdict]

    def _state(self, palette: Palette) -> tuple[str, Style, str]:
        result = self.result
        if result is None:
            return ("◐", palette.primary, "running") if self._started else ("○", palette.muted, "")
        if result.status == "ok":
            return "●", palette.success, f"✓ {result.summary}" if self.command else result.summary
        if result.status == "error":
            repeats_text = result.summary == one_line(result.text)
            return "✗", palette.error, "failed" if repeats_text else result.summary or "failed"
        return "⊘", palette.warning, _STOPPED.get(result.status, result.status)

    def _folded_body(self, options: RenderOptions) -> list[Line]:
        """What is worth seeing unasked: a change, a message, a failure or the last output."""
        result = self.result
        if result and result.diff:
            parts = result.diff.split("\n")
            shown = DIFF_LINES + 3 if len(parts) > DIFF_LINES + 5 else len(parts)
            lines = self._diff("\n".join(parts[:shown]), options)
            return [*lines, more(len(parts) - shown, options.palette)] if parts[shown:] else lines
        if self._message and (result is None or result.status == "ok"):
            lines = render_markdown(self._message, options.width, options.palette)
            hidden = len(lines) - MESSAGE_LINES
            return [*lines[:MESSAGE_LINES], more(hidden, options.palette)] if hidden > 1 else lines
        if result and not self._worth_showing(result):
            return []
        text = result.text_for_user.removesuffix(f"[{result.summary}]") if result else self.outcome
        if text.strip() in ("", "(no output)"):
            return []
        text, is_partial = SPILL_NOTE.subn("", text)
        parts = [part for part in text.split("\n") if part.strip()]
        hidden = len(parts) - OUTPUT_LINES
        tail = parts[hidden:] if hidden > 1 else parts
        lines = _output(
            tail, options, whole=bool(result and (not self.command or result.status == "denied"))
        )
        if hidden > 1 and is_partial:  # The lines that were left out have not been counted.
            return [[Segment("… the end of a long output", options.palette.muted)], *lines]
        return [more(hidden, options.palette, "earlier line"), *lines] if hidden > 1 else lines

    def _worth_showing(self, result: ToolResult) -> bool:
        ran_a_command = bool(self.command) and result.status in ("ok", "interrupted")
        return result.status in ("error", "denied") or ran_a_command

    def _unfolded_body(self, options: RenderOptions) -> list[Line]:
        if self.result and self.result.diff:
            return self._diff(self.result.diff, options)
        lines: list[Line] = []
        if self.command:
            lines = render_code(self.command, options.width, options.palette, "bash")
        elif list(self.call.input.values()) not in ([], [self.call.subject]):
            arguments = json.dumps(self.call.input, indent=2, ensure_ascii=False)
            lines = render_code(arguments, options.width, options.palette, "json")
        return (
            lines + _output(self.outcome.rstrip().split("\n"), options) if self.outcome else lines
        )

    def _diff(self, diff: str, options: RenderOptions) -> list[Line]:
        return render_diff(diff, options.width, options.palette, names=not self.path)


class UserCommandCard(ToolCard):
    """A shell command that the user ran, with its output in colour. It starts unfolded."""

    def __init__(self, call: ToolCall, coloured: str = "") -> None:
        super().__init__(call)
        self._coloured = coloured

    def render(self, options: RenderOptions) -> list[Line]:
        return super().render(options._replace(unfolded=not options.unfolded))

    def _unfolded_body(self, options: RenderOptions) -> list[Line]:
        text = (self._coloured or self.outcome).rstrip()
        parts = text.split("\n") if text else []
        shown = parts if self.result else parts[-_LIVE_LINES:]
        lines = [
            row for line in coloured_lines(shown) for row in wrap(line, options.width, words=False)
        ]
        if "\n" not in self.command and len(self.command) < options.width * 2 // 3 - _NAME_WIDTH:
            return lines  # The heading has the whole command.
        return [*render_code(self.command, options.width, options.palette, "bash"), *lines]


def _output(parts: list[str], options: RenderOptions, *, whole: bool = True) -> list[Line]:
    texts = (clean(as_shown(part)) for part in parts)
    lines = [[Segment(text, options.palette.muted)] for text in texts]
    if whole:
        return [row for line in lines for row in wrap(line, options.width)]
    return [shorten(line, options.width) for line in lines]
