-- Copies of what sealed_system says of the last drift check, so that a list of all deployments decrypts nothing.
ALTER TABLE instances ADD COLUMN drift_status TEXT NOT NULL DEFAULT '';
ALTER TABLE instances ADD COLUMN checked_at INTEGER;
CREATE INDEX instances_by_standing ON instances (deployment_id, state, drift_status, checked_at);

-- A run's steps are few among its logs.
CREATE INDEX events_of_steps ON events (execution_id, id) WHERE kind <> '';
