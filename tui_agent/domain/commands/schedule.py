"""Commands for scheduled prompts."""

from tui_agent.domain.commands import Command
from tui_agent.domain.schedules import Schedule


class AddSchedule(Command[Schedule], frozen=True):
    """Schedule a prompt in this session. `when` is a cron expression or a delay such as `+20m`."""

    when: str
    prompt: str
    timezone: str = ""
    once: bool = False
    model: str = ""


class RunDueSchedule(Command[str], frozen=True):
    """Run a job if it belongs to this session and is due.

    Returns a sentence that says what was done.
    """

    job_id: str
