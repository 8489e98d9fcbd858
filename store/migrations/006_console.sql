-- Copies of what sealed_system says of the last drift check, so that a list of all deployments decrypts nothing.
ALTER TABLE instances ADD COLUMN drift_status TEXT NOT NULL DEFAULT '';
ALTER TABLE instances ADD COLUMN checked_at INTEGER;
CREATE INDEX instances_by_standing ON instances (deployment_id, state, drift_status, checked_at);

-- A run's steps are few among its logs.
CREATE INDEX events_of_steps ON events (execution_id, id) WHERE kind <> '';

-- A deployment's latest plan from the console. A plan is no execution, and changes nothing else.
CREATE TABLE previews (
  deployment_id  TEXT PRIMARY KEY REFERENCES deployments ON DELETE CASCADE,
  id             TEXT NOT NULL,
  created_by     TEXT NOT NULL,
  created_at     INTEGER NOT NULL,
  updated_at     INTEGER NOT NULL,
  sealed_content BLOB NOT NULL
);
