"""A prompt that runs at set times."""

from tui_agent.domain.access import Mode
from tui_agent.domain.base import Data

RUN_PREFIX = "scheduled-"  # Starts the id of each run's input.


class Allowance(Data, frozen=True):
    """The mode and the flags' rules under which a job was made. No run gets more."""

    mode: Mode
    allowed: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()


class Job(Data, frozen=True):
    id: str
    prompt: str
    cron: str
    timezone: str
    recurring: bool
    allowance: Allowance
    model: str = ""  # If named, it outranks that of the process which opens the job's session.


class Schedule(Job, frozen=True, kw_only=True):
    """A job and how it stands. Times are Unix times."""

    session_id: str
    next_at: float | None
    last_at: float | None
    runs: int
    missed: int
    waiting: bool  # A run is in the session's queue.
    running: bool  # A run has begun, and its turn has not ended.
