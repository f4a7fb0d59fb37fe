"""Commands for scheduled prompts."""

from tui_agent.domain.commands import Command
from tui_agent.domain.schedules import Schedule


class AddSchedule(Command[Schedule], frozen=True):
    """`when` is a cron expression or a delay such as `+20m`. The job runs in this session."""

    when: str
    prompt: str
    timezone: str = ""
    once: bool = False
    model: str = ""


class RemoveSchedule(Command[None], frozen=True):
    job_id: str


class ListSchedules(Command[list[Schedule]], frozen=True):
    """Those of the whole project, the soonest first."""


class RunDueSchedule(Command[str], frozen=True):
    """Does nothing unless the job is this session's and is due. Returns what it did, in words."""

    job_id: str
