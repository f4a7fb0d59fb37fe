"""What stands below the last block: what the agent is doing, and the input that waits for it."""

import math
from typing import NamedTuple

from rich.segment import Segment

from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.messages import AssistantMessage
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import CLOSED, WORKING
from tui_agent.domain.text import counted, one_line
from tui_agent.ui.panes.transcript.blocks import Block, NoticeBlock, RenderOptions
from tui_agent.ui.panes.transcript.timeline import Timeline
from tui_agent.ui.rendering.lines import Line, hang, render_text, shorten, span

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
SPINNER_AT_REST = "◐"
SPINNER_SECONDS = 0.125
_MOST_NOTES = 3


class AgentStatus(NamedTuple):
    """What an agent is doing now, in the words that the transcript shows."""

    glyph: str = ""
    words: str = ""
    detail: str = ""
    urgent: bool = False


class ActivityBlock(Block):
    """The block at the end of a transcript that shows the agent's status and its queued input."""

    selectable = False

    def __init__(self) -> None:
        super().__init__("")
        self.animating = False  # Time alone will change it.
        self._status = AgentStatus()
        self._queued: list[tuple[str, str]] = []
        self._news: list[str] = []

    @property
    def empty(self) -> bool:
        return not (self._status.words or self._queued or self._news)

    def update(
        self, state: SessionState, agent: AgentState, timeline: Timeline, now: float | None
    ) -> None:
        """`now` is None when animation is off."""
        status = _status_of(state, agent, timeline, now)
        queued = [
            (each.message.text, "after this turn" if each.delivery == "follow_up" else "queued")
            for each in agent.queue.values()
            if each.message.source == "user" and each.delivery != "note"
        ]
        self.animating = bool(status.glyph) and status.glyph in SPINNER
        news = _unread_news(state, agent)
        if (status, queued, news) != (self._status, self._queued, self._news):
            self._status, self._queued, self._news = status, queued, news
            self.version += 1

    def render(self, options: RenderOptions) -> list[Line]:
        palette, status = options.palette, self._status
        lines: list[Line] = []
        if status.words:
            style = palette.warning if status.urgent else palette.muted
            lines = render_text(status.words, options.width - 2, style)
            if status.detail:
                lines += render_text(status.detail, options.width - 2, palette.muted)
            lines = hang(
                lines, Segment(f"{status.glyph} ", style if status.urgent else palette.primary)
            )
        for text, label in self._queued:
            words = shorten([span(one_line(text, options.width))], options.width - len(label) - 4)
            lines.append(
                [Segment("› ", palette.muted), *words, Segment(f"  {label}", palette.muted)]
            )
        news = (shorten([span(f"▸ {each}", palette.muted)], options.width) for each in self._news)
        return [*news, *lines]


def _unread_news(state: SessionState, agent: AgentState) -> list[str]:
    """The news, such as a merge by the user, that the agent hears only when it next wakes."""
    asleep = agent.spec.kind == "root" and not state.model  # Nothing wakes it.
    notes = (each.message for each in agent.queue.values() if asleep or each.delivery == "note")
    return [note.summary for note in notes if note.summary][-_MOST_NOTES:]


def _status_of(
    state: SessionState, agent: AgentState, timeline: Timeline, now: float | None
) -> AgentStatus:
    if agent.spec.id in state.asking_agents:
        return AgentStatus("?", "Waiting for your answer", urgent=True)
    began = (timeline.wait and timeline.wait.since) or agent.turn_started_at
    if began is None:
        if agent.spec.kind != "root":
            return AgentStatus()
        if agent.outcome == "failed" and _ends_in_an_error(timeline):
            return AgentStatus("↻", "/retry tries again, and /undo takes the prompt back")
        return AgentStatus("◌", _awaited_children(state))
    glyph = SPINNER_AT_REST if now is None else SPINNER[int(now / SPINNER_SECONDS) % len(SPINNER)]
    if retry := timeline.retry:
        left = 0 if now is None else math.ceil(retry.until - now)
        words = f"Trying again in {_duration(left)}" if left > 0 else "Trying again"
        return AgentStatus(glyph, words, one_line(retry.reason, 400), urgent=True)
    seconds = 0 if now is None else int(now - began)
    words = _describe_work(agent, timeline)
    return AgentStatus(glyph, f"{words} · {_duration(seconds)}" if seconds > 0 else words)


def _ends_in_an_error(timeline: Timeline) -> bool:
    return any(isinstance(b, NoticeBlock) and b.level == "error" for b in timeline.blocks[-1:])


def _describe_work(agent: AgentState, timeline: Timeline) -> str:
    if timeline.wait:
        return timeline.wait.reason
    if timeline.draft.calling:
        return f"Preparing {timeline.draft.calling}"
    if timeline.draft.thinking:
        return "Thinking"
    if waiting := sum(call.name == "subagent" for call in agent.open_calls.values()):
        replies = (
            each.calls for each in reversed(agent.history) if isinstance(each, AssistantMessage)
        )
        asked = [call.id for call in next(replies, ()) if call.name == "subagent"]
        if agent.started_calls.intersection(asked):
            return f"Waiting for {waiting} of {counted(len(asked), 'sub-agent')}"
    return "Working"


def _awaited_children(state: SessionState) -> str:
    tasks = state.tasks
    working = sum(task.status in WORKING for task in tasks)
    sent = sum(task.status != "pending" and task.status not in CLOSED for task in tasks)
    return f"Waiting for {working} of {counted(sent, 'child', 'children')}" if working else ""


def _duration(seconds: int) -> str:
    return f"{seconds} s" if seconds < 60 else f"{seconds // 60}:{seconds % 60:02}"
