-- `job` is JSON. `waiting` is the id of a run's input, from when it is queued until it is taken.
-- `running` is set from then until its turn ends, so that a crash leaves a trace.
CREATE TABLE schedules (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    job TEXT NOT NULL,
    next_at REAL,
    last_at REAL,
    runs INTEGER NOT NULL DEFAULT 0,
    missed INTEGER NOT NULL DEFAULT 0,
    waiting TEXT NOT NULL DEFAULT '',
    running INTEGER NOT NULL DEFAULT 0
);
