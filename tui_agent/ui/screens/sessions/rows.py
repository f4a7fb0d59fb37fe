"""How sessions, hits and their previews are drawn."""

import time
from collections.abc import Sequence
from pathlib import PurePath

from rich.segment import Segment

from tui_agent.domain.agents import ROOT
from tui_agent.domain.text import clip, counted
from tui_agent.runtime.queries import Hit, SearchQuery, SessionRow
from tui_agent.ui.rendering.lines import (
    Line,
    clean,
    emphasise,
    hang,
    render_text,
    shorten,
    span,
    text_of,
    wrap,
)
from tui_agent.ui.rendering.palette import Palette
from tui_agent.ui.widgets.rows import spread

Entry = SessionRow | Hit

NEEDS_YOU = "needs you"

_UNITS = (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("min", 60))
_LONGEST_MESSAGE, _BEFORE_HIT, _AROUND_HIT = 600, 200, 4000


def entry_lines(
    entry: Entry, standing: str, foreign: bool, query: SearchQuery, width: int, palette: Palette
) -> list[Line]:
    title = [span(f"{PurePath(entry.cwd).name}: ", palette.accent)] if foreign else []
    if isinstance(entry, SessionRow):
        style = palette.warning if standing == NEEDS_YOU else palette.primary
        right = Segment(standing, style) if standing else _age(entry.updated_at, palette)
        kinds = {"--print": entry.print_run, "worktree": entry.worktree}
        kind = [Segment(f"{name}  ", palette.muted) for name, is_so in kinds.items() if is_so]
        title += _marked(span(entry.title), query, palette)
        return [spread(title, [*kind, right], width)]
    child = [] if entry.agent_id == ROOT else [span(f"{entry.agent_id}  ", palette.secondary)]
    whence = [*child, _age(entry.at, palette)]
    return [
        spread([*title, span(entry.title, palette.muted)], whence, width),
        shorten([Segment("  "), *_marked(span(entry.snippet), query, palette)], width),
    ]


def preview_lines(
    entry: Entry,
    messages: Sequence[tuple[str, str]],
    query: SearchQuery,
    width: int,
    palette: Palette,
) -> list[Line]:
    if isinstance(entry, SessionRow):
        cost = [f"${entry.cost:.2f}"] if entry.cost else []
        facts = [counted(entry.prompts, "prompt"), entry.model, *cost]
        texts = [(role, clip(text, _LONGEST_MESSAGE)) for role, text in messages]
    else:
        facts = [entry.agent_id, entry.role]
        texts = [(role, query.excerpt(text, _BEFORE_HIT, _AROUND_HIT)) for role, text in messages]
    lines = render_text(entry.title, width, palette.bold)
    lines += render_text(" · ".join(facts), width, palette.muted)
    for role, text in texts:
        style, mark = (palette.primary, "› ") if role == "user" else (palette.text, "  ")
        parts = (_marked(Segment(part, style), query, palette) for part in clean(text).split("\n"))
        lines += [[], *hang([r for p in parts for r in wrap(p, width - 2)], Segment(mark, style))]
    return lines


def _marked(text: Segment, query: SearchQuery, palette: Palette) -> Line:
    return emphasise([text], query.places(text_of([text])), palette.match)


def _age(at: float, palette: Palette) -> Segment:
    age = time.time() - at
    words = next((f"{int(age // size)} {unit}" for unit, size in _UNITS if age >= size), "just now")
    return Segment(words, palette.muted)
