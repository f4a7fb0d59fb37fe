"""Telling the user what is withheld for want of trust, and which files were skipped."""

from tui_agent.domain.signals import Notice
from tui_agent.domain.text import one_line
from tui_agent.runtime.wiring import Wiring
from tui_agent.runtime.wishes import all_wishes

_MOST_NAMED = 5


def install(wiring: Wiring) -> None:
    async def warn() -> None:
        wiring.warnings += [*_withheld(wiring), *wiring.host.sources.new_warnings()]

    wiring.on_open.append(warn)


def report_skipped(wiring: Wiring) -> None:
    """For a feature that reads files after the start."""
    for problem in wiring.host.sources.new_warnings():
        wiring.journal.signal(Notice(problem, "warning"))


def _withheld(wiring: Wiring) -> list[str]:
    host = wiring.host
    wishes = [] if host.trust.everything else all_wishes(host.project)
    names = [f"{one_line(w.text)} ({w.file})" for w in wishes if not host.trust.allows(w)]
    if not names:
        return []
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} more"]
    remedy = "Review it with `tui-agent trust`, or pass --trust."
    return [f"Withheld until you trust this folder: {'; '.join(names)}. {remedy}"]
