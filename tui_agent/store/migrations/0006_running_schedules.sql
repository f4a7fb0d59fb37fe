-- Set from the moment that a run is taken until its turn ends, so that a crash leaves a trace.
ALTER TABLE schedules ADD COLUMN running INTEGER NOT NULL DEFAULT 0;
