"""One row for each scheduled job that has something left to do."""

import msgspec

from tui_agent.domain.agents import ROOT
from tui_agent.domain.events import Record
from tui_agent.domain.events.agent import InputTaken, InputWithdrawn, TurnEnded
from tui_agent.domain.events.schedule import (
    ScheduleAdded,
    ScheduleAdvanced,
    ScheduleCutOff,
    ScheduleFired,
    ScheduleRemoved,
)
from tui_agent.domain.schedules import RUN_PREFIX
from tui_agent.store.projections import Statements

TABLES = ("schedules",)
_DROP_FINISHED = "DELETE FROM schedules WHERE next_at IS NULL AND waiting = '' AND NOT running"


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
            sql = "UPDATE schedules SET waiting = '', running = running OR ? WHERE waiting = ?"
            yield sql, (isinstance(event, InputTaken), event.input_id)
            yield _DROP_FINISHED, ()
        case TurnEnded() if event.agent_id == ROOT and event.outcome != "suspended":
            yield "UPDATE schedules SET running = 0 WHERE session_id = ?", (session_id,)
            yield _DROP_FINISHED, ()
        case ScheduleCutOff():
            sql = "UPDATE schedules SET running = 0, missed = missed + 1 WHERE id = ?"
            yield sql, (event.job_id,)
            yield _DROP_FINISHED, ()
