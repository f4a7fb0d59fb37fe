"""How the interface is asked to start."""

from dataclasses import dataclass

from tui_agent.runtime.options import Options


@dataclass(frozen=True)
class Launch:
    """`resume` is a session id's start, or "" for the latest. `banner` leads the status line.

    `prompt` is sent as soon as the session is open.
    """

    options: Options
    prompt: str = ""
    resume: str | None = None
    banner: str = ""
