CREATE TABLE schedules (
  deployment_id TEXT NOT NULL REFERENCES deployments ON DELETE CASCADE,
  id            TEXT NOT NULL,
  -- New at each write, which must name the one that it has read.
  version       TEXT NOT NULL,
  is_watch      BOOLEAN NOT NULL,
  -- Null if the schedule is disabled or has run out.
  next_at       INTEGER,
  created_at    INTEGER NOT NULL,
  created_by    TEXT NOT NULL,
  sealed_data   BLOB NOT NULL,
  PRIMARY KEY (deployment_id, id)
);
CREATE INDEX schedules_due ON schedules (is_watch, next_at);

ALTER TABLE executions ADD COLUMN schedule_id TEXT NOT NULL DEFAULT '';
ALTER TABLE executions ADD COLUMN scheduled_for INTEGER;
-- The ended_at that schedules have taken notice of. A resumed execution ends anew.
ALTER TABLE executions ADD COLUMN noticed_end INTEGER NOT NULL DEFAULT 0;
CREATE INDEX executions_unnoticed ON executions (number) WHERE noticed_end <> ended_at AND (status = 'failed' OR schedule_id <> '');
