"""One row for each scheduled job that has something left to do."""

import msgspec

from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import InputTaken, InputWithdrawn
from tui_agent.domain.events.schedule import (
    ScheduleAdded,
    ScheduleAdvanced,
    ScheduleFired,
    ScheduleRemoved,
)
from tui_agent.domain.schedules import RUN_PREFIX
from tui_agent.store.projections import Statements

TABLES = ("schedules",)
_DROP_FINISHED = "DELETE FROM schedules WHERE next_at IS NULL AND waiting = ''"


def project(session_id: str, record: Record) -> Statements:
    match event := record.event:
        case ScheduleAdded():
            row = (event.job.id, session_id, msgspec.json.encode(event.job).decode(), event.next_at)
            yield "INSERT INTO schedules (id, session_id, job, next_at) VALUES (?, ?, ?, ?)", row
        case ScheduleRemoved():
            yield "DELETE FROM schedules WHERE id = ?", (event.job_id,)
        case ScheduleFired():
            sql = "UPDATE schedules SET waiting = ?, last_at = ?, runs = runs + 1 WHERE id = ?"
            yield sql, (event.input_id, record.at, event.job_id)
        case ScheduleAdvanced():
            sql = "UPDATE schedules SET next_at = ?, missed = missed + ? WHERE id = ?"
            yield sql, (event.next_at, event.missed, event.job_id)
            yield _DROP_FINISHED, ()
        case InputTaken() | InputWithdrawn() if event.input_id.startswith(RUN_PREFIX):
            yield "UPDATE schedules SET waiting = '' WHERE waiting = ?", (event.input_id,)
            yield _DROP_FINISHED, ()
